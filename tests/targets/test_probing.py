import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from targets.helpers import random_histories

from recaudit.data import Answers, ItemLists, Outcome, Target
from recaudit.errors import RecauditError
from recaudit.targets import as_target
from recaudit.targets.probing import BudgetedProber, Probes
from recaudit.targets.route import Route, follows_history

HISTORIES = random_histories(40)


class Echo(Target):
    """Returns the history itself, and loses any that starts with the item ``lost``."""

    takes_history = True

    def __init__(self, lost=None):
        self.lost, self.ids = lost, []

    def answer(self, queries, n):
        self.ids += queries.user_ids.to_list()
        lists = queries.histories
        failed = lists.sums((lists.items == self.lost) & (lists.positions == 0)) > 0
        outcomes = np.where(failed, Outcome.FAILED, Outcome.ANSWERED)
        return Answers(lists.keep(~failed[lists.owners]), queries.items, outcomes)


def prober_of(target, budget=1000):
    route = Route(target, HISTORIES, n=10, seed=0)
    route.check = lambda count: None
    return BudgetedProber(Probes(route, HISTORIES.items), budget, "echo")


def rows(*histories):
    return ItemLists.from_rows([np.array(row, int) for row in histories], len(HISTORIES.items))


@given(st.lists(st.lists(st.lists(st.integers(0, 2), max_size=3, unique=True)), max_size=4))
def test_each_distinct_history_is_submitted_once_and_every_row_gets_its_answer(batches):
    target = Echo()
    prober = prober_of(target)
    for batch in batches:
        answers = prober.ask(np.zeros(len(batch), int), rows(*batch))
        assert [answers[row].tolist() for row in range(len(answers))] == batch
    distinct = {tuple(history) for batch in batches for history in batch}
    assert prober._probes.asked == len(set(target.ids)) == len(distinct)
    assert min(target.ids, default=40) >= 40


def test_the_budget_is_for_each_user_and_nothing_is_sent_beyond_it():
    target = Echo()
    prober = prober_of(target, budget=2)
    prober.ask(np.array([0, 0, 1]), rows([1], [2], [3]))
    prober.ask(np.array([1]), rows([4]))
    with pytest.raises(RecauditError, match="--queries"):
        prober.ask(np.array([2, 0]), rows([5], [6]))
    assert len(target.ids) == 4


def test_an_outage_marks_everyone_who_needed_that_answer_and_is_not_remembered():
    target = Echo(lost=5)
    prober = prober_of(target)
    prober.ask(np.array([0, 1, 2]), rows([5], [6], [5]))
    assert np.flatnonzero(prober._probes.failed).tolist() == [0, 2]
    target.lost = None
    assert prober.ask(np.array([3]), rows([5]))[0].tolist() == [5]


def test_answers_are_coded_by_the_histories_items():
    prober = prober_of(as_target(lambda history: ["elsewhere", str(history[0])]))
    assert prober.ask(np.array([0]), rows([17]))[0].tolist() == [17]


def opens(recommend, seed=0):
    return Route.find(as_target(recommend), HISTORIES, n=20, seed=seed) is not None


def draw(user_id, count, among=60):
    return np.random.default_rng(user_id).permutation(among)[:count].tolist()


@pytest.mark.parametrize(
    "recommend",
    [
        lambda user_id: [user_id],
        lambda user_id, history: [1, 2, 3],
        lambda user_id, history: history if user_id < 40 else None,
        lambda user_id, history: draw(user_id, 10, among=20),
        lambda user_id, history: [user_id % 2],
        lambda user_id, history: [int(draw(user_id, 1, among=12) == [0])],
    ],
    ids=["no history", "popular", "refuses", "random", "alternates", "rare variant"],
)
def test_a_target_that_ignores_the_history_is_not_probed(recommend):
    assert not any(opens(recommend, seed) for seed in range(20))


@pytest.mark.parametrize(
    "recommend",
    [
        lambda history: history,
        lambda history: sorted(range(20), key=lambda item: item not in history),
        lambda user_id, history: [*draw(user_id, 6), *history],
        lambda history: [1] if min(history) < 5 else [2],
    ],
    ids=["exact", "reorders", "half noise", "two segments"],
)
def test_a_target_that_follows_the_history_is(recommend):
    assert all(opens(recommend, seed) for seed in range(20))


@pytest.mark.parametrize(
    ("counted", "expected"),
    [(lambda history: 9, 1), (len, 3), (lambda history: len(set(history)), 3)],
    ids=["any history", "three entries", "three items"],
)
@pytest.mark.parametrize("otherwise", [None, range(60)], ids=["refusal", "fallback"])
def test_one_item_is_padded_just_enough_to_get_a_list_of_its_own(counted, expected, otherwise):
    submitted = []

    def recommend(history):
        submitted.append(history)
        if counted(history) >= 3:
            return draw(history[-1], 10)
        return otherwise and [item for item in otherwise if item not in history]

    route = Route(as_target(recommend), HISTORIES, n=10, seed=0)
    route.pad_short_histories(members=np.arange(20))
    answers = route.submit(rows([7]), HISTORIES.items)
    item = HISTORIES.items.ids()[7]
    assert (len(submitted[-1]), submitted[-1][-1]) == (expected, item)
    assert answers.items.ids(answers.lists[0]).to_list() == draw(item, 10)


def test_an_outage_does_not_narrow_the_scope_in_silence():
    class Down(Echo):
        def answer(self, queries, n):
            lists = ItemLists.empty(len(queries), len(queries.items))
            return Answers(lists, queries.items, np.full(len(queries), Outcome.FAILED))

    with pytest.raises(RecauditError, match="Too many requests failed"):
        Route.find(Down(), HISTORIES, n=5, seed=0)


def test_a_plain_target_is_recognised_even_if_a_regrouping_is_the_true_one():
    class Unlucky(np.random.Generator):
        def permuted(self, x, axis):
            return np.vstack([x[:1], super().permuted(x[1:], axis=axis)])

    route = Route(Echo(), HISTORIES, n=10, seed=0)
    assert follows_history(route._ask, HISTORIES.lists, Unlucky(np.random.PCG64(0)))
