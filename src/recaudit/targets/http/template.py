"""The target file, and how it turns a query into a request.

Values go in as data, and are never searched for placeholders.
"""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import quote

import jmespath
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator
from pydantic_core import to_json
from yarl import URL

from recaudit.errors import InputError
from recaudit.targets.rows import Id, Query, plain_number

_MAX_FILE_BYTES = 2**20
Values = dict[str, Any]

_SLOT = re.compile(r"(\$?\{\w+\})")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ORIGIN = re.compile(r"https?://[^/?#\x00]+([/?]|$)", re.IGNORECASE)
_URL_SYNTAX = "%/:?@!$&'()*+,;=[]"


class TargetFile(BaseModel):
    """As written, with placeholders and ``${NAME}`` unfilled."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    url: str = Field(repr=False)
    items: str
    scores: str | None = None
    method: Literal["GET", "POST", "PUT"] | None = None
    body: dict[str, JsonValue] | list[JsonValue] | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    ids: Literal["text", "number"] = "text"
    rate: float = Field(default=20, gt=0)
    concurrency: int = Field(default=16, ge=1, le=512)
    timeout: float = Field(default=10, gt=0, le=600)
    retries: int = Field(default=8, ge=2, le=20)
    max_reply_bytes: int = Field(default=4 * 2**20, ge=1)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @field_validator("items", "scores")
    @classmethod
    def _is_jmespath(cls, path: str) -> str:
        try:
            jmespath.compile(path)
        except jmespath.exceptions.JMESPathError:
            raise ValueError("write a JMESPath such as 'items', 'recomms[].id' or '@'") from None
        return path

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise InputError(f"{path}: over 1 MiB is too large for a target file.")
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the target file's path.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{path}: a target file must be TOML in UTF-8: {error}.") from None
        except ValidationError as error:
            raise InputError(f"{path}: {_explained(error)}.") from None


def _explained(error: ValidationError) -> str:
    """Name the key and never the value, which may be a secret."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"there is no setting {key!r}. Choose from {', '.join(TargetFile.model_fields)}"
    if problem["type"] == "missing":
        return f"'{key}' is missing. A target file needs 'url', and 'items' to find the reply's ids"
    return f"'{key}' cannot be used. {problem['msg'].removeprefix('Value error, ')}"


class Request(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes | None


class Template:
    def __init__(self, settings: TargetFile, name: str) -> None:
        self._name = name
        self._numbers = settings.ids == "number"
        self.fields: set[str] = set()
        """The placeholders in use."""
        self.secrets: list[str] = []
        """What was read from the environment."""
        self._url = self._compile_url(settings.url)
        self._headers = {
            key: self._compile_header(key, text) for key, text in settings.headers.items()
        }
        self._body = None if settings.body is None else self._compile_json(settings.body)
        if not self.fields & {"user_id", "history"}:
            raise InputError(
                f"{name}: every request would be the same. Put {{user_id}} or {{history}} in "
                "the url or the body."
            )

    def request(self, query: Query) -> Request:
        values = {field: getattr(query, field) for field in self.fields}
        typed = self._as_number if self._numbers else str
        if "user_id" in values:
            values["user_id"] = typed(query.user_id)
        for field in self.fields & {"history", "friends"}:
            values[field] = list(map(typed, values[field]))
        headers = {key: fill(values) for key, fill in self._headers.items()}
        body = None if self._body is None else to_json(self._body(values))
        return Request(self._url(values), headers, body)

    def _split(self, text: str) -> tuple[list[str], list[str]]:
        """The fixed text, with the environment read, and the fields that go between its parts."""
        fixed, fields = [""], []
        for place, part in enumerate(_SLOT.split(text)):
            if place % 2 == 0:
                fixed[-1] += part
            elif part.startswith("$"):
                fixed[-1] += self._from_environment(part[2:-1])
            elif part[1:-1] in Query._fields:
                fields.append(part[1:-1])
                fixed.append("")
            else:
                known = ", ".join(f"{{{field}}}" for field in Query._fields)
                raise InputError(f"{self._name}: {part} is no placeholder. Choose from {known}.")
        self.fields.update(fields)
        return fixed, fields

    def _from_environment(self, variable: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            raise InputError(f"{self._name}: the environment has no {variable}. Set it first.")
        self.secrets.append(value)
        return value

    def _compile_url(self, text: str) -> Callable[[Values], str]:
        fixed, fields = self._split(text)
        try:
            whole = "\x00".join(fixed)
            if not _ORIGIN.match(whole) or "#" in whole or not URL(fixed[0]).host:
                raise ValueError
        except ValueError:
            raise InputError(
                f"{self._name}: 'url' cannot be used. Write http:// or https:// and a host, "
                "with placeholders only in the path or the query, and no '#'."
            ) from None
        return _joining([quote(part, safe=_URL_SYNTAX) for part in fixed], fields, _in_url)

    def _compile_header(self, key: str, text: str) -> Callable[[Values], str]:
        if not _HEADER_NAME.fullmatch(key):
            raise InputError(f"{self._name}: {key!r} is not a header's name. Mend 'headers'.")
        join = _joining(*self._split(text), _as_text)

        def fill(values: Values) -> str:
            if _CONTROL.search(header := join(values)):
                raise InputError(
                    f"{self._name}: the header {key} would hold a line break or another control "
                    "character. Send that value in the url or the body."
                )
            return header

        return fill

    def _compile_json(self, node: Any) -> Callable[[Values], Any]:
        if isinstance(node, dict):
            members = {key: self._compile_json(value) for key, value in node.items()}
            return lambda values: {key: fill(values) for key, fill in members.items()}
        if isinstance(node, list):
            elements = [self._compile_json(value) for value in node]
            return lambda values: [fill(values) for fill in elements]
        if not isinstance(node, str):
            return lambda values: node
        fixed, fields = self._split(node)
        if fixed == ["", ""]:
            return lambda values: values[fields[0]]
        return _joining(fixed, fields, _as_text)

    def _as_number(self, label: Id) -> int:
        if (number := label if isinstance(label, int) else plain_number(label)) is not None:
            return number
        raise InputError(
            f'{self._name}: ids = "number", but the histories hold ids that are not plain '
            "integers. Remove that line to send them as text."
        )


def _joining(
    fixed: list[str], fields: list[str], render: Callable[[Any], str]
) -> Callable[[Values], str]:
    rest = list(zip(fields, fixed[1:], strict=True))
    return lambda values: fixed[0] + "".join([render(values[f]) + text for f, text in rest])


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return to_json(value).decode() if isinstance(value, dict) else str(value)


def _in_url(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_in_url, value))
    text = _as_text(value)
    # As a path segment, "." or ".." would name another path.
    return quote(text, safe="") if text.strip(".") else "%2E" * len(text)
