import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from targets.helpers import ask, histories_of, id_rows, random_histories

from recaudit.data import Outcome
from recaudit.errors import InputError, RecauditError
from recaudit.targets import as_target, function

ONE = histories_of({7: [30, 10]})


@pytest.mark.parametrize(
    ("recommend", "expected", "takes_history"),
    [
        (lambda user_id: [user_id], [7], False),
        (lambda u: [u], [7], False),
        (lambda u, h: [u, *h], [7, 30, 10], True),
        (lambda a, b, c: [a, *b, c], [7, 30, 10, 5], True),
        (lambda n, history: [n, *history], [5, 30, 10], True),
        (lambda user, n: [user, n], [7, 5], False),
        (lambda user, k=99: [user, k], [7, 5], False),
        (lambda user, size=99: [user, size], [7, 99], False),
        (lambda user, seen=None: [user, *seen], [7, 30, 10], True),
        (lambda user, /, *, n: [user, n], [7, 5], False),
        (lambda *arguments: [arguments[0], arguments[2]], [7, 5], True),
        (lambda **query: [query["user_id"], *query["history"]], [7, 30, 10], True),
        (functools.partial(lambda model, user: [model, user], 1), [1, 7], False),
    ],
)
def test_a_function_receives_what_it_names(recommend, expected, takes_history):
    target = as_target(recommend)
    assert id_rows(ask(target, ONE)) == [expected]
    assert target.takes_history == takes_history


def test_ids_arrive_in_the_type_that_the_histories_had():
    target = as_target(lambda user_id, history: [repr(user_id), repr(history)])
    assert id_rows(ask(target, ONE)) == [["7", "[30, 10]"]]
    assert id_rows(ask(target, histories_of({"007": ["01"]}))) == [["'007'", "['01']"]]


@pytest.mark.parametrize(
    ("result", "scores"),
    [
        ([3, 1], None),
        ((3, 1), None),
        ([3, 1, 3], None),
        (["3", " 1"], None),
        ([3, "1"], None),
        (np.array([3, 1]), None),
        (np.array([3.0, 1.0]), None),
        (pl.Series([3, 1]), None),
        (pd.Series([3, 1], index=[8, 9]), None),
        (pd.Series([3.0, 1.0], name="item_id"), None),
        ((item for item in [3, 1]), None),
        ([(3, 0.5), (np.int32(1), np.float32(0.25))], [0.5, 0.25]),
        ({3: 0.5, 1: 0.25}, [0.5, 0.25]),
        ((np.array([3, 1]), np.array([0.5, 0.25])), [0.5, 0.25]),
        (pd.Series([0.5, 0.25], index=[3, 1]), [0.5, 0.25]),
        (pd.Series([3, 3, 1]).value_counts(), [2, 1]),
        (pl.DataFrame({"item_id": [3, 1], "score": [0.5, 0.25]}), [0.5, 0.25]),
    ],
)
def test_the_usual_shapes_of_a_list_are_read(result, scores):
    answers = ask(as_target(lambda user: result), ONE)
    assert answers.items.labels.gather(answers.lists[0]).to_list() == ["3", "1"]
    assert scores == (answers.lists.scores if scores is None else answers.lists.scores.tolist())


@pytest.mark.parametrize(
    "result", ["abc", 5, {1, 2}, [0.5], [None], [True], [{"id": 1}], [(1, "a")]]
)
def test_anything_else_is_an_error(result):
    with pytest.raises(InputError, match="Return item ids"):
        ask(as_target(lambda user: result), ONE)


def raising(error):
    def recommend(user):
        raise error

    return recommend


@pytest.mark.parametrize(
    "recommend",
    [
        lambda user: None,
        lambda user: [],
        lambda user: {}[user],
        lambda user: {}[f"user:{user}"],
        lambda user: np.zeros(3)[user],
        lambda user: pd.Series([1]).loc[user],
        lambda user: {}[user, "age"],
        lambda user: {}[f"u{user:03}"],
        lambda user: [][user],
        raising(KeyError("no such user")),
        raising(KeyError()),
    ],
)
def test_nothing_and_a_failed_look_up_of_the_user_are_refusals(recommend):
    assert ask(as_target(recommend), ONE).outcomes.tolist() == [Outcome.REFUSED]


@pytest.mark.parametrize(
    "recommend",
    [
        lambda user: {"popular": [1]}["populr"],
        lambda history: [{}[item] for item in history],
        lambda user: {"popular": [1]}["most popular"],
        lambda user: {"top_10": [1]}["top_17"],
        lambda user: pd.DataFrame({"item": [1]})[["item", "score"]],
        lambda user: {}.popitem(),
        lambda history: {}[7],
        raising(KeyError("MODEL_PATH")),
        raising(KeyError(30)),
        lambda user: 1 / 0,
        lambda user: user.lower(),
        raising(ValueError("secret")),
    ],
)
def test_a_bug_is_not_evidence(recommend):
    with pytest.raises(RecauditError, match="not a refusal") as caught:
        ask(as_target(recommend), ONE)
    assert caught.value.__cause__ is not None
    assert "secret" not in str(caught.value)


def test_an_index_error_is_a_bug_if_the_history_causes_it_and_a_refusal_if_the_id_does():
    histories = histories_of({1: [3, 4], 2: [], 3: [2], 4: [30]})
    one_based = as_target(lambda user, history: [int(np.arange(2)[user - 1])])
    assert ask(one_based, histories).lists.lengths.tolist() == [1, 1, 0, 0]
    last_item = as_target(lambda history: [history[-1]])
    assert ask(last_item, histories).lists.lengths.tolist() == [1, 0, 1, 1]
    for bug in lambda history: [history[1]], lambda user, history: [1, *np.arange(9)[history]]:
        with pytest.raises(RecauditError, match=r"IndexError \(test_function.py, line \d+\)"):
            ask(as_target(bug), histories)


def test_outages_are_retried_then_counted_and_at_last_stop_the_run(monkeypatch):
    monkeypatch.setattr(function, "_PAUSES", (0, 0, 0))
    calls = []

    def recommend(user):
        calls.append(user)
        if user == 2 or (user == 1 and calls.count(1) == 1):
            raise TimeoutError if user == 1 else ConnectionResetError
        return [user]

    outcomes = ask(as_target(recommend), random_histories(3)).outcomes
    assert outcomes.tolist() == [Outcome.ANSWERED, Outcome.ANSWERED, Outcome.FAILED]
    with pytest.raises(RecauditError, match="in a row"):
        ask(as_target(raising(TimeoutError())), random_histories(100))


def test_what_cannot_be_a_target_is_named():
    with pytest.raises(InputError, match="'model'"):
        as_target(lambda user_id, history, n, model: [])
    with pytest.raises(InputError, match="A dict is not a target"):
        as_target({})
