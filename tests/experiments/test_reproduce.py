import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from recaudit.attacks.shadow_free import ShadowFree
from recaudit.defences import Design
from recaudit.errors import InputError
from recaudit.experiments.datasets import load_datasets
from recaudit.experiments.reproduce import Lab, paper, reproduce
from recaudit.experiments.shop import synthetic_shop
from recaudit.experiments.simulate import simulate
from recaudit.registry import ATTACKS, RECOMMENDERS

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin.py"
TINY = {name: {"epochs": 1, "width": 8} for name in ("ncf", "bert4rec", "caser", "gru4rec")}
TINY["dl-mia"] = {"pretraining_epochs": 1, "epochs": 20}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Made-up shops under the names of the paper's data sets."""
    folder = tmp_path_factory.mktemp("reproduce")
    for seed, name in enumerate(paper.DATASETS):
        (folder / name).mkdir()
        synthetic_shop(420, 300, seed).write_parquet(folder / name / "interactions.parquet")
    return folder


@pytest.fixture(scope="module")
def whole(folder):
    return run(folder, folder)


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    for registry in (ATTACKS, RECOMMENDERS):
        monkeypatch.setattr(registry, "plugged_in", {})


@pytest.fixture
def trained(monkeypatch):
    """The name of each model that gets trained."""
    names, train = [], Design.fit

    def counted(design, *arguments, **options):
        names.append(design.model)
        return train(design, *arguments, **options)

    monkeypatch.setattr(Design, "fit", counted)
    return names


def run(data, work, **options):
    usual = {"data_dir": data, "dimensions": 16, "settings": TINY, "device": "cpu"}
    return reproduce(**{**usual, "out": work / "out", "cache_dir": work / "cache", **options})


def test_the_published_table_has_the_papers_means():
    table = paper.published()
    ours = table.filter(attack="shadow-free").select("accuracy", "fpr").mean().row(0)
    assert (len(table), ours) == (75, pytest.approx((0.851, 0.011), abs=5e-4))


def test_a_miniature_fills_every_cell(whole, folder):
    results, published = pl.read_csv(folder / "out" / "results.csv"), paper.published()
    assert results.columns[:9] == [*published.columns, "seed"]
    theirs = results.select(*paper.CELL, *(f"paper_{rate}" for rate in paper.RATES))
    assert len(results) == 75
    assert set(theirs.rows()) == set(published.rows())
    balanced = (1 + results["tpr"] - results["fpr"]) / 2
    assert results["accuracy"].to_numpy() == pytest.approx(balanced.to_numpy(), abs=0.02)
    timings = pl.read_csv(folder / "out" / "timings.csv")
    assert (timings["shadow_seconds"] > 0).sum() == 60
    assert len(list((folder / "out").glob("*.svg"))) == 15 + 2
    assert all(claim.holds is not None for claim in whole.claims)
    page = (folder / "out" / "report.html").read_text("utf-8")
    for words in ("75 of the 75 cells", "--vectors sgd", "This run sets epochs to 1"):
        assert words in page
    assert all(f"{claim.statement}: {claim.verdict}" in page for claim in whole.claims)


def test_only_the_papers_sequential_setting_shows_seen_items_to_members_alone(whole):
    auc = whole.comparison.filter(attack="seen-items", target="gru4rec", dataset="beauty")
    by_setting = dict(auc.select("setting", "auc").rows())
    # This attack expects members to get fewer seen items, so the paper's setting turns it round.
    assert by_setting["paper"] < 0.1
    assert by_setting["usual"] > 0.9


def test_a_cell_can_be_recomputed_from_the_lab(whole, folder, trained):
    data = load_datasets(["beauty"], data_dir=folder)
    lab = Lab(data, cache_dir=folder / "cache", dimensions=16, settings=TINY, device="cpu")
    cell, shadow = lab.cell("beauty", "caser"), lab.cell("beauty", "caser", "shadow")
    scores = ShadowFree(cell.knowledge).score(cell.evidence)
    row = whole.results.filter(dataset="beauty", target="caser", attack="shadow-free")
    assert row["accuracy"].item() == np.mean((scores > 0) == cell.is_member)
    assert row["auc"].item() == pytest.approx(roc_auc_score(cell.is_member, scores))
    assert not {*cell.cohort.histories.users.labels} & {*shadow.cohort.histories.users.labels}
    assert np.isfinite(lab.model("beauty", "caser").score(cell.evidence.histories, None)).any()
    assert trained == []


def test_a_cut_off_run_resumes_to_the_same_result(whole, folder, tmp_path, trained):
    shutil.copytree(folder / "cache", tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache" / "lists")
    for path in sorted((tmp_path / "cache").glob("*/*.npz"))[::2]:
        path.write_bytes(path.read_bytes()[:100])
    cells = {"datasets": "beauty", "models": "ncf,caser,gru4rec"}
    found = run(folder, tmp_path, **cells)
    expected = whole.results.filter(
        pl.col("target").is_in(cells["models"].split(",")), dataset="beauty"
    )
    assert found.results.equals(expected)
    assert trained


def test_the_cache_keeps_models_and_their_times(whole, folder, tmp_path, trained):
    options = {"datasets": "ta-feng", "models": "ncf", "attacks": "shadow-free", "out": tmp_path}
    before = whole.quality.filter(dataset="ta-feng", target="ncf")["training_seconds"].item()
    for change in ({"vectors": "sgd"}, {"top_n": 20}):
        assert run(folder, folder, **options, **change).quality["training_seconds"].item() == before
    assert trained == []
    run(folder, folder, **options, settings={"ncf": {"epochs": 2}})
    assert trained == ["ncf"]


@pytest.mark.parametrize("model", ["icf", "next-item"])
def test_simulate_in_the_papers_setting_gives_the_same_cell(model, tmp_path):
    shop = synthetic_shop(700, 600)
    lookalikes = shop.filter(pl.col("user_id") <= 200).with_columns(pl.col("user_id") + 1000)
    shop = pl.concat([shop, lookalikes])
    options = {"plugin": [EXAMPLE], "top_n": 20, "dimensions": 16, "seed": 3}
    options["attacks"] = ["shadow-free"]
    alone = simulate(shop, model=model, paper=True, **options).attacks["shadow-free"]
    cell = run(None, tmp_path, dataset={"shop": shop}, models=model, **options).results
    assert cell.select(*paper.RATES, "auc").row(0) == pytest.approx(
        (alone.accuracy, alone.tpr, alone.fpr, alone.auc.value)
    )


def test_seeds_add_spread(folder, tmp_path):
    found = run(folder, tmp_path, datasets="beauty", models="icf", attacks="shadow-free", seeds=2)
    assert found.results["seed"].to_list() == [0, 1]
    assert found.results["accuracy"].n_unique() == 2
    assert [claim.holds is None for claim in found.claims] == [True, False, True, True]
    assert "&nbsp;±" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_quick_trains_no_neural_shadow(folder, tmp_path, trained):
    found = run(folder, tmp_path, quick=True)
    assert sorted(name for name in trained if name != "icf") == ["gru4rec", "ncf"]
    assert set(found.results["attack"]) == set(paper.ATTACKS)


def test_the_example_plugin_runs_on_ones_own_data(folder, tmp_path, trained):
    plugin = Path(shutil.copy(EXAMPLE, tmp_path))
    synthetic_shop(600, 600).write_csv(tmp_path / "purchases.csv")
    own = [f"shop={tmp_path / 'purchases.csv'}"]
    options = {"dataset": own, "plugin": [plugin], "models": "icf,next-item", "top_n": 20}
    run(None, tmp_path, **options)
    rows = pl.read_csv(tmp_path / "out" / "comparison.csv").filter(attack="obscurity")
    assert set(rows.select("dataset", "target", "setting").rows()) == {
        ("shop", model, setting) for model in ("icf", "next-item") for setting in ("paper", "usual")
    }
    assert rows["auc"].min() > 0.9
    assert rows["tpr_at_1pct_fpr"].min() > 0.5
    run(None, tmp_path, **options)
    assert trained.count("next-item") == 1
    plugin.write_text(plugin.read_text().replace("positions > 0", "positions > 1"))
    run(None, tmp_path, **options)
    assert (trained.count("next-item"), trained.count("icf")) == (2, 2)


def test_a_named_baseline_gets_a_matching_shadow_and_unordered_data_is_noted(tmp_path):
    own = {"shop": synthetic_shop(1200, 600).drop("timestamp")}
    found = run(None, tmp_path, dataset=own, models="icf,caser", attacks="st-mia", top_n=20)
    assert found.results.select(paper.CELL).rows() == [("shop", "icf", "st-mia", "icf", "shop")]
    assert found.results["accuracy"].item() > 0.9
    assert "caser on shop: the model needs an order" in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "svd"}, "no model 'svd'"),
        ({"attacks": "guess"}, "no attack 'guess'"),
        ({"datasets": "netflix"}, "no data set 'netflix'"),
        ({"vectors": "pca"}, "--vectors"),
        ({"seeds": 0}, "--seeds"),
        ({"dataset": "file.csv"}, "NAME=FILE"),
        ({"dataset": "beauty=file.csv"}, "is taken"),
        ({"dataset": "../up=file.csv"}, "cannot name"),
        ({"settings": {"caser": {"depth": 2}}}, "depth"),
        ({"settings": {"dl-mia": {"depth": 2}}}, "depth"),
    ],
)
def test_bad_choices_stop_before_any_training(options, message, folder, tmp_path, trained):
    with pytest.raises(InputError, match=message):
        run(folder, tmp_path, **options)
    assert trained == []
    assert not list(tmp_path.glob("out/*"))
