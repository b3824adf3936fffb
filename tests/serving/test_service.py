import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from recaudit.data import Interactions, ItemLists, Queries, Vocabulary
from recaudit.errors import InputError
from recaudit.recommenders.icf import ItemCF
from recaudit.serving.policies import account_keys, distinct_draws, newcomer_policy
from recaudit.serving.service import Service

ITEMS = Vocabulary.of(pl.Series(list("abcdefgh")))
BASKETS = {"ann": "abc", "bob": "ab", "cy": "ad", "di": "aef", "ed": "ef", "flo": "g"}
POPULAR = "abefcdg"


def coded(baskets, items=ITEMS):
    rows = [items.codes(pl.Series(list(basket), dtype=pl.String)) for basket in baskets]
    return ItemLists.from_rows(rows, len(items))


def service(policy, attributes=None, seed=0, **options):
    members = Interactions(Vocabulary.of(pl.Series(list(BASKETS))), ITEMS, coded(BASKETS.values()))
    model = ItemCF()
    model.fit(members.lists)
    newcomers = newcomer_policy(policy, members, seed, attributes)
    return Service(model, members, newcomers, **options)


def ask(target, asked, n=3, items=ITEMS, **side):
    ids = pl.Series(list(asked), dtype=pl.String)
    answers = target.answer(Queries(ids, coded(asked.values(), items), items, **side), n)
    assert answers.lists.scores is None
    return ["".join(answers.items.ids(answers.lists[row])) for row in range(len(asked))]


def test_members_are_served_by_id_and_every_newcomer_gets_the_same_list():
    target = service("popular")
    assert ask(target, {"x": "ab", "bob": "e", "y": "", "ed": ""}) == ["abe", "cde", "abe", "a"]
    assert not target.takes_history


def test_a_member_whom_the_model_cannot_serve_gets_popular_items():
    assert ask(service("popular"), {"flo": "g"}) == ["abe"]


def test_the_papers_sequential_setting_keeps_seen_items_for_members_only():
    target = service("popular", members_keep_seen=True, newcomers_keep_seen=False)
    assert ask(target, {"bob": "ab", "x": "ab"}) == ["cab", "efc"]


def test_under_history_the_id_makes_no_difference_to_icf():
    target = service("history")
    assert ask(target, {"ann": "e", "x": "e", "bob": "", "y": "h"}) == ["fa", "fa", "abe", "abe"]
    assert target.takes_history


def test_a_forgotten_member_is_a_newcomer():
    target = service("popular", forgotten=Vocabulary.of(pl.Series(["bob"])))
    assert ask(target, {"bob": "ab", "ed": "ef"}) == ["abe", "a"]


def test_queries_may_use_another_catalogue():
    items = Vocabulary.of(pl.Series(["0", "e"]))
    assert ask(service("history"), {"x": "0e"}, items=items) == ["fa"]


def test_attributes_pick_their_segments_items_and_small_segments_are_ignored():
    towns = pl.DataFrame(
        {"user_id": ["di", "ed", "flo", "x", "y"], "town": ["up", "up", "down", "down", "down"]}
    )
    asked = pl.DataFrame({"town": ["up", "down", None]})
    lists = ask(service("attributes:2", towns), {"x": "", "y": "", "z": ""}, 4, attributes=asked)
    assert lists == ["efab", "abef", "abef"]


def test_friends_among_the_members_pick_the_items():
    friends = pl.Series([["di", "ed"], [], ["stranger", "flo"], None])
    lists = ask(service("friends"), dict.fromkeys("wxyz", ""), friends=friends)
    assert lists == ["efa", "abe", "gab", "abe"]


def test_randomised_lists_come_from_the_top_of_the_chart():
    lists = ask(service("randomised:0.5"), {f"x{i}": "" for i in range(100)}, 2)
    assert {len(set(items)) for items in lists} == {2}
    assert set("".join(lists)) == set(POPULAR[:4])


def test_mixed_lists_replace_a_share_of_places():
    lists = ask(service("mixed:0.5"), {f"x{i}": "" for i in range(100)}, 4)
    for items in lists:
        assert sum(a == b for a, b in zip(items, POPULAR[:4], strict=True)) == 2
        assert len(set(items) & set(POPULAR[4:])) == 2
    assert len(set(lists)) > 20


@pytest.mark.parametrize("policy", ["randomised", "mixed"])
def test_random_lists_depend_on_the_seed_and_the_id_alone(policy):
    asked = {f"{'x' * i}{i}": "a" for i in range(12)}
    together = ask(service(policy), asked)
    assert together == [ask(service(policy), {name: ""})[0] for name in asked]
    assert together != ask(service(policy, seed=1), asked)


@pytest.mark.parametrize("policy", ["popular", "randomised", "mixed", "friends", "history"])
def test_an_empty_batch_and_a_list_longer_than_the_catalogue(policy):
    assert ask(service(policy), {}) == []
    assert sorted(ask(service(policy), {"x": ""}, 100)[0]) == sorted(POPULAR)


@pytest.mark.parametrize(
    "policy",
    [
        "nice",
        "popular:1",
        "mixed:",
        "mixed:x",
        "mixed:2",
        "randomised:0",
        "mixed:nan",
        "attributes",
    ],
)
def test_a_bad_policy_is_explained(policy):
    with pytest.raises(InputError, match="newcomer policy"):
        service(policy)


@given(st.integers(0, 30), st.integers(0, 40))
def test_draws_are_distinct_and_in_range(pool, count):
    drawn = distinct_draws(account_keys(pl.Series([1, 22, 333]), 0), pool, count)
    for row in range(3):
        assert len(set(drawn[row]) & set(range(pool))) == len(drawn[row]) == min(pool, count)


def test_draws_are_uniform_over_similar_ids():
    keys = account_keys(pl.Series(np.arange(20_000)), 0)
    assert len(np.unique(keys)) == len(keys)
    first, second = distinct_draws(keys, 10, 2).items.reshape(-1, 2).T
    pairs = np.bincount(10 * first + second, minlength=100)[~np.eye(10, dtype=bool).ravel()]
    assert chisquare(pairs).pvalue > 0.001
