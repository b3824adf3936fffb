"""Changes to how a recommender is fitted or served, meant to close its leak."""

from recaudit.defences.naming import Defence
from recaudit.serving.design import Design
from recaudit.serving.guarantee import Guarantee

__all__ = ["Defence", "Design", "Guarantee"]
