"""Every attack that the inputs allow, measured against the truth."""

from __future__ import annotations

from typing import Any

from recaudit import tables, targets
from recaudit.api.examination import Examination
from recaudit.api.groups import assign_groups
from recaudit.api.ledger import Ledger
from recaudit.api.options import AuditOptions, PathName
from recaudit.api.reading import read_histories, start_reading_vectors
from recaudit.api.reporting import Outputs
from recaudit.api.served import require_one_source
from recaudit.api.side_data import SideData
from recaudit.api.training_data import confirms_labels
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
    training_data: tables.Table | None = None,
    out: PathName | None = None,
    markdown: PathName | None = None,
    user_scores: PathName | None = None,
    **options: Any,
) -> Report:
    """Measure how well an outsider can tell who the recommender was trained on.

    Lists come from ``recommendations`` or, without them, from ``target``; given both, the target
    is only probed. The labels are checked against any ``training_data``. ``out`` receives
    report.json and report.html, ``markdown`` a summary, and ``user_scores`` each user's scores.
    ``options`` are the fields of ``recaudit.api.options.AuditOptions``.
    """
    settings = AuditOptions.of(options)
    require_one_source(recommendations, target)
    outputs = Outputs(out, markdown, user_scores)
    outputs.check(
        [
            *(histories, recommendations, cold_start, target, members, auxiliary, item_vectors),
            *(attributes, friends, erased, training_data, *settings.plugins),
        ]
    )
    live = None if target is None else targets.as_target(target)

    def run() -> Report:
        ledger = Ledger(settings.layout)
        vectors = start_reading_vectors(item_vectors, ledger)
        users = read_histories("histories", histories, ledger)
        cohort = assign_groups(users, members, erased, settings, ledger)
        side = SideData.read(attributes, friends, users, ledger)
        confirmed = training_data is not None and confirms_labels(
            training_data, users, cohort, ledger
        )
        examination = Examination(users, cohort, side, live, settings, ledger, confirmed=confirmed)
        served = examination.lists(recommendations).with_cold_start(cold_start, users, ledger)
        report, scores = examination.run(served, auxiliary, vectors)
        outputs.write(report, scores)
        return report

    return targets.resumed(run, live, out)
