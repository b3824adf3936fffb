"""Defences that change only who is served how."""

from dataclasses import dataclass, replace

from recaudit.serving.design import Design
from recaudit.serving.policies import parse_policy


class Undefended:
    """Members are known by id, and newcomers get the most popular items."""

    def apply(self, design: Design) -> Design:
        return design


class PopularFallback:
    """Goes back to knowing members by id, with the most popular items for newcomers."""

    def apply(self, design: Design) -> Design:
        return _with_policy(design, "popular")


@dataclass(frozen=True)
class Mixed:
    """Gives a share of the places in newcomers' lists to random items (Chi et al.)."""

    share: float = 0.5

    def apply(self, design: Design) -> Design:
        return _with_policy(design, f"mixed:{self.share}")


@dataclass(frozen=True)
class Randomised:
    """Draws each newcomer's list from a larger pool of popular items (Zhang et al.)."""

    ratio: float = 0.1

    def apply(self, design: Design) -> Design:
        return _with_policy(design, f"randomised:{self.ratio}")


class OnePath:
    """Ignores ids, and serves everyone from the history that they submit."""

    def apply(self, design: Design) -> Design:
        return design.on_one_path()


def _with_policy(design: Design, policy: str) -> Design:
    parse_policy(policy)
    return replace(design, newcomers=policy)
