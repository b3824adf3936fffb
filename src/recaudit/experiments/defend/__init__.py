"""Comparing defences by their leak and their quality."""

from recaudit.experiments.defend.comparison import Comparison
from recaudit.experiments.defend.run import defend

__all__ = ["Comparison", "defend"]
