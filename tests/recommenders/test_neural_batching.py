import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import ItemLists
from recaudit.recommenders.batching import (
    PADDING,
    cut,
    latest,
    length_batches,
    shuffled_batches,
    unseen_items,
)

ROWS = st.lists(st.lists(st.integers(0, 99), max_size=15, unique=True), min_size=1, max_size=8)
SIZES = st.integers(1, 9)
RNGS = st.integers(0, 999).map(np.random.default_rng)


@given(ROWS, SIZES, RNGS)
def test_pieces_hold_every_entry_once_and_never_join_two_users(rows, size, rng):
    histories = ItemLists.from_rows(rows, 100)
    pieces = cut(histories, size, rng)
    assert pieces.items.tolist() == [item for row in rows for item in row]
    assert set(histories.offsets) <= set(pieces.offsets)
    assert set(pieces.lengths) <= set(range(1, size + 1))


@given(ROWS, SIZES)
def test_latest_items_are_padded_on_the_left(rows, width):
    expected = [([PADDING] * width + row)[-width:] for row in rows]
    assert latest(ItemLists.from_rows(rows, 100), width).tolist() == expected


@given(ROWS, SIZES, RNGS)
def test_batches_by_length_hold_every_row_once(rows, size, rng):
    batches = list(length_batches(ItemLists.from_rows(rows, 100), size, rng))
    assert sorted(b[r].tolist() for b in batches for r in range(len(b))) == sorted(rows)
    assert max(map(len, batches)) <= size


@given(st.integers(2, 99), st.integers(3, 20), RNGS)
def test_shuffled_batches_cover_everything_and_leave_nothing_alone(count, size, rng):
    batches = shuffled_batches(count, size, rng)
    assert sorted(np.concatenate(batches)) == list(range(count))
    assert all(2 <= len(batch) <= size for batch in batches)


@given(ROWS, RNGS)
def test_negatives_are_outside_the_history(rows, rng):
    histories = ItemLists.from_rows(rows, 100)
    negatives = unseen_items(histories, 3, rng)
    assert negatives.shape == (len(histories.items), 3)
    for owner, drawn in zip(histories.owners, negatives, strict=True):
        assert not set(drawn) & set(rows[owner])
