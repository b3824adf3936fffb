"""Leak against quality for each defence, and which to use."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from recaudit import tables
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions, PathName, names_of, require_whole
from recaudit.defences import Design
from recaudit.defences.naming import UNDEFENDED, defended, description, names_in
from recaudit.errors import InputError
from recaudit.experiments.defend.built_in import contest_of_designs
from recaudit.experiments.defend.candidates import usual_defences
from recaudit.experiments.defend.choosing import choose
from recaudit.experiments.defend.own import contest_of_variants
from recaudit.experiments.defend.results import FILES, Comparison

PROGRESS = ".recaudit-progress"
_SAMPLE = 4_000
_MOST_CANDIDATES = 60


def defend(
    data: tables.Table,
    *,
    model: str | None = None,
    out: PathName | None = None,
    defences: str | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    min_interactions: int | None = None,
    cache_dir: PathName | None = None,
    candidates: Mapping[str, Any] | None = None,
    members: Any = None,
    test: tables.Table | None = None,
    auxiliary: tables.Table | None = None,
    training_data: tables.Table | None = None,
    **audit_options: Any,
) -> Comparison:
    """Audit and rate each candidate, and recommend the best one that passes twice.

    With ``model``, each of ``defences`` is trained on ``data``, with the model's ``settings``.
    Finished candidates are kept in ``cache_dir`` or, until the run ends, in ``out``.

    With ``candidates``, each a target or a folder of exported lists, ``data`` holds the histories
    and ``test`` the items that were held out from them.
    """
    options = AuditOptions.of({"sample": _SAMPLE} | _given(**audit_options))
    ledger = Ledger(options.layout)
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
    unfinished = None if out is None else Path(out, PROGRESS).expanduser()
    if candidates and test is not None:
        side = {
            "members": members,
            "test": test,
            "auxiliary": auxiliary,
            "training_data": training_data,
        }
        contest = contest_of_variants(data, candidates, **side, options=options, ledger=ledger)
    else:
        if cache_dir is not None:
            tables.check_writable(cache_dir)
        kept_in = unfinished if cache_dir is None else Path(cache_dir).expanduser()
        contest = contest_of_designs(data, designs, least, kept_in, options, ledger)
    entries = contest.entries()
    source = next(iter(ledger.sources.values())).name
    comparison = Comparison(
        label=options.label or f"{model or 'Variants'} on {source}",
        **vars(choose(entries, options.max_tpr)),
        baseline=contest.baseline,
        fpr=options.fpr,
        max_tpr=options.max_tpr,
        defences=entries,
        descriptions={name: description(name) for text in designs for name in names_in(text)},
        counts=ledger.counts,
        inputs=ledger.sources,
        settings=_settings(designs.get(UNDEFENDED), least, options),
    )
    if out is not None:
        comparison.save(out)
        shutil.rmtree(Path(out, PROGRESS).expanduser(), ignore_errors=True)
    return comparison


def _designs(plain: Design, defences: str | Sequence[str] | None) -> dict[str, Design]:
    """Any that cannot be built is refused here, before the data is read."""
    plain.build()
    if defences is None:
        defences = usual_defences(plain.model)
    return {name: defended(plain, name) for name in [UNDEFENDED, *names_of(defences)]}


def _settings(plain: Design | None, min_interactions: int, options: AuditOptions) -> dict[str, Any]:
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
