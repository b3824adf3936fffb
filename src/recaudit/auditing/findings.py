"""Causes and caveats. Commands that write no report need these, and none of the other results."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Condition = Literal["seen", "labels", "access", "everyone"]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Finding(Result):
    code: str
    message: str
    """What was seen, with its evidence."""
    fix: str | None = None
    kind: Literal["cause", "caveat"] = "cause"
    """A cause explains a leak. A caveat limits what the verdict means."""
    unmet: Condition | None = None
    """Set if this finding prevents a pass: the system was not ``seen``, the ``labels`` do not fit
    it, the attacker lacked some of an outsider's ``access``, or not ``everyone`` is cleared."""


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
