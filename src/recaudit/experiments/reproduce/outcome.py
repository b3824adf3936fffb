"""What a run found, as tables."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.claims import Claim, judge
from recaudit.experiments.reproduce.measuring import Measurements

_NAMES = dict.fromkeys(paper.CELL, pl.String)
_RATES = dict.fromkeys(paper.RATES, pl.Float64)


@dataclass(frozen=True, eq=False)
class Reproduction:
    results: pl.DataFrame
    """The paper's three attacks in the paper's setting, beside its figures."""
    timings: pl.DataFrame
    comparison: pl.DataFrame
    """Every attack, in both settings."""
    quality: pl.DataFrame
    ablations: pl.DataFrame
    claims: list[Claim]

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
