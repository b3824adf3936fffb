"""The tables and figures of Chi et al., measured again."""

from recaudit.experiments.reproduce.lab import Cell, Lab
from recaudit.experiments.reproduce.outcome import Reproduction
from recaudit.experiments.reproduce.run import reproduce

__all__ = ["Cell", "Lab", "Reproduction", "reproduce"]
