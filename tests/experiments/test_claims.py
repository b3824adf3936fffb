import polars as pl
import pytest

from recaudit.experiments.reproduce import paper
from recaudit.experiments.reproduce.outcome import judge

IS_SHADOW_FREE = pl.col("attack") == "shadow-free"


def the_papers_own():
    results = paper.published()
    timings = results.with_columns(seconds=pl.col("attack").replace_strict(paper.SECONDS))
    ablations = pl.DataFrame(
        {"varied": varied, "dataset": dataset, "target": model, "value": value, "accuracy": floor}
        for varied, (dataset, model, floor) in paper.ABLATIONS.items()
        for value in paper.ABLATION_VALUES
    )
    return {"results": results, "timings": timings, "ablations": ablations}


def test_the_papers_figures_uphold_its_claims():
    claims = judge(**the_papers_own())
    assert [claim.holds for claim in claims] == [True] * 4
    assert "0.851 against 0.609 for st-mia" in claims[0].evidence


@pytest.mark.parametrize(
    ("claim", "table", "column", "where", "value"),
    [
        (0, "results", "accuracy", pl.col("attack") == "dl-mia", 0.9),
        (1, "results", "fpr", IS_SHADOW_FREE, 0.1),
        (2, "timings", "seconds", IS_SHADOW_FREE, 60.0),
        (3, "ablations", "accuracy", pl.col("value") == 10, 0.9),
        (3, "ablations", "accuracy", pl.col("value") > 0, 0.5),
    ],
)
def test_each_claim_can_fail_alone(claim, table, column, where, value):
    tables = the_papers_own()
    changed = pl.when(where).then(value).otherwise(column).alias(column)
    tables[table] = tables[table].with_columns(changed)
    assert [found.holds for found in judge(**tables)] == [index != claim for index in range(4)]


def test_a_claim_about_both_baselines_needs_both():
    tables = the_papers_own()
    tables["results"] = tables["results"].filter(pl.col("attack") != "dl-mia")
    assert judge(**tables)[0].holds is None
