"""From a public function's arguments to the engine's inputs, with their ids checked."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from recaudit import spark, tables
from recaudit.api.collected import with_collection
from recaudit.data import Codes, Flags, Recommendations, Source, Target, UserLists, Vocabulary
from recaudit.engine.access import Access, Record
from recaudit.errors import InputError
from recaudit.native import in_background
from recaudit.tables.matching import NamedIds, items_of, require_match

T = TypeVar("T")


class Reader:
    """Reads tables where they lie, in files and frames or on a cluster, and keeps the record."""

    def __init__(self, layout: tables.Layout, item_vectors: tables.Table | None = None) -> None:
        self.layout, self.record = layout, Record()
        # A large catalogue's vectors take as long as the other tables, so they are read meanwhile.
        self._vectors = None
        if item_vectors is not None:
            self._vectors = in_background(tables.read_item_vectors, item_vectors, layout)

    def read(
        self, role: str, reader: Callable[..., tuple[T, Source]], table: Any, **options: bool
    ) -> T:
        value, source = reader(table, self.layout, **options)
        self.record += Record(sources={role: source})
        return value

    def histories(self, table: tables.Table, role: str = "histories") -> UserLists:
        """Other such tables may lack a column that was named for the histories."""
        reader: Any = spark.read_histories if spark.is_frame(table) else tables.spool_histories
        lists: UserLists = self.read(role, reader, table, strict=role == "histories")
        return lists

    def match_users(self, role: str, listed: Vocabulary, histories: UserLists) -> None:
        own = NamedIds(self._name_of_histories, histories.users)
        require_match("user", NamedIds(self.record.name(role), listed), own)

    def match_items(self, role: str, table: UserLists, histories: UserLists) -> None:
        own = items_of(self._name_of_histories, histories)
        require_match("item", items_of(self.record.name(role), table), own)

    def labels(self, histories: UserLists, members: Any) -> tuple[Flags, Flags]:
        """For each user: whether they are a member, and whether the file says either way."""
        listed, users = self.read("members", tables.read_members, members), histories.users
        codes = self.find_users("members", listed.users, histories)
        known = codes >= 0
        is_member = np.zeros(len(users), np.bool_)
        labelled = np.full(len(users), listed.is_member is None)
        is_member[codes[known]] = True if listed.is_member is None else listed.is_member[known]
        labelled[codes[known]] = True
        return is_member, labelled

    def find_users(self, role: str, listed: Vocabulary, histories: UserLists) -> Codes:
        self.match_users(role, listed, histories)
        codes = histories.users.codes(listed.labels)
        absent = {f"users in the {role} file without a history, not audited": np.sum(codes < 0)}
        self.record += Record(absent)
        return codes

    def access(
        self,
        histories: UserLists,
        *,
        recommendations: tables.Table | None = None,
        target: Target | None = None,
        cold_start: Any = None,
        auxiliary: tables.Table | None = None,
        attributes: tables.Table | None = None,
        friends: tables.Table | None = None,
    ) -> Access:
        """Call it last, since it carries the record of all that has been read."""
        described = linked = export = accounts = others = vectors = None
        if attributes is not None:
            described = self.read("attributes", tables.read_attributes, attributes)
            self.match_users("attributes", Vocabulary.of(described["user_id"]), histories)
        if friends is not None:
            linked = self.read("friends", tables.read_friends, friends)
            self.match_users("friends", linked.users, histories)
        if recommendations is not None:
            export = self._export(recommendations, histories)
        if cold_start is not None:
            accounts = self.read("cold-start", tables.read_cold_start, cold_start)
        if auxiliary is not None:
            others = self.histories(auxiliary, "auxiliary")
            self.match_items("auxiliary", others, histories)
        if self._vectors is not None:
            vectors, source = self._vectors.result()
            self.record += Record(sources={"item-vectors": source})
            named = NamedIds(self.record.name("item-vectors"), vectors.items)
            require_match("item", named, items_of(self._name_of_histories, histories))
        return Access(
            export, target, accounts, others, vectors, described, linked, record=self.record
        )

    def _export(self, table: tables.Table, histories: UserLists) -> Recommendations:
        if spark.is_frame(table) != isinstance(histories, spark.SparkLists):
            raise InputError(
                "Only one of the histories and the recommendations is a Spark DataFrame. Read both "
                "with Spark, or neither."
            )
        reader = (
            spark.read_recommendations if spark.is_frame(table) else tables.spool_recommendations
        )
        lists: Any = self.read("recommendations", reader, table)
        self.match_users("recommendations", lists.users, histories)
        if not len(lists.items):
            name = self.record.name("recommendations")
            raise InputError(f"{name} recommends nothing to anybody. Export the lists again.")
        export, record = with_collection(Recommendations(lists, lists.failed), table)
        self.record += record
        return export

    @property
    def _name_of_histories(self) -> str:
        return self.record.name("histories" if "histories" in self.record.sources else "data")


def require_one_source(recommendations: Any, target: Any) -> None:
    if recommendations is None and target is None:
        raise InputError("There are no lists to attack. Give --recommendations or --target.")
