"""Ids, interactions, lists, evidence and the protocols that the other packages meet on."""

from recaudit.data.arrays import Codes, Flags, Floats, Offsets
from recaudit.data.evidence import Evidence, Knowledge, Recommendations, ShadowExamples, Swap
from recaudit.data.interactions import Aligned, Interactions, Source, UserLists
from recaudit.data.item_vectors import ItemVectors
from recaudit.data.lists import ItemLists
from recaudit.data.protocols import Recipe, Recommender, Storable, Target
from recaudit.data.queries import Answers, Outcome, Prober, Queries
from recaudit.data.vocabulary import Vocabulary

__all__ = [
    "Aligned",
    "Answers",
    "Codes",
    "Evidence",
    "Flags",
    "Floats",
    "Interactions",
    "ItemLists",
    "ItemVectors",
    "Knowledge",
    "Offsets",
    "Outcome",
    "Prober",
    "Queries",
    "Recipe",
    "Recommendations",
    "Recommender",
    "ShadowExamples",
    "Source",
    "Storable",
    "Swap",
    "Target",
    "UserLists",
    "Vocabulary",
]
