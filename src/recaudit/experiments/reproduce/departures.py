"""Every way in which a run differs from the paper."""

from recaudit.experiments.reproduce.lab import Lab
from recaudit.experiments.reproduce.plan import Plan
from recaudit.registry import ATTACKS, RECOMMENDERS

_PROTOCOL = (
    "Users are split afresh by the seed, so the groups are not the paper's.",
    "Items are held out from every user before the groups are drawn, so that members' and "
    "non-members' histories are alike. ICF and NCF hold out a tenth of each history: at least "
    "one item and at most five.",
    "Item vectors leave out any auxiliary user who has exactly a target user's items.",
    "An item that a user has several times counts once.",
    "Non-members get the items most popular among members, in order. The paper's ICF and NCF "
    "draw from those with replacement, and its sequential models count popularity among "
    "non-members.",
    "Recommenders offer only items that some member has.",
    "The cold-start list is what an empty account gets; the paper's code takes the most popular "
    "items that have vectors. Distances are compared directly, with no constant added for "
    "non-members.",
    "A user with no item vector in their history or list stays in, and is called a non-member.",
)


def departures(lab: Lab, plan: Plan) -> dict[str, list[str]]:
    """Sentences, by the part of the experiment that they concern."""
    found = {"Protocol": list(_PROTOCOL), "Item vectors": []}
    if lab.top_n != 100:
        found["Protocol"].append(f"Lists hold {lab.top_n} items, not 100.")
    if lab.vectors != "sgd":
        found["Item vectors"].append(
            f"They come from recaudit's '{lab.vectors}' method. --vectors sgd gives the paper's "
            "factorisation by per-example SGD."
        )
    if lab.dimensions != 100:
        found["Item vectors"].append(f"They have {lab.dimensions} dimensions, not 100.")
    parts = {system.model: RECOMMENDERS[system.model] for system in plan.systems}
    parts |= {baseline.attack: ATTACKS[baseline.attack] for baseline in plan.baselines}
    for name, part in parts.items():
        overridden = lab.settings.get(name, {}).items()
        found[name] = [
            *getattr(part, "departures", ()),
            *(f"This run sets {setting} to {value}." for setting, value in overridden),
        ]
    return {part: sentences for part, sentences in found.items() if sentences}
