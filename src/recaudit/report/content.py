"""What a report holds: the assessment, and what it was made from."""

from typing import Literal

from pydantic import Field

from recaudit.auditing.results import Assessment, Rate, Result
from recaudit.data import Source


class Quality(Result):
    """How well a simulated recommender serves its members, on interactions held out from it."""

    ndcg_at_10: Rate
    popular_ndcg_at_10: Rate
    recall_at_10: Rate
    popular_recall_at_10: Rate
    training_ndcg_at_10: Rate
    """On the interactions that it was trained on, like the three that follow."""
    popular_training_ndcg_at_10: Rate
    training_recall_at_10: Rate
    popular_training_recall_at_10: Rate


class Content(Assessment):
    schema_version: Literal[1] = 1
    label: str
    """The name of the audited system."""
    quality: Quality | None = None
    not_run: dict[str, str] = Field(default_factory=dict)
    """Attacks that the inputs did not allow, each with the reason."""
    counts: dict[str, int] = Field(default_factory=dict)
    """Users and items that were set aside or treated specially, by reason."""
    inputs: dict[str, Source] = Field(default_factory=dict)
    """By role, such as ``histories``."""
    settings: dict[str, str | int | float | bool | None] = Field(default_factory=dict)
    versions: dict[str, str] = Field(default_factory=dict)
