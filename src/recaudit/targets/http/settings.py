"""The target file."""

import tomllib
from pathlib import Path
from typing import Literal, Self

import jmespath
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator

from recaudit.errors import InputError

_MAX_FILE_BYTES = 2**20


class Settings(BaseModel):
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
        return f"there is no setting {key!r}. Choose from {', '.join(Settings.model_fields)}"
    if problem["type"] == "missing":
        return f"'{key}' is missing. A target file needs 'url', and 'items' to find the reply's ids"
    return f"'{key}' cannot be used. {problem['msg'].removeprefix('Value error, ')}"
