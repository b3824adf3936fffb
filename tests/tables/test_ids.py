from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from recaudit.errors import InputError
from recaudit.tables import buckets, opening, read_histories, read_user_ids


@pytest.mark.parametrize(
    ("cells", "labels", "numeric"),
    [
        (["10", " 9 ", "9"], ["10", "9"], True),
        (["007", "7"], ["007", "7"], False),
        (["17850.0", "17850", "3.00"], ["17850", "3"], True),
        (["1.0", "1.5"], ["1.0", "1.5"], False),
        (["NA", "null", "None", "nan", "1"], ["1", "NA", "None", "nan", "null"], False),
        (["9007199254740993", "9007199254740992"], ["9007199254740992", "9007199254740993"], True),
        (["123456789012345678901234567890"], ["123456789012345678901234567890"], False),
        (["1e+05", "1.234500000000000000e+04", "5"], ["100000", "12345", "5"], True),
        (["12e34", "1e5"], ["12e34", "1e5"], False),
        (["1", "2", "Total"], ["1", "2"], True),
        (["ann", "Total"], ["Total", "ann"], False),
    ],
)
def test_ids_in_text(cells, labels, numeric, file):
    users = read_user_ids(file("\n".join(["user_id", *cells])))[0]
    assert (users.labels.to_list(), users.numeric) == (labels, numeric)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("4.7102E+12", "lost digits"), ("1.23457e+06", "lost digits"), ("1.000", "thousands")],
)
def test_mangled_ids_are_refused(cell, cause, file, refusal):
    assert cause in refusal(read_user_ids, file(f"user_id\n5\n{cell}\n"))


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pl.Series([17850.0, float("nan"), None]), [17850]),
        (pl.Series([-3, 2**62]), [-3, 2**62]),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), [str(2**64 - 1)]),
        (pl.Series([Decimal("12.00")]), [12]),
        (pl.Series(["12"]), ["12"]),
        (np.array([3, 1]), [1, 3]),
        ({np.int64(3), "a"}, ["3", "a"]),
        (pl.Series([3, 1]).to_pandas(), [1, 3]),
        (pl.Series([3, 1]).to_arrow(), [1, 3]),
    ],
)
def test_typed_ids(ids, expected):
    assert read_user_ids(ids)[0].ids().to_list() == expected


@pytest.mark.parametrize(
    "ids", [pl.Series([2.0**53]), pl.Series([2.0**24], dtype=pl.Float32), [1.5], [True]]
)
def test_values_that_cannot_be_ids(ids):
    with pytest.raises(InputError, match=r"lost digits|not an id|not ids"):
        read_user_ids(ids)


@pytest.mark.parametrize("prefix", ["", "a-rather-long-prefix-"])
def test_many_ids_across_batches(prefix, monkeypatch, labelled):
    monkeypatch.setattr(opening, "BATCH_ROWS", 7000)
    monkeypatch.setattr(buckets, "_ENTRIES", (5000, 5000))
    pairs = np.random.default_rng(0).integers(0, 20_000, (40_000, 2))
    pairs = np.concatenate([pairs, pairs[:50]])
    frame = pl.DataFrame(pairs, ["user_id", "item_id"])
    if prefix:
        frame = frame.select((prefix + pl.all().cast(pl.String)).name.keep())
    expected = {}
    for user, item in pairs:
        expected.setdefault(f"{prefix}{user}", set()).add(f"{prefix}{item}")
    assert labelled(read_histories(frame)[0]) == {u: sorted(i) for u, i in expected.items()}
