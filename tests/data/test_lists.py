import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recaudit.data import ItemLists

rows_of_items = st.lists(st.lists(st.integers(0, 7), max_size=6), min_size=1, max_size=8)


def plain(lists):
    return [lists[row].tolist() for row in range(len(lists))]


@given(rows_of_items, st.data())
def test_row_operations_match_python_lists(rows, data):
    lists = ItemLists.from_rows([np.array(row, int) for row in rows], 8)
    picks = data.draw(st.lists(st.integers(-1, len(rows) - 1)))
    assert plain(lists.take(np.array(picks, int))) == [[*rows, []][pick] for pick in picks]
    assert plain(lists.head(2)) == [row[:2] for row in rows]
    assert plain(lists.distinct()) == [list(dict.fromkeys(row)) for row in rows]
    assert plain(lists.sorted_by(-lists.items)) == [sorted(row, reverse=True) for row in rows]
    assert lists.sums(lists.items).tolist() == [sum(row) for row in rows]
    backwards = lists.take(np.arange(len(rows))[::-1])
    pairs = zip(rows, rows[::-1], strict=True)
    places = [row.index(item) if item in row else -1 for row, other in pairs for item in other]
    assert lists.find(backwards).tolist() == places
