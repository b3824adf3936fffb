"""Each adapter gives the lists that its library gives, in the environment that has it."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from targets.helpers import ask, histories_of, id_rows, random_histories

from recaudit import targets
from recaudit.data import Outcome
from recaudit.errors import InputError

TRAIN = random_histories(80, items=40).history_frame().drop("position").to_pandas() + 100
OWN = TRAIN.item_id[TRAIN.user_id == 105].tolist()
# A member with another's history, and a stranger with the member's and an unknown item.
ASKED = histories_of({105: [101, 102], 999: [*OWN, 777]})
ASKED_AS_TEXT = histories_of({"105": ["101", "102"], "x": [*map(str, OWN), "777"]})


def fitted_implicit(name):
    implicit = pytest.importorskip("implicit")
    # Rows and columns in descending order of id, which is no vocabulary's order.
    matrix = csr_matrix((np.ones(len(TRAIN)), (179 - TRAIN.user_id, 139 - TRAIN.item_id)))
    model = {
        "als": lambda: implicit.als.AlternatingLeastSquares(factors=8, random_state=0),
        "bpr": lambda: implicit.bpr.BayesianPersonalizedRanking(factors=8, random_state=0),
        "cosine": lambda: implicit.nearest_neighbours.CosineRecommender(K=3),
    }[name]()
    model.fit(matrix, show_progress=False)
    return model, matrix, {"users": range(179, 99, -1), "items": range(139, 99, -1)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["als", "bpr", "cosine"])
def test_implicit(name):
    model, matrix, ids = fitted_implicit(name)
    target = targets.ImplicitTarget(model, matrix, **ids)
    columns, scores = model.recommend(74, matrix[74], N=5)
    for asked in ASKED, ASKED_AS_TEXT:
        answers = ask(target, asked)
        assert id_rows(answers) == [(139 - columns).tolist(), []]
        assert answers.lists.scores == pytest.approx(scores, rel=1e-4)
        assert answers.outcomes.tolist() == [Outcome.ANSWERED, Outcome.REFUSED]
    if name != "cosine":  # That one keeps seen items, with a score of 0.
        assert set(id_rows(ask(target, ASKED, n=100))[0]) == set(TRAIN.item_id) - set(OWN)
    with pytest.raises(InputError, match="one id for each row"):
        targets.ImplicitTarget(model, matrix, users=[1, 2])

    if name == "bpr":
        with pytest.raises(InputError, match="cannot serve a submitted history"):
            targets.ImplicitTarget(model, matrix, **ids, from_history=True)
    else:
        folding = targets.ImplicitTarget(model, matrix, **ids, from_history=True)
        columns, _ = model.recommend(74, matrix[74], N=5, recalculate_user=True)
        assert id_rows(ask(folding, ASKED))[1] == (139 - columns).tolist()
        assert (target.takes_history, folding.takes_history) == (False, True)


def check_lenskit():
    import lenskit
    from lenskit.als import ImplicitMFScorer
    from lenskit.data import from_interactions_df
    from lenskit.knn import ItemKNNScorer

    for scorer in ItemKNNScorer(feedback="implicit"), ImplicitMFScorer(embedding_size=8):
        for kind in int, str:
            pipeline = lenskit.topn_pipeline(scorer.__class__(scorer.config))
            pipeline.train(from_interactions_df(TRAIN.astype(kind)))
            own = lenskit.recommend(pipeline, kind(105), 5).ids().tolist()
            assert len(own) == 5
            for asked in ASKED, ASKED_AS_TEXT:
                assert id_rows(ask(targets.LensKitTarget(pipeline), asked)) == [own, []]
                member, stranger = id_rows(
                    ask(targets.LensKitTarget(pipeline, from_history=True), asked)
                )
                assert member != own
                assert len(set(stranger) & set(own)) >= (
                    5 if isinstance(scorer, ItemKNNScorer) else 3
                )


def check_rectools():
    from rectools.dataset import Dataset
    from rectools.models import PopularModel, PureSVDModel

    for kind in int, str:
        dataset = Dataset.construct(TRAIN.astype(kind).assign(weight=1, datetime=pd.Timestamp(0)))
        model = PureSVDModel(factors=8).fit(dataset)
        own = model.recommend([kind(105)], dataset, 5, True).item_id.tolist()
        target = targets.RecToolsTarget(model, dataset)
        for asked in ASKED, ASKED_AS_TEXT:
            assert id_rows(ask(target, asked)) == [own, []]
        assert id_rows(ask(target, histories_of({999: [1]}))) == [[]]
        popular = PopularModel().fit(dataset)
        cold = popular.recommend([kind(999)], dataset, 5, True).item_id.tolist()
        assert id_rows(ask(targets.RecToolsTarget(popular, dataset), ASKED))[1] == cold


def check_cornac():
    import cornac

    dataset = cornac.data.Dataset.from_uir(TRAIN.astype(str).assign(rating=1).to_numpy())
    model = cornac.models.BPR(k=8, seed=0).fit(dataset)
    for asked in ASKED, ASKED_AS_TEXT:
        assert id_rows(ask(targets.CornacTarget(model), asked)) == [model.recommend("105", 5), []]
    unseen = id_rows(ask(targets.CornacTarget(model, dataset), ASKED, n=100))[0]
    assert set(unseen) == set(map(str, set(TRAIN.item_id) - set(OWN)))


@pytest.mark.parametrize("library", ["lenskit", "rectools", "cornac"])
def test_a_library_in_its_own_environment(library, python_with, run, request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))
    run(python_with(library), __file__, f"check_{library}")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
