"""The ``reproduce`` command."""

import inspect
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from recaudit import progress
from recaudit.engine.options import Names, names_of, require_whole
from recaudit.errors import InputError
from recaudit.experiments.datasets import Dataset, Folder, cache_folder, load_datasets, read_dataset
from recaudit.experiments.public_sets import PUBLIC_SETS
from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.lab import Lab, load_sources
from recaudit.experiments.reproduce.measuring import Measurements, Measurer
from recaudit.experiments.reproduce.outcome import Reproduction
from recaudit.experiments.reproduce.page import write_all
from recaudit.experiments.reproduce.plan import Plan, make_plan
from recaudit.native import require_live_threads
from recaudit.recommenders.building import is_sequential
from recaudit.registry import ATTACKS, RECOMMENDERS
from recaudit.tables import Table, check_outputs, check_writable
from recaudit.vectors.fitting import METHODS

OwnData = Mapping[str, Table] | str | Iterable[str] | None

_TABLES = "results.csv", "timings.csv", "comparison.csv", "quality.csv", "ablations.csv"
_LIMITS = {"seed": (0, 2**32 - 1), "seeds": (1, 100), "top_n": (1, 10_000), "dimensions": (1, 4096)}


def reproduce(
    *,
    out: Folder,
    data_dir: Folder | None = None,
    seed: int = 0,
    seeds: int = 1,
    datasets: Names | None = None,
    models: Names | None = None,
    attacks: Names | None = None,
    quick: bool = False,
    vectors: str = "svd",
    dataset: OwnData = None,
    plugin: Folder | Iterable[Folder] = (),
    top_n: int = 100,
    dimensions: int = 100,
    device: str = "auto",
    cache_dir: Folder | None = None,
    shadow_model: str | None = None,
    shadow_dataset: str | None = None,
    settings: Mapping[str, Mapping[str, object]] | None = None,
) -> Reproduction:
    """Measure the paper's cells again, and write tables, figures and a page.

    Args:
        out: The folder to write into.
        data_dir: The folder that holds the public data sets. Without it they are downloaded.
        seed: The first seed.
        seeds: How many seeds to repeat with, to show the spread.
        datasets: The only data sets to run, as a list or as text with commas.
        models: The only target models to run.
        attacks: The only attacks to run.
        quick: Whether to run only a few cheap cells.
        vectors: How item vectors are fitted: svd, or sgd as in the paper.
        dataset: Your own data, by name or as ``NAME=FILE``. Given alone, it is all that runs.
        plugin: Python files that register attacks or models.
        top_n: The length of each list.
        dimensions: The size of the item vectors.
        device: Where neural models run: auto, cpu or cuda.
        cache_dir: Where trained models and lists are kept, in place of the usual folder.
        shadow_model: The baselines' shadow model, in place of the paper's.
        shadow_dataset: The data set of that model.
        settings: Other settings for a model or a baseline, as in ``{"ncf": {"epochs": 5}}``.

    Returns:
        The tables as Polars frames, and whether each of the paper's claims holds.
    """
    require_live_threads()
    _check(vectors, seed=seed, seeds=seeds, top_n=top_n, dimensions=dimensions)
    sources = load_sources([plugin] if isinstance(plugin, str | PathLike) else plugin)
    settings = settings or {}
    _check_settings(settings)
    own = _own_tables(dataset)
    public = () if own and data_dir is None else paper.DATASETS
    plan = make_plan(
        names_of(datasets or ()) or [*public, *own],
        names_of(models or ()),
        names_of(attacks or ()),
        quick=quick,
        shadow_model=shadow_model,
        shadow_dataset=shadow_dataset,
    )
    check_outputs([Path(out, name) for name in _TABLES], own.values())
    try:
        check_writable(cache_folder(cache_dir))
    except InputError:
        if cache_dir is not None:
            raise
        cache_dir = Path(out, "cache")
        progress.say(f"The usual cache folder is read-only, so work is kept in {cache_dir}.")
    needed = dict.fromkeys(system.dataset for system in plan.systems)
    data = {name: read_dataset(own[name]) for name in needed if name in own}
    others = [name for name in needed if name not in own]
    data = load_datasets(others, data_dir=data_dir, cache_dir=cache_dir) | data
    _drop_unordered(plan, data)

    measured = Measurements()
    for each in range(seed, seed + seeds):
        lab = Lab(data, each, cache_dir, vectors, top_n, dimensions, device, settings, sources)
        for system in plan.systems:
            # Too few users or a wrong setting should stop the run before any training.
            lab.split(*system)
            lab.design(system.model).build()
        Measurer(lab, plan, measured).run()
    if not measured.rows["comparison"]:
        raise InputError(f"No attack could run. {min(plan.left_out)}")
    found = Reproduction.of(measured)
    write_all(Path(out), found, measured, lab, plan)
    return found


def _check(vectors: str, **numbers: int) -> None:
    if vectors not in METHODS:
        raise InputError(f"--vectors cannot be {vectors!r}. Choose from {', '.join(METHODS)}.")
    for name, value in numbers.items():
        require_whole(name, value, *_LIMITS[name])


def _check_settings(settings: Mapping[str, Mapping[str, object]]) -> None:
    for name, values in settings.items():
        factory = ATTACKS[name] if name in paper.BASELINES else RECOMMENDERS[name]
        known = inspect.signature(factory).parameters.keys() - {"knowledge", "device"}
        if unknown := values.keys() - known:
            choices = ", ".join(sorted(known)) or "none"
            raise InputError(f"{name} has no setting {min(unknown)!r}. Its settings: {choices}.")


def _own_tables(given: OwnData) -> dict[str, Table]:
    pairs: list[tuple[str, Table]] = []
    if isinstance(given, Mapping):
        pairs += given.items()
    else:
        for text in [given] if isinstance(given, str) else given or ():
            name, _, path = text.partition("=")
            if not path:
                raise InputError(f"--dataset {text!r} lacks a name or a file. Write NAME=FILE.")
            pairs.append((name, path))
    tables: dict[str, Table] = {}
    for name, table in pairs:
        if name in PUBLIC_SETS or name in tables:
            raise InputError(f"The data set name {name!r} is taken. Give yours another.")
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise InputError(
                f"{name!r} cannot name a data set. Use up to 64 letters, digits, dots and dashes."
            )
        tables[name] = table
    return tables


def _drop_unordered(plan: Plan, data: Mapping[str, Dataset]) -> None:
    for system in plan.systems:
        if is_sequential(system.model) and not data[system.dataset].histories.ordered:
            plan.drop(system, "the model needs an order, and the data has no time or position.")
    if not plan.targets:
        raise InputError(f"{min(plan.left_out)} Add such a column, or choose icf, als or ncf.")
