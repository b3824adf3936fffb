"""The names that columns go by."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from recaudit.tables.layout import Layout, TableError, quoted


def plain(name: str) -> str:
    """A name without case, punctuation, or a type such as RecBole's ``:token``."""
    return re.sub(r":(token|float)$|[\W_]", "", name.strip().casefold())


@dataclass(frozen=True)
class Role:
    """What a column is for. ``looser`` spellings count only where none of ``spellings`` does."""

    usual: str
    spellings: str
    looser: str = ""
    option: str | None = None

    def __contains__(self, name: str) -> bool:
        return plain(name) in f"{self.spellings} {self.looser}".split()

    def find(self, columns: Collection[str], named: str | None = None) -> str | None:
        if named in columns:
            return named
        for spellings in (
            [plain(named)] if named else [],
            self.spellings.split(),
            self.looser.split(),
        ):
            found = [column for column in columns if plain(column) in spellings]
            if len(found) > 1:
                mend = f"choose one with {self.option}" if self.option else "keep only one of them"
                raise TableError(f"{listed(found)} could each be the {self.usual} column; {mend}")
            if found:
                return found[0]
        return None

    def require(self, columns: Collection[str], named: str | None = None) -> str:
        if (found := self.find(columns, named)) is None:
            mend = f"name it with {self.option}" if self.option else "rename or add it"
            raise TableError(f"no {self.usual} column among {listed(columns)}; {mend}")
        return found


USER = Role(
    "user_id",
    "userid userids customerid custid clientid visitorid reviewerid uid",
    "user users customer client visitor reviewer shopper shopperid memberid accountid account "
    "profileid subscriberid useridx userno customerno username",
    "--user-column",
)
ITEM = Role(
    "item_id",
    "itemid productid movieid articleid artistid trackid songid bookid videoid contentid iid",
    "item product movie article artist track song book video sku skuid asin isbn stockcode "
    "itemidx itemno productcode businessid gameid recommendeditem recommendeditemid",
    "--item-column",
)
ITEMS = Role(
    "list",
    "recommendations recommendeditems recommendeditemids recs recomms itemids items itemlist "
    "productids products movieids history",
    "recommendation recommended predictions prediction list topn topk",
    "--item-column",
)
TIME = Role(
    "timestamp",
    "timestamp",
    "time ts datetime date eventtime eventtimestamp eventdate createdat unixtime unixreviewtime "
    "transactiondt transactiondate invoicedate orderdate purchasedate tdat timestampms",
    "--time-column",
)
POSITION = Role("position", "position", "pos sequence seq")
RANK = Role("rank", "rank", "ranking position pos rnk")
SCORE = Role("score", "score scores", "prediction rating relevance predictedrating probability")
MEMBER = Role("is_member", "ismember", "member membership label intraining intrain istrain trained")
FRIEND = Role("friend_id", "friendid friendids", "friend friends")
FAILED = Role("request_failed", "requestfailed")
ID = Role("id", "id")

_KNOWN = {
    spelling
    for role in (USER, ITEM, ITEMS, TIME, POSITION, RANK, SCORE, MEMBER, FRIEND, ID)
    for spelling in f"{role.spellings} {role.looser}".split()
}
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_SLOT_NAMES = {"", "rec", "reco", "recommendation", "recommended", "top", "rank"}


def is_known(name: str, layout: Layout) -> bool:
    """Whether a cell reads as a column's name, which is how a header is told from data."""
    named = layout.user_column, layout.item_column, layout.time_column
    return plain(name) in _KNOWN or any(plain(name) == plain(given) for given in named if given)


def numbered_items(columns: Sequence[str]) -> list[str]:
    """The columns ``item_1``, ``item_2``, ... of a wide table, in numeric order."""
    families = _numbered(columns)
    stems = [stem for stem in families if stem in ITEM or stem in ITEMS]
    stems = stems or [stem for stem in families if stem in _SLOT_NAMES]
    if len(stems) > 1:
        firsts = listed([families[stem][0] for stem in stems])
        raise TableError(f"{firsts} could each begin the list; keep only one such set of columns")
    return families[stems[0]] if stems else []


def numbered_scores(columns: Sequence[str]) -> list[str]:
    return next((names for stem, names in _numbered(columns).items() if stem in SCORE), [])


def _numbered(columns: Sequence[str]) -> dict[str, list[str]]:
    matches = [(found, name) for name in columns if (found := _NUMBERED.fullmatch(plain(name)))]
    families: dict[str, list[str]] = {}
    for found, name in sorted(matches, key=lambda match: int(match[0][2])):
        families.setdefault(found[1] + found[3], []).append(name)
    return families


def require_named(columns: Collection[str], layout: Layout) -> None:
    """Refuse a name that this table lacks, so that a slip of the keyboard is not ignored."""
    names = layout.user_column, layout.item_column, layout.time_column
    for role, named in zip((USER, ITEM, TIME), names, strict=True):
        if named and plain(named) not in map(plain, columns):
            raise TableError(
                f"no column {quoted(named)} among {listed(columns)}; correct {role.option}"
            )


def listed(columns: Collection[str]) -> str:
    names = [quoted(column) for column in columns]
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
