"""One seed's splits, trained recommenders and lists, each made once and then kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Literal
from uuid import uuid4

import numpy as np

from recaudit import progress
from recaudit.api.background import without_audited
from recaudit.api.case import SAMPLE_USERS
from recaudit.api.ledger import Ledger
from recaudit.data import (
    Aligned,
    Evidence,
    Flags,
    ItemLists,
    ItemVectors,
    Knowledge,
    Recommender,
    Storable,
)
from recaudit.experiments.cache import Arrays, Cache, digest
from recaudit.experiments.datasets import Dataset, Folder, cache_folder
from recaudit.experiments.protocol import Group, HoldOut, Split, split_users
from recaudit.experiments.setting import Setting, lists_for
from recaudit.recommenders.building import settings_of
from recaudit.recommenders.ranking import popular
from recaudit.registry import RECOMMENDERS, load_plugins
from recaudit.tables import Layout
from recaudit.vectors import fit_vectors

GroupName = Literal["target", "shadow"]
SettingName = Literal["paper", "usual"]
SETTINGS: tuple[SettingName, ...] = ("paper", "usual")


@dataclass(frozen=True, eq=False)
class Cell:
    """One recommender's users, as an attack sees them, and the truth about them."""

    knowledge: Knowledge
    evidence: Evidence
    group: Group
    training_seconds: float
    """As first measured, like ``listing_seconds``, even if the cache supplied the result."""
    listing_seconds: float
    vector_seconds: float

    @property
    def is_member(self) -> Flags:
        return self.group.is_member


def load_sources(plugins: Iterable[Folder]) -> dict[str, str]:
    """Load plug-ins, and give for each recommender a digest of the file that registered it."""
    sources = {}
    for path in plugins:
        before = dict(RECOMMENDERS.plugged_in)
        load_plugins([path])
        for name, factory in RECOMMENDERS.plugged_in.items():
            if before.get(name) is not factory:
                sources[name] = digest(Path(path).read_bytes())
    return sources


@dataclass(eq=False)
class Lab:
    datasets: Mapping[str, Dataset]
    seed: int = 0
    cache_dir: Folder | None = None
    vectors: str = "svd"
    top_n: int = 100
    dimensions: int = 100
    device: str = "auto"
    settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Keyword settings that override the defaults, by the name of a model or baseline."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """From ``load_sources``."""

    def __post_init__(self) -> None:
        self.cache = Cache(cache_folder(self.cache_dir))
        self._splits: dict[tuple[str, HoldOut], Split] = {}
        self._vectors: dict[tuple[str, HoldOut, int], tuple[ItemVectors, float]] = {}
        self._latest: dict[str, tuple[Recommender, float]] = {}
        # Stands in for a plug-in's source where that is unknown: no later run may trust it.
        self._this_run = uuid4().hex

    def setting(self, model: str, name: SettingName = "paper") -> Setting:
        """Both settings hold out the same items, so that one trained model serves them."""
        paper = Setting.paper(model)
        chosen = paper if name == "paper" else Setting(model, hold_out=paper.hold_out)
        return replace(chosen, options={**chosen.options, **self.settings.get(model, {})})

    def split(self, dataset: str, model: str) -> Split:
        amount = self.setting(model).hold_out
        if (dataset, amount) not in self._splits:
            histories = self.datasets[dataset].histories
            self._splits[dataset, amount] = split_users(histories, seed=self.seed, amount=amount)
        return self._splits[dataset, amount]

    def background(self, dataset: str, model: str) -> ItemLists:
        """The auxiliary histories, less any that a target user also has, as in an audit."""
        split = self.split(dataset, model)
        auxiliary, audited = split.auxiliary, split.target.histories
        kept = without_audited(
            auxiliary, Aligned(audited, audited.users, audited.items), self.seed, Ledger(Layout())
        )
        return audited.lists if kept is None else kept

    def item_vectors(self, dataset: str, model: str, dimensions: int) -> tuple[ItemVectors, float]:
        """Vectors from the auxiliary users, and the seconds that fitting them took."""
        key = dataset, self.setting(model).hold_out, dimensions
        if key not in self._vectors:
            histories, started = self.background(dataset, model), perf_counter()
            vectors = fit_vectors(
                histories, dimensions=dimensions, seed=self.seed, method=self.vectors
            )
            self._vectors[key] = vectors, perf_counter() - started
        return self._vectors[key]

    def model(
        self, dataset: str, model: str, group: GroupName = "target", setting: SettingName = "paper"
    ) -> Recommender:
        """The recommender that was fitted on the group's members."""
        users = getattr(self.split(dataset, model), group)
        return self._fitted(self.setting(model, setting), users, f"{dataset} ({group})")[0]

    def cell(
        self, dataset: str, model: str, group: GroupName = "target", setting: SettingName = "paper"
    ) -> Cell:
        users: Group = getattr(self.split(dataset, model), group)
        histories = users.histories.lists
        served = self._served(self.setting(model, setting), users, f"{dataset} ({group})")
        lists = ItemLists.from_lengths(served["lengths"], served["items"], histories.n_items)
        evidence = Evidence(np.arange(len(histories)), histories, lists)
        sampled = np.random.default_rng(self.seed).permutation(len(evidence))[:SAMPLE_USERS]
        empty_account = ItemLists.empty(1, histories.n_items)
        vectors, vector_seconds = self.item_vectors(dataset, model, self.dimensions)
        knowledge = Knowledge(
            vectors,
            cold_start=popular(users.members.lists, empty_account, self.top_n, keep_seen=True),
            background=self.background(dataset, model),
            has_auxiliary=True,
            sample=evidence.take(np.sort(sampled)),
            top_n=self.top_n,
            seed=self.seed,
            ordered=users.histories.ordered,
            device=self.device,
        )
        training_seconds, listing_seconds = served["seconds"].tolist()
        return Cell(knowledge, evidence, users, training_seconds, listing_seconds, vector_seconds)

    def _served(self, setting: Setting, users: Group, label: str) -> Arrays:
        def serve() -> Arrays:
            model, training_seconds = self._fitted(setting, users, label)
            started = perf_counter()
            service = setting.serve(model, users, seed=self.seed)
            lists = lists_for(service, users.histories, self.top_n).lists
            seconds = np.array([training_seconds, perf_counter() - started])
            return {"lengths": lists.lengths, "items": lists.items, "seconds": seconds}

        serving = setting.members_keep_seen, setting.newcomers_keep_seen, self.top_n
        key = digest(self._key(setting, users), users.histories.lists, users.is_member, serving)
        return self.cache.fetch("lists", key, serve)

    def _fitted(self, setting: Setting, users: Group, label: str) -> tuple[Recommender, float]:
        key = self._key(setting, users)
        if key not in self._latest:
            self._latest = {key: self._restored(setting, key) or self._train(setting, users, label)}
        return self._latest[key]

    def _restored(self, setting: Setting, key: str) -> tuple[Recommender, float] | None:
        model = setting.build(self.device)
        if not isinstance(model, Storable) or (stored := self.cache.load("models", key)) is None:
            return None
        model.load_weights({name[1:]: stored[name] for name in stored if name.startswith(".")})
        return model, float(stored["seconds"])

    def _train(self, setting: Setting, users: Group, label: str) -> tuple[Recommender, float]:
        progress.say(f"Training {setting.model} on {label}, seed {self.seed}")
        started = perf_counter()
        model = setting.train(users, seed=self.seed, device=self.device)
        seconds = perf_counter() - started
        if isinstance(model, Storable):
            # The dot keeps the model's own names apart from ours.
            weights = {f".{name}": array for name, array in model.weights().items()}
            self.cache.save("models", self._key(setting, users), {"seconds": seconds, **weights})
        return model, seconds

    def _key(self, setting: Setting, users: Group) -> str:
        name = setting.model
        source = None if name in RECOMMENDERS.built_in else self.sources.get(name, self._this_run)
        values = settings_of(name) | dict(setting.options)
        return digest(name, sorted(values.items()), source, self.seed, users.members.lists)
