"""One seed's splits, trained recommenders and lists, each made once and then kept."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Literal
from uuid import uuid4

import numpy as np

from recaudit import progress
from recaudit.auditing.observations import Observations
from recaudit.data import (
    Aligned,
    Evidence,
    Flags,
    Interactions,
    ItemLists,
    ItemVectors,
    Knowledge,
    Recommendations,
    Recommender,
    Storable,
)
from recaudit.engine.access import Access
from recaudit.engine.attacking import observe
from recaudit.engine.knowledge import background_of, learn
from recaudit.engine.options import Options
from recaudit.experiments.cache import Arrays, Cache, digest
from recaudit.experiments.datasets import Dataset, Folder, cache_folder
from recaudit.experiments.protocol import (
    Cohort,
    HoldOut,
    Thirds,
    paper_design,
    paper_hold_out,
    split_users,
)
from recaudit.recommenders.ranking import popular
from recaudit.registry import RECOMMENDERS, load_plugins
from recaudit.serving.design import Design
from recaudit.tables import LabelledVectors
from recaudit.targets.gathering import own_queries
from recaudit.vectors import fit_vectors

GroupName = Literal["target", "shadow"]
SettingName = Literal["paper", "usual", "history"]
LIST_SETTINGS: tuple[SettingName, ...] = ("paper", "usual")


@dataclass(frozen=True, eq=False)
class Cell:
    """One recommender's users, as an attack sees them, and the truth about them."""

    knowledge: Knowledge
    evidence: Evidence
    cohort: Cohort
    training_seconds: float
    """As first measured, like ``listing_seconds``, even if the cache supplied the result."""
    listing_seconds: float
    vector_seconds: float

    @property
    def is_member(self) -> Flags:
        return self.cohort.is_member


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
    """Gives any cell of the reproduction from the cache, and computes what is missing."""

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
        self._splits: dict[tuple[str, HoldOut], Thirds] = {}
        self._vectors: dict[tuple[str, HoldOut, int], tuple[ItemVectors, float]] = {}
        self._latest: dict[str, tuple[Recommender, float]] = {}
        # Stands in for a plug-in's source where that is unknown: no later run may trust it.
        self._this_run = uuid4().hex

    def design(self, model: str, setting: SettingName = "paper") -> Design:
        """In ``history``, the usual model serves everyone from their history, and can be probed."""
        newcomers = "history" if setting == "history" else "popular"
        usual = Design(model, device=self.device, newcomers=newcomers)
        design = paper_design(model, self.device) if setting == "paper" else usual
        return design.with_settings(**self.settings.get(model, {}))

    def split(self, dataset: str, model: str) -> Thirds:
        """All settings hold out the same items, so that one trained model serves them."""
        amount = paper_hold_out(model)
        if (dataset, amount) not in self._splits:
            histories = self.datasets[dataset].histories
            self._splits[dataset, amount] = split_users(histories, seed=self.seed, amount=amount)
        return self._splits[dataset, amount]

    def item_vectors(self, dataset: str, model: str, dimensions: int) -> tuple[ItemVectors, float]:
        """Vectors from the auxiliary users, and the seconds that fitting them took."""
        key = dataset, paper_hold_out(model), dimensions
        if key not in self._vectors:
            thirds = self.split(dataset, model)
            audited = thirds.target.histories
            aligned = Aligned(audited, audited.users, audited.items)
            histories, _, _ = background_of(aligned, thirds.auxiliary, self.seed)
            started = perf_counter()
            vectors = fit_vectors(
                histories, dimensions=dimensions, seed=self.seed, method=self.vectors
            )
            self._vectors[key] = vectors, perf_counter() - started
        return self._vectors[key]

    def model(
        self, dataset: str, model: str, group: GroupName = "target", setting: SettingName = "paper"
    ) -> Recommender:
        """The model that was fitted on the members of the target or shadow users."""
        users = getattr(self.split(dataset, model), group)
        return self._fitted(self.design(model, setting), users, f"{dataset} ({group})")[0]

    def cell(
        self, dataset: str, model: str, group: GroupName = "target", setting: SettingName = "paper"
    ) -> Cell:
        """Its ``knowledge``, ``evidence`` and ``is_member``, for attacks on plain lists."""
        users: Cohort = getattr(self.split(dataset, model), group)
        histories, n_items = users.histories, users.histories.lists.n_items
        served = self._served(self.design(model, setting), users, f"{dataset} ({group})")
        lists = ItemLists.from_lengths(served["lengths"], served["items"], n_items)
        default = popular(
            users.members.lists, ItemLists.empty(1, n_items), self.top_n, keep_seen=True
        )
        one, nobody = (histories.users.subset(np.arange(count)) for count in (1, 0))
        found = Recommendations(
            replace(histories, lists=lists), nobody, Interactions(one, histories.items, default)
        )
        access = self._access(dataset, model)
        knowledge, batches, _ = learn(histories, histories.users, found, access, self._options)
        training_seconds, listing_seconds = served["seconds"].tolist()
        vector_seconds = self.item_vectors(dataset, model, self.dimensions)[1]
        evidence = batches.evidence(np.arange(len(lists)))
        return Cell(knowledge, evidence, users, training_seconds, listing_seconds, vector_seconds)

    def probed(self, dataset: str, model: str, attack: str) -> Observations:
        """What an attack that submits histories makes of the target users, in ``history``."""
        users = self.split(dataset, model).target
        fitted = self.model(dataset, model, setting="history")
        service = self.design(model, "history").serve(fitted, users.members, self.seed)
        access = replace(self._access(dataset, model), target=service)
        return observe(users.challenge(), access, replace(self._options, attacks=[attack]))[0]

    @property
    def _options(self) -> Options:
        return Options(seed=self.seed, top_n=self.top_n, device=self.device)

    def _access(self, dataset: str, model: str) -> Access:
        auxiliary = self.split(dataset, model).auxiliary
        vectors, _ = self.item_vectors(dataset, model, self.dimensions)
        known = np.flatnonzero(vectors.known)
        labelled = LabelledVectors(auxiliary.items, known, [vectors.values[known]])
        return Access(auxiliary=auxiliary, item_vectors=labelled)

    def _served(self, design: Design, users: Cohort, label: str) -> Arrays:
        def serve() -> Arrays:
            model, training_seconds = self._fitted(design, users, label)
            started = perf_counter()
            service = design.serve(model, users.members, self.seed)
            queries = own_queries(users.histories, None, None)
            lists = service.answer(queries, self.top_n).lists
            seconds = np.array([training_seconds, perf_counter() - started])
            return {"lengths": lists.lengths, "items": lists.items, "seconds": seconds}

        serving = design.members_keep_seen, design.newcomers_keep_seen, design.newcomers, self.top_n
        key = digest(self._key(design, users), users.histories.lists, users.is_member, serving)
        return self.cache.fetch("lists", key, serve)

    def _fitted(self, design: Design, users: Cohort, label: str) -> tuple[Recommender, float]:
        key = self._key(design, users)
        if key not in self._latest:
            self._latest = {key: self._restored(design, key) or self._train(design, users, label)}
        return self._latest[key]

    def _restored(self, design: Design, key: str) -> tuple[Recommender, float] | None:
        model = design.build()
        if not isinstance(model, Storable) or (stored := self.cache.load("models", key)) is None:
            return None
        model.load_weights({name[1:]: stored[name] for name in stored if name.startswith(".")})
        return model, float(stored["seconds"])

    def _train(self, design: Design, users: Cohort, label: str) -> tuple[Recommender, float]:
        progress.say(f"Training {design.model} on {label}, seed {self.seed}")
        started = perf_counter()
        model = design.fit(users.members, self.seed)
        seconds = perf_counter() - started
        if isinstance(model, Storable):
            # The dot keeps the model's own names apart from ours.
            weights = {f".{name}": array for name, array in model.weights().items()}
            self.cache.save("models", self._key(design, users), {"seconds": seconds, **weights})
        return model, seconds

    def _key(self, design: Design, users: Cohort) -> str:
        name = design.model
        source = None if name in RECOMMENDERS.built_in else self.sources.get(name, self._this_run)
        values = design.all_settings | dict(design.settings)
        return digest(name, sorted(values.items()), source, self.seed, users.members.lists)
