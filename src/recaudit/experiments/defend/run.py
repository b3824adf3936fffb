"""Leak against quality for each defence, and which to use."""

import shutil
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from recaudit import tables
from recaudit.api.reading import Reader
from recaudit.defences.naming import UNDEFENDED, defended, description, names_in
from recaudit.engine.options import (
    Missing,
    Names,
    Options,
    PathName,
    Plugins,
    Time,
    names_of,
    require_whole,
)
from recaudit.errors import InputError
from recaudit.experiments.defend.candidates import study_of_designs, study_of_variants
from recaudit.experiments.defend.comparison import FILES, Comparison, choose
from recaudit.recommenders.building import usual_defences
from recaudit.serving.design import Design
from recaudit.tables.files import expanded

PROGRESS = ".recaudit-progress"
_MOST_CANDIDATES = 60


def defend(
    data: tables.Table,
    *,
    model: str | None = None,
    defences: Names | None = None,
    settings: Mapping[str, object] | None = None,
    min_interactions: int | None = None,
    cache_dir: PathName | None = None,
    candidates: Mapping[str, Any] | None = None,
    test: tables.Table | None = None,
    members: Any = None,
    trained_until: Time | None = None,
    training_data: tables.Table | None = None,
    missing: Missing | None = None,
    auxiliary: tables.Table | None = None,
    out: PathName | None = None,
    label: str | None = None,
    fpr: float = Options.fpr,
    max_tpr: float = Options.max_tpr,
    attacks: Names | None = None,
    shadow_model: str = Options.shadow_model,
    sample: int = 4_000,
    queries: int = Options.queries,
    device: str = Options.device,
    seed: int = Options.seed,
    top_n: int | None = None,
    dimensions: int = Options.dimensions,
    plugin: Plugins = (),
    user_column: str | None = None,
    item_column: str | None = None,
    time_column: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Audit and rate each candidate, and recommend the best one that passes twice.

    Give either a ``model`` to train with each defence, or ``candidates`` of your own. The
    keywords from ``test`` to ``auxiliary`` go with the candidates.

    Args:
        data: The interactions to train on or, with candidates, the users' histories.
        model: A built-in model, or one from a plug-in.
        defences: The defences to compare, in place of the model's usual ones.
        settings: Keyword settings for the model.
        min_interactions: Users and items with fewer rows are dropped. The default is 5.
        cache_dir: A folder that keeps finished candidates for later runs.
        candidates: By name, each a target or a folder of exported lists.
        test: The items that were held out from the histories.
        members: Who was trained on, as a table or a list of ids.
        trained_until: In place of ``members``: users first seen later were not trained on.
        training_data: The rows that were really trained on, to check the labels against.
        missing: Whether a user without a row got the cold-start list, or nothing.
        auxiliary: Other users' interactions, which the attacker learns from.
        out: The folder for defences.json and defences.html.
        label: The system's name in the report.
        fpr: The share of non-members that an attack may flag wrongly.
        max_tpr: The largest share of members that may then be identified.
        attacks: The only attacks to run. An audit that leaves some out cannot pass.
        shadow_model: The model that ``st-mia`` and ``dl-mia`` train.
        sample: The users attacked in each group of each set.
        queries: The probes for each user.
        device: Where neural models run: auto, cpu or cuda.
        seed: One seed gives one result.
        top_n: The length to cut lists to. Without it, a target is asked for 100.
        dimensions: The size of fitted item vectors.
        plugin: Python files that register attacks, models or defences.
        user_column: The column of user ids, if its name is unusual.
        item_column: The column of item ids.
        time_column: The column of times.
        encoding: The encoding of text files that are not UTF-8.

    Returns:
        Each candidate's leak and quality, and the recommendation.
    """
    options = Options.of(locals())
    designs: dict[str, Design] = {}
    if candidates:
        _refuse("--candidate", model=model, defences=defences, settings=settings)
        _refuse("--candidate", min_interactions=min_interactions, cache_dir=cache_dir)
        if test is None:
            raise InputError("--candidate needs items to rate lists by. Give --test FILE.")
    elif model is None:
        raise InputError("There is nothing to compare. Give --model, or --candidate NAME=DIR.")
    else:
        _refuse(
            "--model", members=members, test=test, auxiliary=auxiliary, training_data=training_data
        )
        _refuse("--model", missing=options.missing, trained_until=options.trained_until)
        designs = _designs(Design(model, settings or {}, options.device), defences)
    if len(candidates or designs) > _MOST_CANDIDATES:
        raise InputError(f"There are over {_MOST_CANDIDATES} candidates. Compare fewer at a time.")
    least = 5 if min_interactions is None else min_interactions
    require_whole("min_interactions", least)

    if out is not None:
        inputs = data, members, test, auxiliary, training_data, *options.plugins
        tables.check_outputs([Path(out, name) for name in FILES], inputs)
    reader = Reader(options.layout)
    unfinished = None if out is None else expanded(Path(out, PROGRESS))
    if candidates:
        study = study_of_variants(
            reader,
            data,
            candidates,
            options,
            members=members,
            test=test,
            auxiliary=auxiliary,
            training_data=training_data,
        )
    else:
        if cache_dir is not None:
            tables.check_writable(cache_dir)
        kept_in = unfinished if cache_dir is None else expanded(cache_dir)
        study = study_of_designs(reader, data, designs, least, kept_in, options)
    entries = study.entries()
    source = next(iter(reader.record.sources.values())).name
    comparison = Comparison(
        label=options.label or f"{model or 'Variants'} on {source}",
        **vars(choose(entries, options.max_tpr)),
        baseline=study.baseline,
        fpr=options.fpr,
        max_tpr=options.max_tpr,
        defences=entries,
        descriptions={name: description(name) for text in designs for name in names_in(text)},
        counts=dict(reader.record.counts),
        inputs=dict(reader.record.sources),
        settings=_settings(designs.get(UNDEFENDED), least, options),
    )
    if out is not None:
        comparison.save(out)
        shutil.rmtree(expanded(Path(out, PROGRESS)), ignore_errors=True)
    return comparison


def _designs(plain: Design, defences: Names | None) -> dict[str, Design]:
    """Any that cannot be built is refused here, before the data is read."""
    plain.build()
    if defences is None:
        defences = usual_defences(plain.model)
    return {name: defended(plain, name) for name in [UNDEFENDED, *names_of(defences)]}


def _settings(plain: Design | None, min_interactions: int, options: Options) -> dict[str, Any]:
    used: dict[str, Any] = {}
    if plain is not None:
        used = {"model": plain.model, "min_interactions": int(min_interactions)}
        used |= {f"model.{name}": value for name, value in plain.all_settings.items()}
    return used | _given(
        seed=options.seed,
        sample=options.sample,
        top_n=options.asked_n,
        dimensions=options.dimensions,
        queries=options.queries,
        attacks=options.attack_names and ",".join(options.attack_names),
        missing=options.missing,
        recaudit=version("recaudit"),
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refuse(mode: str, **unused: Any) -> None:
    for name in _given(**unused):
        raise InputError(f"With {mode} there is no use for '{name}'. Leave one of them out.")
