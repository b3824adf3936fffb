import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import Vocabulary, numbering

integers = st.one_of(st.integers(-3, 40), st.integers(2**40, 2**40 + 20))
labels = st.lists(st.sampled_from([*"abcdefgh", "007", "7", "a rather long label"]))


def text(values):
    return pl.Series(values, dtype=pl.String)


@given(st.lists(integers, min_size=1, max_size=60))
def test_numbers_and_their_text_get_the_same_codes(numbers):
    as_numbers, codes = Vocabulary.encode(pl.Series(numbers))
    as_text, text_codes = Vocabulary.encode(pl.Series([str(n) for n in numbers]))
    assert codes.tolist() == text_codes.tolist()
    assert as_numbers.ids(codes).to_list() == numbers
    assert as_text.ids(codes).to_list() == [str(n) for n in numbers]


@given(st.lists(st.integers(0, 10**17 - 1) | st.integers(0, 120)), st.lists(st.text()), st.text())
def test_ids_are_in_text_order(numbers, texts, prefix):
    assert Vocabulary.of(pl.Series(numbers, dtype=pl.Int64)).labels.to_list() == sorted(
        set(map(str, numbers))
    )
    labels = [prefix + middle + end for middle in ("", "12345678") for end in texts]
    found, codes = Vocabulary.encode(text([*labels, None]))
    assert found.labels.to_list() == sorted(set(labels))
    assert (found.ids(codes[:-1]).to_list(), codes[-1]) == (labels, -1)


def test_leading_zeros_make_another_id():
    assert Vocabulary.of(pl.Series(["007", "7"])).codes(pl.Series([7, 8])).tolist() == [1, -1]


@given(labels, labels)
def test_vocabularies_behave_as_sorted_sets(one, other):
    mine, theirs = sorted(set(one)), sorted(set(other))
    known, others = Vocabulary.of(text(one)), Vocabulary.of(text(other))
    for asked in other, theirs, [*other, None]:
        expected = [mine.index(label) if label in mine else -1 for label in asked]
        assert known.codes(text(asked)).tolist() == expected
    assert [flags.tolist() for flags in known.shared(others)] == [
        [label in theirs for label in mine],
        [label in mine for label in theirs],
    ]
    assert known.union(others).labels.to_list() == sorted({*one, *other})


@given(st.lists(st.lists(st.lists(st.none() | integers), min_size=1)), st.booleans())
def test_numbers_match_a_dictionary_across_batches_chunks_and_growth(batches, as_text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "_FIRST_CAPACITY", 1)
        numberer, seen = numbering.Numbering(), {}
    for chunks in batches:
        parts = [pl.Series(chunk, dtype=pl.Int64) for chunk in chunks]
        values = pl.concat([part.cast(pl.String) if as_text else part for part in parts])
        rows, before = values.to_list(), len(seen)
        numbers, firsts = numberer.number(values)
        assert numbers.tolist() == [seen.setdefault(value, len(seen)) for value in rows]
        assert firsts.tolist() == [rows.index(value) for value in list(seen)[before:]]


def test_looking_up_a_number_without_a_code_is_an_error():
    with pytest.raises(IndexError):
        numbering.look_up(np.arange(3), np.array([1, 3], np.int32))
