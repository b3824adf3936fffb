"""What a report records about one input."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    name: str
    """The file's name without its folder, or a description such as "a pandas frame"."""
    sha256: str
    rows: int
    skipped: dict[str, int] = field(default_factory=dict)
    """Rows that could not be used, by reason, as in ``{"rows without a user": 3}``."""
