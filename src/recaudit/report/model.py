"""A finished audit, and the forms in which it is saved and shown."""

import html
from os import PathLike
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, ValidationError

from recaudit import tables
from recaudit.errors import InputError
from recaudit.report.audit_page import audit_page
from recaudit.report.content import Content
from recaudit.report.summary import markdown
from recaudit.report.wording import verdict_with_scope

FILES = "report.json", "report.html"


class Report(Content):
    """The result of an audit. It holds no user ids."""

    model_config = ConfigDict(
        json_schema_extra={"$schema": "https://json-schema.org/draft/2020-12/schema"}
    )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a report.json, or the one in a folder."""
        file = Path(path, "report.json") if Path(path).is_dir() else Path(path)
        try:
            return cls.model_validate_json(file.read_bytes())
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}. Check the path.") from None
        except ValidationError as error:
            raise InputError(f"{file}: {_why_unreadable(error)}") from None

    def save(self, out: str | PathLike[str]) -> None:
        """Write report.json and report.html into a folder, both or neither."""
        tables.write_files(self.files(out))

    def files(self, out: str | PathLike[str]) -> dict[Path, bytes]:
        texts = self.to_json(), self.to_html()
        return {Path(out, name): text.encode() for name, text in zip(FILES, texts, strict=True)}

    def to_json(self) -> str:
        """The text of report.json."""
        return self.model_dump_json(indent=2) + "\n"

    def to_html(self) -> str:
        """One page that needs no other file, no network and no script."""
        return audit_page(self)

    def to_markdown(self) -> str:
        """A short summary for a pull request."""
        return markdown(self)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe sandbox title="Membership audit" srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report on {self.label!r}: {verdict_with_scope(self.verdict, self.scope)}>"

    __str__ = __repr__


def _why_unreadable(error: ValidationError) -> str:
    problems = error.errors()
    for problem in problems:
        version = problem["input"]
        if problem["loc"] == ("schema_version",) and isinstance(version, int) and version > 1:
            return f"this report has schema version {version}. Upgrade recaudit to read it."
    field = ".".join(map(str, problems[0]["loc"]))
    cause = f"{field!r}: {problems[0]['msg']}" if field else problems[0]["msg"]
    return f"this is not a whole recaudit report ({cause}). Run the audit again."
