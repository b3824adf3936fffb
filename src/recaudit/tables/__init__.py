"""Files and frames in, ``data`` out. Each reader returns its value and a ``Source``."""

from recaudit.tables.histories import read_friends, read_histories, spool_histories
from recaudit.tables.item_vectors import LabelledVectors, read_item_vectors
from recaudit.tables.layout import Layout, Table
from recaudit.tables.recommendations import read_cold_start, spool_recommendations
from recaudit.tables.rows import Rows, open_rows
from recaudit.tables.times import parse_time
from recaudit.tables.users import Membership, read_attributes, read_members, read_user_ids
from recaudit.tables.writing import (
    Content,
    check_outputs,
    check_same_set,
    check_table_path,
    check_writable,
    write_files,
)

__all__ = [
    "Content",
    "LabelledVectors",
    "Layout",
    "Membership",
    "Rows",
    "Table",
    "check_outputs",
    "check_same_set",
    "check_table_path",
    "check_writable",
    "open_rows",
    "parse_time",
    "read_attributes",
    "read_cold_start",
    "read_friends",
    "read_histories",
    "read_item_vectors",
    "read_members",
    "read_user_ids",
    "spool_histories",
    "spool_recommendations",
    "write_files",
]
