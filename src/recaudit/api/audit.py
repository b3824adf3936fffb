"""Every attack that the inputs allow, measured against the truth."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from recaudit import tables, targets
from recaudit.api.examination import Examination
from recaudit.api.groups import assign_groups
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions, PathName
from recaudit.api.reading import read_histories, start_reading_vectors
from recaudit.api.served import require_one_source
from recaudit.api.side_data import SideData
from recaudit.report.model import Report


def audit(
    *,
    histories: tables.Table,
    recommendations: tables.Table | None = None,
    cold_start: Any = None,
    target: targets.TargetLike | None = None,
    members: Any = None,
    auxiliary: tables.Table | None = None,
    item_vectors: tables.Table | None = None,
    attributes: tables.Table | None = None,
    friends: tables.Table | None = None,
    erased: Any = None,
    out: PathName | None = None,
    user_scores: PathName | None = None,
    **options: Any,
) -> Report:
    """Measure how well an outsider can tell who the recommender was trained on.

    Lists come from ``recommendations`` or, without them, from ``target``; given both, the target
    is only probed. ``out`` receives report.json and report.html, and ``user_scores`` each user's
    scores. ``options`` are the fields of ``recaudit.api.options.AuditOptions``.
    """
    settings = AuditOptions.of(options)
    require_one_source(recommendations, target)
    ledger = Ledger(settings.layout)
    if user_scores is not None:
        tables.check_table_path(user_scores)
    inputs = histories, recommendations, cold_start, members, auxiliary, item_vectors
    tables.check_inputs_kept([*inputs, attributes, friends, erased], [user_scores])
    with ExitStack() as outputs:
        live = None if target is None else targets.as_target(target)
        if live is not None and out is not None:
            outputs.enter_context(targets.resumable(live, out))
        folder = None if out is None else outputs.enter_context(tables.staged(out))

        vectors = start_reading_vectors(item_vectors, ledger)
        users = read_histories("histories", histories, ledger)
        cohort = assign_groups(users, members, erased, settings, ledger)
        side = SideData.read(attributes, friends, users, ledger)
        examination = Examination(users, cohort, side, live, settings, ledger)
        served = examination.lists(recommendations).with_cold_start(cold_start, users, ledger)
        report, scores = examination.run(served, auxiliary, vectors)

        if folder is not None:
            report.write_into(folder)
        if user_scores is not None:
            tables.write_table(scores, user_scores)
    return report
