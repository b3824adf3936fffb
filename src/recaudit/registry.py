"""Attacks, recommenders and defences by name: built in, or added by a plug-in file."""

import pkgutil
import runpy
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from recaudit.errors import InputError

Factory = TypeVar("Factory", bound=Callable[..., Any])

_EXTRA_OF_MODULE = {"torch": "lab", "opacus": "lab", "implicit": "als"}


class Registry:
    """Built-in entries are import paths, so that nothing heavy loads until it is asked for.

    Attacks run, and are reported, in the order of their entries.
    """

    def __init__(self, kind: str, built_in: dict[str, str]) -> None:
        self._kind = kind
        self.built_in = built_in
        self.plugged_in: dict[str, Callable[..., Any]] = {}

    @property
    def names(self) -> list[str]:
        return [*self.built_in, *self.plugged_in]

    def register(self, name: str) -> Callable[[Factory], Factory]:
        if name in self.built_in:
            raise InputError(f"The {self._kind} '{name}' is built in. Give yours another name.")

        def add(factory: Factory) -> Factory:
            self.plugged_in[name] = factory
            return factory

        return add

    def __getitem__(self, name: str) -> Any:
        """The class, once it is clear that the libraries which it needs are installed."""
        factory = self.load(name)
        for library in getattr(factory, "libraries", ()) if name in self.built_in else ():
            if find_spec(library) is None:
                raise self._lacking(name, library)
        return factory

    def load(self, name: str) -> Any:
        if name in self.plugged_in:
            return self.plugged_in[name]
        if name not in self.built_in:
            raise InputError(
                f"There is no {self._kind} '{name}'. Choose from {', '.join(self.names)}, "
                "or add your own with --plugin."
            )
        try:
            return pkgutil.resolve_name(self.built_in[name])
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_OF_MODULE:
                raise
            raise self._lacking(name, error.name) from None

    def _lacking(self, name: str, library: str) -> InputError:
        return InputError(
            f"The {self._kind} '{name}' needs {library}. Install recaudit with its "
            f"'{_EXTRA_OF_MODULE[library]}' extra."
        )


RECOMMENDERS = Registry(
    "model",
    {
        "icf": "recaudit.recommenders.icf:ItemCF",
        "als": "recaudit.recommenders.als:ALS",
        "ncf": "recaudit.recommenders.ncf:NCF",
        "bert4rec": "recaudit.recommenders.bert4rec:BERT4Rec",
        "caser": "recaudit.recommenders.caser:Caser",
        "gru4rec": "recaudit.recommenders.gru4rec:GRU4Rec",
    },
)

ATTACKS = Registry(
    "attack",
    {
        "shadow-free": "recaudit.attacks.shadow_free:ShadowFree",
        "cold-start-likelihood": "recaudit.attacks.cold_start_likelihood:ColdStartLikelihood",
        "affinity": "recaudit.attacks.affinity:Affinity",
        "seen-items": "recaudit.attacks.seen_items:SeenItems",
        "rank-pattern": "recaudit.attacks.rank_pattern:RankPattern",
        "score-pattern": "recaudit.attacks.score_pattern:ScorePattern",
        "response": "recaudit.attacks.response:Response",
        "side-information": "recaudit.attacks.side_information:SideInformation",
        "id-swap": "recaudit.attacks.id_swap:IdSwap",
        "item-probe": "recaudit.attacks.item_probe:ItemProbe",
        "prefix-probe": "recaudit.attacks.prefix_probe:PrefixProbe",
        "replica-probe": "recaudit.attacks.replica_probe:ReplicaProbe",
        "informed-item-probe": "recaudit.attacks.item_probe:InformedItemProbe",
        "st-mia": "recaudit.attacks.st_mia:STMIA",
        "dl-mia": "recaudit.attacks.dl_mia:DLMIA",
    },
)

DEFENCES = Registry(
    "defence",
    {
        "none": "recaudit.defences.paths:Undefended",
        "mixed": "recaudit.defences.paths:Mixed",
        "randomised": "recaudit.defences.paths:Randomised",
        "one-path": "recaudit.defences.paths:OnePath",
        "popular": "recaudit.defences.paths:PopularFallback",
        "support": "recaudit.defences.item_pairs:Support",
        "neighbours": "recaudit.defences.item_pairs:Neighbours",
        "bounded": "recaudit.defences.item_pairs:Bounded",
        "mainstream": "recaudit.defences.item_pairs:Mainstream",
        "private-icf": "recaudit.defences.private_icf:PrivateICF",
        "regularised": "recaudit.defences.capacity:Regularised",
        "early-stopping": "recaudit.defences.capacity:EarlyStopping",
        "narrow": "recaudit.defences.capacity:Narrow",
        "floor": "recaudit.defences.capacity:Floor",
        "dp-sgd": "recaudit.defences.dp_sgd:DPSGD",
    },
)


def register_attack(name: str) -> Callable[[Factory], Factory]:
    """Decorate an attack's class, so that it runs in every audit.

    Args:
        name: What ``--attacks`` and reports call it.
    """
    return ATTACKS.register(name)


def register_recommender(name: str) -> Callable[[Factory], Factory]:
    """Decorate a model's class, so that it can be trained wherever a built-in one can.

    Args:
        name: What ``--model`` calls it.
    """
    return RECOMMENDERS.register(name)


def register_defence(name: str) -> Callable[[Factory], Factory]:
    """Decorate a defence's class, so that ``simulate`` and ``defend`` can apply it.

    Args:
        name: What ``--defence`` and ``--defences`` call it.
    """
    return DEFENCES.register(name)


def load_plugins(paths: Iterable[str | PathLike[str]]) -> None:
    """Run each file, which registers what it defines."""
    for path in map(Path, paths):
        if not path.is_file():
            raise InputError(f"{path}: there is no such plug-in file. Check the path.")
        try:
            runpy.run_path(str(path))
        except Exception as error:
            raise InputError(
                f"{path}: the plug-in stopped with {error!r}. Run it with Python to see where."
            ) from error
