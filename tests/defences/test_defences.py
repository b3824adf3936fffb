import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import Interactions, ItemLists, Queries, Vocabulary
from recaudit.defences import Design, Guarantee
from recaudit.defences.naming import defended, description
from recaudit.errors import InputError
from recaudit.registry import DEFENCES
from recaudit.serving.guarantee import CATALOGUE, claim_for
from recaudit.serving.service import Service

ICF = Design("icf")
ITEMS = 9
histories = st.lists(
    st.lists(st.integers(0, ITEMS - 1), unique=True, min_size=1), min_size=1, max_size=15
)


def fitted(text, rows, design=ICF, n_items=ITEMS):
    model = defended(design, text).build()
    model.fit(ItemLists.from_rows(rows, n_items), seed=0)
    return model


def table(model):
    similar = model.similar
    dense = np.zeros((similar.n_items, similar.n_items))
    dense[similar.owners, similar.items] = similar.scores
    return dense


def members_of(rows):
    users, items = (Vocabulary.of(pl.Series(range(n))) for n in (len(rows), ITEMS))
    return Interactions(users, items, ItemLists.from_rows(rows, ITEMS))


def ask(system, members, user, history, n=ITEMS):
    queries = Queries(pl.Series([user]), ItemLists.from_rows([history], ITEMS), members.items)
    return system.answer(queries, n).lists[0].tolist()


def test_bounded_weights_in_a_worked_example():
    # The third user weighs a half, so items 0 and 1 have 2.5 users, and item 2 has 0.5.
    rows = [[0, 1], [0, 1], [0, 1, 2, 3]]
    assert table(fitted("support:2+bounded", rows))[0, :3] == pytest.approx([0, 1, 0])
    assert not table(fitted("support:3+bounded", rows)).any()
    assert table(fitted("support:3", rows))[0, 1] == pytest.approx(1)
    mainstream = table(fitted("support:2+bounded:2+mainstream", rows))
    assert mainstream[0, 1] == pytest.approx(2.5 / 2.5**0.5)


@given(histories, st.integers(1, 3))
def test_a_bound_that_binds_nobody_is_plain_icf(rows, support):
    plain = table(fitted(f"support:{support}", rows))
    assert table(fitted(f"support:{support}+bounded:{ITEMS}", rows)) == pytest.approx(plain)


@given(histories, st.lists(st.integers(0, ITEMS - 1), unique=True), st.integers(1, ITEMS))
def test_one_path_ignores_ids_and_fills_lists_with_unseen_items(rows, history, n):
    members = members_of(rows)
    system = defended(ICF, "support:2")(members, 0)
    own = ask(system, members, 0, history, n)
    assert own == ask(system, members, 999, history, n)
    unseen = {item for row in rows for item in row} - set(history)
    assert set(own) <= unseen
    assert len(own) == len(set(own)) == min(n, len(unseen))


def test_the_filler_follows_the_models_own_items():
    rows = [[0, 1], [0, 1], [2], [2], [2], [3]]
    members = members_of(rows)
    assert ask(defended(ICF, "one-path")(members, 0), members, 0, [0]) == [1, 2, 3]


def test_a_floor_keeps_rare_items_out_of_training_and_of_the_models_lists():
    rows = [[0, 1, 5], [0, 1], [1, 2], [0, 2], [6]]
    model = fitted("floor:2", rows)
    scores = model.score(ItemLists.from_rows([[0], [5], [0, 5]], ITEMS), None)
    assert np.flatnonzero(np.isfinite(scores[0])).tolist() == [1, 2]
    assert not np.isfinite(scores[1]).any()
    assert scores[2].tolist() == scores[0].tolist()
    assert not np.isfinite(fitted("floor:9", rows).score(ItemLists.empty(1, ITEMS), None)).any()


def test_settings_are_scaled_from_the_designs_own():
    pytest.importorskip("implicit")
    design = Design("als", {"factors": 40, "regularisation": 2, "iterations": 8})
    changed = defended(design, "narrow:0.5+regularised:3+early-stopping")
    assert changed.settings == {"factors": 20, "regularisation": 6, "iterations": 2}
    assert changed.newcomers is None


@pytest.mark.parametrize(
    ("text", "newcomers"),
    [
        ("none", "popular"),
        ("mixed:0.2", "mixed:0.2"),
        ("support", None),
        ("support+popular", "popular"),
    ],
)
def test_who_is_served_how(text, newcomers):
    assert defended(ICF, text).newcomers == newcomers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("magic", "no defence 'magic'"),
        ("support+", "no defence ''"),
        ("support:many", "support:USERS"),
        ("support:1:2", "support:USERS"),
        ("one-path:3", "as one-path."),
        ("support:2.5", "whole number"),
        ("support:nan", "cannot take nan"),
        ("support:inf", "cannot take inf"),
        ("bounded:0", "cannot take 0"),
        ("mixed:2", "at most 1"),
        ("private-icf:0", "cannot take 0"),
        ("narrow", "lacks"),
        ("floor+bounded", "Name it before"),
        ("bounded+private-icf", "own counting"),
        ("private-icf+support:5", "own counting"),
        ("private-icf+bounded", "plain ICF"),
    ],
)
def test_a_miswritten_defence_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        defended(ICF, text)


def test_a_defence_for_icf_refuses_another_model():
    with pytest.raises(InputError, match="suits icf"):
        defended(Design("als"), "support")


def test_every_defence_without_an_extra_describes_itself():
    assert all(description(name).endswith(".") for name in DEFENCES.built_in if name != "dp-sgd")


class Private:
    def __init__(self, from_system_entropy=True):
        self.guarantee = Guarantee(2, 1e-6, from_system_entropy, ("So is the weather.",))

    def score(self, histories, users):
        return np.tile(np.arange(ITEMS, dtype=np.float32), (len(histories), 1))


def test_epsilon_is_claimed_only_for_true_noise_on_one_path_that_the_audit_does_not_refute():
    claim = claim_for(Private(), one_path=True)
    assert claim.guarantee.leaves_out == (CATALOGUE, "So is the weather.")
    assert claim.checked(1.9) == claim.checked(None) == claim
    for withheld, word in [
        (claim_for(Private(), one_path=False), "serving is not"),
        (claim_for(Private(from_system_entropy=False), one_path=True), "seed"),
        (claim.checked(2.1), "at least 2.1"),
    ]:
        assert withheld.guarantee is None
        assert word in withheld.withheld


def test_a_wrapper_that_counts_members_items_voids_the_guarantee():
    members = members_of([[0, 1]] * 5)
    assert defended(ICF, "private-icf")(members, 0).claim.guarantee.epsilon == 3
    assert defended(ICF, "private-icf+floor:2")(members, 0).claim.guarantee is None


@given(histories)
def test_serving_a_private_model_takes_nothing_from_the_members(rows):
    ranker = Service(Private(), members_of(rows), one_path=True)
    lists = ranker.lists(ItemLists.from_rows([[], [7]], ITEMS), 3)
    assert [lists[0].tolist(), lists[1].tolist()] == [[8, 7, 6], [8, 6, 5]]
