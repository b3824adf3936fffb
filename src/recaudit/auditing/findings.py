"""Causes and caveats. Commands that write no report need these, and none of the other results."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Condition = Literal["seen", "labels", "access", "everyone"]


class Finding(BaseModel):
    # Fields are described in place: reading docstrings takes as long as a small ``infer``.
    model_config = ConfigDict(frozen=True, defer_build=True)

    code: str
    message: str = Field(description="What was seen, with its evidence.")
    fix: str | None = None
    kind: Literal["cause", "caveat"] = Field(
        default="cause",
        description="A cause explains a leak. A caveat limits what the verdict means.",
    )
    unmet: Condition | None = Field(
        default=None,
        description="Set if this finding prevents a pass: the system was not ``seen``, the "
        "``labels`` do not fit it, the attacker lacked some of an outsider's ``access``, or not "
        "``everyone`` is cleared.",
    )


def caveat(
    code: str, message: str, fix: str | None = None, unmet: Condition | None = None
) -> Finding:
    return Finding(kind="caveat", code=code, message=message, fix=fix, unmet=unmet)


def resumed(replies: int) -> tuple[Finding, ...]:
    message = (
        f"The run was resumed: {replies:,} replies come from an unfinished one. Some were asked "
        "for again, and the server had not changed."
    )
    return (caveat("resumed", message),) if replies else ()
