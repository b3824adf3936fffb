"""What a run found: its tables, and whether the paper's claims hold by rules fixed beforehand."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.measuring import Measurements

LOW_FPR = 0.05
CHEAPER_BY = 10
STABLE_WITHIN = 0.05

_SYSTEM = ["dataset", "target"]
_IS_SHADOW_FREE = pl.col("attack") == paper.SHADOW_FREE
_NAMES = dict.fromkeys(paper.CELL, pl.String)
_RATES = dict.fromkeys(paper.RATES, pl.Float64)


@dataclass(frozen=True)
class PaperClaim:
    statement: str
    rule: str
    holds: bool | None
    """None if the run lacks the cells to judge it."""
    evidence: str

    @property
    def verdict(self) -> str:
        return {True: "holds", False: "does not hold", None: "not tested"}[self.holds]


def judge(
    results: pl.DataFrame, timings: pl.DataFrame, ablations: pl.DataFrame
) -> list[PaperClaim]:
    """Only the paper's own cells count."""
    cells = paper.published().select(paper.CELL)
    results, timings = (
        table.join(cells, paper.CELL, "semi", nulls_equal=True) for table in (results, timings)
    )
    return [_better(results), _low_fpr(results), _cheaper(timings), _stable(ablations)]


def _all(outcomes: list[bool], needed: int) -> bool | None:
    """One failure refutes a claim, but it takes every part to uphold it."""
    return False if not all(outcomes) else True if len(outcomes) == needed else None


def _paired(table: pl.DataFrame, column: str) -> dict[str, pl.DataFrame]:
    """Each baseline's cells as ``theirs``, and the shadow-free attack on each as ``ours``."""
    means = table.group_by(paper.CELL, maintain_order=True).agg(theirs=pl.mean(column))
    ours = means.filter(_IS_SHADOW_FREE).select(*_SYSTEM, ours="theirs")
    pairs = {name: means.filter(attack=name).join(ours, _SYSTEM) for name in paper.BASELINES}
    return {name: cells for name, cells in pairs.items() if len(cells)}


def _means(cells: pl.DataFrame) -> tuple[float, ...]:
    return cells.select("ours", "theirs").mean().row(0)


def _better(results: pl.DataFrame) -> PaperClaim:
    outcomes, evidence = [], []
    for name, cells in _paired(results, "accuracy").items():
        ours, theirs = _means(cells)
        outcomes.append(ours > theirs)
        ahead = (cells["ours"] > cells["theirs"]).sum()
        evidence.append(
            f"{ours:.3f} against {theirs:.3f} for {name}, ahead in {ahead} of {len(cells)} cells."
        )
    return PaperClaim(
        "The shadow-free attack is more accurate than both baselines",
        "Its mean accuracy exceeds each baseline's on the same targets.",
        _all(outcomes, len(paper.BASELINES)),
        " ".join(evidence),
    )


def _low_fpr(results: pl.DataFrame) -> PaperClaim:
    cells = results.filter(_IS_SHADOW_FREE).group_by(_SYSTEM).agg(pl.mean("fpr"))
    rates = cells["fpr"].sort().to_numpy()
    holds, evidence = None, ""
    if len(rates):
        holds = bool(rates.mean() <= LOW_FPR)
        evidence = f"Mean {rates.mean():.3f} and highest {rates[-1]:.3f}, over {len(rates)} cells."
    rule = f"Its mean FPR is at most {LOW_FPR}."
    return PaperClaim("It rarely flags a non-member", rule, holds, evidence)


def _cheaper(timings: pl.DataFrame) -> PaperClaim:
    outcomes, evidence = [], []
    for name, cells in _paired(timings, "seconds").items():
        ours, theirs = _means(cells)
        outcomes.append(theirs >= CHEAPER_BY * ours)
        evidence.append(f"{ours:.2f} s against {theirs:.2f} s for {name}.")
    return PaperClaim(
        "It is far cheaper than both baselines",
        f"Each baseline takes at least {CHEAPER_BY} times as long, on average, counting item "
        "vectors and shadow models.",
        _all(outcomes, len(paper.BASELINES)),
        " ".join(evidence),
    )


def _stable(ablations: pl.DataFrame) -> PaperClaim:
    outcomes, evidence = [], []
    for varied, (dataset, model, floor) in paper.ABLATIONS.items():
        rows = ablations.filter(varied=varied, dataset=dataset, target=model)
        accuracy = rows.group_by("value").agg(pl.mean("accuracy"))["accuracy"].to_numpy()
        if len(accuracy) == len(paper.ABLATION_VALUES):
            outcomes.append(max(accuracy.max(), floor) - accuracy.min() <= STABLE_WITHIN)
            evidence.append(
                f"From {accuracy.min():.3f} to {accuracy.max():.3f} as {paper.VARIED[varied]} "
                f"varies ({model} on {dataset}; the paper stays above {floor})."
            )
    return PaperClaim(
        "It is stable in list length and in dimensions",
        f"In both of the paper's ablations, from 10 to 100, accuracy falls at most {STABLE_WITHIN} "
        "below its own best and below the paper's floor.",
        _all(outcomes, len(paper.ABLATIONS)),
        " ".join(evidence),
    )


@dataclass(frozen=True, eq=False)
class Reproduction:
    """A run's ``claims``, and Polars frames such as ``timings``, ``quality`` and ``ablations``."""

    results: pl.DataFrame
    """The paper's three attacks in the paper's setting, beside its figures."""
    timings: pl.DataFrame
    comparison: pl.DataFrame
    """Every attack, in every setting."""
    quality: pl.DataFrame
    ablations: pl.DataFrame
    claims: list[PaperClaim]

    @classmethod
    def of(cls, measured: Measurements) -> Reproduction:
        def table(name: str, **types: type[pl.DataType]) -> pl.DataFrame:
            if not measured.rows[name]:
                return pl.DataFrame(schema=_NAMES | types | {"seed": pl.Int64})
            return pl.DataFrame(measured.rows[name], infer_schema_length=None).with_columns(
                pl.col("^shadow_(model|dataset)$").cast(pl.String),
                *(pl.col(column).cast(kind) for column, kind in types.items()),
            )

        comparison = table("comparison", **_RATES)
        published = paper.published().rename({rate: f"paper_{rate}" for rate in paper.RATES})
        results = (
            comparison.filter(pl.col("attack").is_in(paper.ATTACKS), setting="paper")
            .select(*paper.CELL, *paper.RATES, "seed", "auc", "tpr_at_1pct_fpr")
            .join(published, paper.CELL, "left", nulls_equal=True, maintain_order="left")
        )
        timings = table("timings", seconds=pl.Float64).with_columns(
            paper_mean_seconds=pl.col("attack").replace_strict(paper.SECONDS, default=None)
        )
        ablations = table("ablations", varied=pl.String, value=pl.Int64, **_RATES)
        claims = judge(results, timings, ablations)
        return cls(results, timings, comparison, table("quality"), ablations, claims)

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: part for name, part in vars(self).items() if isinstance(part, pl.DataFrame)}

    def means(self) -> pl.DataFrame:
        """For each attack, our mean and the paper's over those of its cells that were run."""
        return (
            self.results.drop_nulls("paper_accuracy")
            .group_by("attack", maintain_order=True)
            .agg(
                pl.struct(paper.CELL).n_unique().alias("cells"),
                pl.col(*paper.RATES, *(f"paper_{rate}" for rate in paper.RATES)).mean(),
            )
        )

    def summary_lines(self) -> list[str]:
        return [
            *(
                "{attack}, {cells} cells: accuracy {accuracy:.3f} (paper {paper_accuracy:.3f}), "
                "FPR {fpr:.3f} (paper {paper_fpr:.3f})".format(**row)
                for row in self.means().iter_rows(named=True)
            ),
            *(f"{claim.statement}: {claim.verdict}." for claim in self.claims),
        ]
