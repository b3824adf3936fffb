"""Changes to how a recommender is fitted or served, meant to close its leak."""

from recaudit.defences.design import Defence, Design
from recaudit.defences.guarantee import Guarantee

__all__ = ["Defence", "Design", "Guarantee"]
