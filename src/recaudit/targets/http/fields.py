"""All that a response holds beside its list, as digests and numbers that can be compared.

No text is kept, and neither the user's id nor a key is left in what is digested: ids often follow
the groups, so an echo of one would look like a leak.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote
from zlib import crc32

from pydantic_core import to_json

from recaudit.data.queries import ECHO_TEXT
from recaudit.targets.rows import Field, Fields, Id

STATUS = "the HTTP status"
DATE = "the header date"
"""It counts whole seconds, so a run that is resumed at once shares it with some old replies."""

_MOST_KEYS = 50
_MOST_WORDS = 64
_DEEPEST = 12
_UNMISTAKABLE_DIGITS = 6
_NAME = re.compile(r"[^\W\d](\d?[^\W\d]|[ .-]){0,39}\d{0,2}")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,9}(\.\d+)?(?!\d)")


class Describer:
    """Reads the responses to one query."""

    def __init__(self, user_id: Id, n: int, secrets: Sequence[str]) -> None:
        self._id, self._n, self._secrets = str(user_id), n, secrets

    def head(self, status: int, headers: Iterable[tuple[str, str]]) -> Fields:
        found = defaultdict(list)
        for name, value in headers:
            found[self._name(name.lower())].append(value)
        # The body is read whole, and its length would only add that of an echoed id.
        found.pop("content-length", None)
        return {
            STATUS: self._field([status]),
            "the set of headers": self._field([" ".join(found)]),
            **{f"the header {name}": self._field(values) for name, values in found.items()},
        }

    def body(self, raw: bytes, document: Any, listed: Sequence[Any] = ()) -> Fields:
        """``document`` is None unless the body is JSON. ``listed`` holds its items and scores."""
        if document is None:
            return {"the body": self._field([raw.decode(errors="replace")])}
        values: dict[str, list[Any]] = defaultdict(list)
        layout: list[str] = []
        self._walk([document], "", values, layout, 0)
        fields = {}
        for path, found in values.items():
            if beyond := found[self._n :] if found in listed else found:
                fields[f"the field {path or '@'}"] = self._field(beyond)
        spacing = b" \n\t\r"
        padding = len(raw) - len(raw.translate(None, spacing))
        compact = to_json(document, inf_nan_mode="strings")
        is_spaced = padding > len(compact) - len(compact.translate(None, spacing))
        layout += ["spaced"] * is_spaced + ["lines"] * (b"\n" in raw)
        return fields | {"the layout of the body": self._field([" ".join(layout)])}

    def _walk(
        self,
        nodes: list[Any],
        path: str,
        values: dict[str, list[Any]],
        layout: list[str],
        depth: int,
    ) -> None:
        """``nodes`` are all that stand at one path, as the elements of an array do."""
        kinds = set(map(type, nodes))
        layout += sorted(kind.__name__ for kind in kinds)
        if not kinds & {list, dict}:
            values[path] += nodes
            return
        children: dict[str, list[Any]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, list):
                values[f"length({path or '@'})"].append(len(node))
                children[f"{path}[]"] += node
            elif not isinstance(node, dict):
                values[path].append(node)
            else:
                for key, child in node.items():
                    name = self._name(key) if len(node) <= _MOST_KEYS else "*"
                    children[f"{path}.{name}" if path else name].append(child)
                    if name == "*":
                        values[f"keys({path or '@'})"].append(key)
        for child_path, child_nodes in children.items() if depth < _DEEPEST else ():
            layout.append(child_path)
            self._walk(child_nodes, child_path, values, layout, depth + 1)

    def _name(self, key: str) -> str:
        """A key that may be data, such as an id, is not used as a name."""
        return key if _is_name(key) and self._masked(key) == key else "*"

    def _field(self, values: list[Any]) -> Field:
        distinct = list(dict.fromkeys(values))
        if len(distinct) == 1:
            return _of_text(self._masked(str(distinct[0])))
        numbers = [value for value in values if type(value) in (int, float) and abs(value) < 1e15]
        # Among many numbers, a short id turns up by chance.
        is_sure = len(self._id) >= _UNMISTAKABLE_DIGITS or not self._id.isdecimal()
        kept = distinct[: _MOST_WORDS // 4] + distinct[_MOST_WORDS // 4 :][-_MOST_WORDS:]
        text = self._masked(" ".join(str(v) for v in kept if type(v) is not float), is_sure)
        whole = crc32(f"{text} {sum(numbers)}".encode(errors="replace"))
        return whole, sum(numbers) / len(numbers) if numbers else len(distinct), _words(text)

    def _masked(self, text: str, with_id: bool = True) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "")
        for spelling in {self._id, quote(self._id, safe="")} if with_id else ():
            if spelling in text:
                around = r"\d" if spelling.isdecimal() else r"[^\W_]"
                text = _replaced(text, spelling, around)
        return text


def _replaced(text: str, spelling: str, around: str) -> str:
    """Wherever the id is not a part of a longer number or word."""
    first, *others = text.split(spelling)
    for after in others:
        unpadded = first.rstrip("0") if spelling.isdecimal() else first
        is_part = re.match(around, unpadded[-1:]) or re.match(around, after[:1])
        first = (first + spelling if is_part else unpadded + ECHO_TEXT) + after
    return first


@lru_cache(1024)
def _is_name(key: str) -> bool:
    return bool(_NAME.fullmatch(key.lstrip("_@$") or "_"))


@lru_cache(1024)
def _of_text(text: str) -> Field:
    """Its number is the first that it holds, or else its length."""
    words = _words(text)
    shape = crc32(f"{len(text)} characters".encode())
    number = _NUMBER.search(text)
    digest = crc32(text.encode(errors="replace"))
    return digest, float(number[0]) if number else len(text), [digest, shape, *words]


def _words(text: str) -> list[int]:
    words = list(dict.fromkeys(_WORD.findall(text)))
    return [crc32(word.encode(errors="replace")) for word in words[-2 * _MOST_WORDS :]]
