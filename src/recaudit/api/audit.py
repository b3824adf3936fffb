"""Every attack that the inputs allow, measured against the truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from recaudit import tables
from recaudit.api.labels import read_challenge
from recaudit.api.reading import Reader, require_one_source
from recaudit.engine import run
from recaudit.engine.options import (
    Missing,
    Names,
    Options,
    PathName,
    Plugins,
    Time,
)
from recaudit.report.model import FILES, Report
from recaudit.targets import TargetLike, as_target


def audit(
    *,
    histories: tables.Table,
    recommendations: tables.Table | None = None,
    cold_start: Any = None,
    target: TargetLike | None = None,
    members: Any = None,
    trained_until: Time | None = None,
    training_data: tables.Table | None = None,
    erased: Any = None,
    missing: Missing | None = None,
    auxiliary: tables.Table | None = None,
    item_vectors: tables.Table | None = None,
    attributes: tables.Table | None = None,
    friends: tables.Table | None = None,
    out: PathName | None = None,
    markdown: PathName | None = None,
    user_scores: PathName | None = None,
    label: str | None = None,
    fpr: float = Options.fpr,
    max_tpr: float = Options.max_tpr,
    prior: float = Options.prior,
    attacks: Names | None = None,
    shadow_model: str = Options.shadow_model,
    sample: int = Options.sample,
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
) -> Report:
    """Measure how well an outsider can tell who the recommender was trained on.

    Lists come from ``recommendations`` or, without them, from ``target``. Given both, the target
    is only probed. A table is a path, or a pandas, Polars, Arrow or Spark frame.

    ```python
    import recaudit

    parts = recaudit.split(purchases)
    best_sellers = parts.train["item_id"].value_counts(sort=True)["item_id"].head(20).to_list()
    report = recaudit.audit(
        histories=parts.histories,
        members=parts.members,
        auxiliary=parts.auxiliary,
        target=lambda user_id: best_sellers,
    )
    print(report.verdict, report.worst.tpr)
    ```

    Args:
        histories: What each user interacted with.
        recommendations: The list that each user got.
        cold_start: What empty accounts get, as a table or a list of items.
        target: A function, an adapter, or the path of a target file.
        members: Who was trained on, as a table or a list of ids.
        trained_until: In place of ``members``: users first seen later were not trained on.
        training_data: The rows that were really trained on, to check the labels against.
        erased: Users who were erased, to check whether they still look like members.
        missing: Whether a user without a row got the cold-start list, or nothing.
        auxiliary: Other users' interactions, which the attacker learns from.
        item_vectors: Item vectors of your own, in place of fitted ones.
        attributes: Users' attributes, for subgroups and side information.
        friends: Users' friends, for side information.
        out: The folder for report.json and report.html.
        markdown: A file for a short summary.
        user_scores: A CSV or Parquet file for each user's scores. It holds user ids.
        label: The system's name in the report.
        fpr: The share of non-members that an attack may flag wrongly.
        max_tpr: The largest share of members that may then be identified.
        prior: The share of members among the people whom an attacker tests.
        attacks: The only attacks to run. An audit that leaves some out cannot pass.
        shadow_model: The model that ``st-mia`` and ``dl-mia`` train.
        sample: The most users of each group to ask a target about.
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
        The report, with its verdict.
    """
    options = Options.of(locals())
    require_one_source(recommendations, target)
    outputs = Outputs(out, markdown, user_scores)
    inputs = histories, recommendations, cold_start, target, members, training_data, erased
    outputs.check([*inputs, auxiliary, item_vectors, attributes, friends, *options.plugins])
    live = None if target is None else as_target(target)
    reader = Reader(options.layout, item_vectors)
    users = reader.histories(histories)
    challenge = read_challenge(
        reader,
        users,
        members=members,
        trained_until=trained_until,
        erased=erased,
        training_data=training_data,
    )
    access = reader.access(
        users,
        recommendations=recommendations,
        target=live,
        cold_start=cold_start,
        auxiliary=auxiliary,
        attributes=attributes,
        friends=friends,
    )

    def written() -> Report:
        report, scores, _ = run.audit(challenge, access, options)
        outputs.write(report, scores)
        return report

    return written() if live is None else live.resuming(written, out)


@dataclass(frozen=True)
class Outputs:
    """Where an audit's files go. They are written all together, or not at all."""

    out: PathName | None
    markdown: PathName | None
    user_scores: PathName | None

    def check(self, inputs: Iterable[object], more: Iterable[str] = ()) -> None:
        """``more`` names further files in ``out``."""
        tables.check_table_path(self.user_scores)
        inside = [] if self.out is None else [Path(self.out, name) for name in (*FILES, *more)]
        tables.check_outputs([*inside, self.markdown, self.user_scores], inputs)

    def write(
        self, report: Report, scores: pl.DataFrame, more: Mapping[str, pl.DataFrame] | None = None
    ) -> None:
        files: dict[Path, tables.Content] = {}
        if self.out is not None:
            files |= report.files(self.out)
            files |= {Path(self.out, name): frame for name, frame in (more or {}).items()}
        if self.markdown is not None:
            files[Path(self.markdown)] = report.to_markdown().encode()
        if self.user_scores is not None:
            files[Path(self.user_scores)] = scores
        tables.write_files(files)
