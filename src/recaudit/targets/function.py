"""Any Python function as a target."""

import dis
import inspect
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb
from typing import Any

import numpy as np

from recaudit import progress
from recaudit.data import Answers, Interactions, Outcome, Queries, Target, Vocabulary
from recaudit.data.vocabulary import are_integers
from recaudit.errors import InputError, RecauditError
from recaudit.targets.rows import (
    OUTAGE,
    REFUSAL,
    Id,
    Query,
    Reply,
    answers_of,
    each_query,
    reply_of,
)

_BY_POSITION = Query._fields[:3]
_BY_NAME = {name: name for name in Query._fields} | dict.fromkeys(["k", "N", "top_n"], "n")
_PAUSES = (0.0, 0.01, 0.1, 0.5)
_OUTAGES_IN_A_ROW = 25


class FunctionTarget(Target):
    """Calls a function once a query, with whichever fields of a ``Query`` it names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._positional, self._keywords = _arguments(function, self._name)
        fields = {*self._positional, *self._keywords.values()}
        self.takes_id = "user_id" in fields
        self.takes_history = "history" in fields
        self.takes_side_information = bool(fields & {"attributes", "friends"})
        self._answered: list[Id] = []
        """The longest history that has got a list."""

    def answer(self, queries: Queries, n: int) -> Answers:
        replies, outages = [], 0
        with progress.task(f"Calling {self._name}", len(queries)) as advance:
            for query in each_query(queries, n):
                replies.append(self._ask(query))
                outages = outages + 1 if replies[-1].outcome == Outcome.FAILED else 0
                if outages == _OUTAGES_IN_A_ROW:
                    raise RecauditError(
                        f"The target {self._name} timed out or lost its connection for "
                        f"{outages} queries in a row. Check that what it calls is running."
                    )
                advance(1)
        return answers_of(replies)

    def with_other_id_type(self, users: Interactions) -> tuple[Target, Interactions] | None:
        people, items = (
            Vocabulary(ids.labels, not ids.numeric and are_integers(ids.labels))
            for ids in (users.users, users.items)
        )
        if (people.numeric, items.numeric) == (users.users.numeric, users.items.numeric):
            return None
        return self, replace(users, users=people, items=items)

    def _call(self, query: Query) -> Any:
        positional = [getattr(query, field) for field in self._positional]
        keywords = {name: getattr(query, field) for name, field in self._keywords.items()}
        result = self._function(*positional, **keywords)
        return list(result) if inspect.isgenerator(result) else result

    def _ask(self, query: Query) -> Reply:
        for pause in _PAUSES:
            if pause:
                time.sleep(pause)
            try:
                result = self._call(query)
            except (TimeoutError, ConnectionError):
                continue
            except Exception as error:
                if not self._is_refusal(error, query):
                    raise RecauditError(
                        f"The target {self._name} raised {type(error).__name__} ({_place(error)}), "
                        "which is not a refusal of that user. Mend it, or return None where it "
                        "means to refuse."
                    ) from error
                self.last_refusal = type(error).__name__
                return REFUSAL
            reply = self._read(result, query.n)
            if reply.items and len(query.history) > len(self._answered):
                self._answered = list(query.history)
            return reply
        return OUTAGE

    def _is_refusal(self, error: Exception, query: Query) -> bool:
        """Only a failed look-up of the user is one. Any other key or index shows a bug."""
        if not isinstance(error, KeyError):
            return isinstance(error, LookupError) and not self._fails_by_history(query)
        key, user = str(error.args[0]) if error.args else " ", str(query.user_id)
        if key != user and key in map(str, query.history):
            return False
        around = r"\d" if user.isdecimal() else r"[^\W_]"
        whole_id = rf"(?<!{around})0*{re.escape(user.lstrip('0') or '0')}(?!{around})"
        names_user = self.takes_id and re.search(whole_id, key) is not None
        return names_user or (" " in key and _is_raised(error))

    def _fails_by_history(self, query: Query) -> bool:
        """An ``IndexError`` names nobody, so see whether another history mends it."""

        def fails(history: list[Id]) -> bool:
            try:
                self._call(query._replace(history=list(history)))
            except Exception:
                return True
            return False

        if not (self.takes_history and query.history and self._answered):
            return False
        return not fails(self._answered) and fails(query.history)

    def _read(self, result: Any, n: int) -> Reply:
        try:
            return reply_of(*_items_and_scores(result), n)
        except TypeError as error:
            raise InputError(
                f"The target {self._name} returned a {type(result).__name__}, but {error}. "
                "Return item ids or (id, score) pairs, best first, or None to refuse."
            ) from None


def _arguments(function: Callable[..., Any], name: str) -> tuple[list[str], dict[str, str]]:
    """The fields to pass by position, and the field for each keyword."""
    positional: list[str] = []
    keywords: dict[str, str] = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            if place == 0:
                return list(_BY_POSITION), {}
        elif parameter.kind is parameter.VAR_KEYWORD:
            given = {*positional, *keywords.values()}
            keywords |= {field: field for field in Query._fields if field not in given}
        elif field := _BY_NAME.get(parameter.name) or _field_at(place, parameter):
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(field)
            else:
                keywords[parameter.name] = field
        elif parameter.default is parameter.empty:
            raise InputError(
                f"The target {name} needs an argument '{parameter.name}'. Give that a default: "
                f"a target receives only {', '.join(Query._fields)}."
            )
    return positional, keywords


def _field_at(place: int, parameter: inspect.Parameter) -> str | None:
    if place >= len(_BY_POSITION) or parameter.kind is parameter.KEYWORD_ONLY:
        return None
    field, default = _BY_POSITION[place], parameter.default
    # A default of another kind, as in ``lambda user, model=model``, marks another purpose.
    kinds = {"user_id": (int, str), "history": (list, tuple), "n": (int,)}[field]
    return field if default is parameter.empty or type(default) in (*kinds, type(None)) else None


def _is_raised(error: Exception) -> bool:
    """Whether a ``raise`` statement of the owner's made it, and not a subscript or a library."""
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    if trace is None or "-packages" in (code := trace.tb_frame.f_code).co_filename:
        return False
    return dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _place(error: Exception) -> str:
    """The message is left out, since it may hold an id or a key."""
    last = extract_tb(error.__traceback__)[-1]
    return f"{Path(last.filename).name}, line {last.lineno}"


def _items_and_scores(result: Any) -> tuple[list[Any], list[Any] | None]:
    if result is None:
        return [], None
    if isinstance(result, str | bytes | set | frozenset) or not isinstance(result, Iterable):
        raise TypeError("that is not a ranked list")
    if hasattr(result, "columns"):
        if "item_id" not in result.columns:
            raise TypeError("it has no item_id column")
        frame: Any = result
        return list(frame["item_id"]), list(frame["score"]) if "score" in frame.columns else None
    if isinstance(result, Mapping) or _is_indexed_by_item(result):
        result = result.items()  # type: ignore[attr-defined]
    elif isinstance(result, tuple) and [type(part) for part in result] == [np.ndarray] * 2:
        return result[0].tolist(), result[1].tolist()
    entries = result.tolist() if isinstance(result, np.ndarray) else list(result)
    if entries and all(isinstance(entry, tuple | list) and len(entry) == 2 for entry in entries):
        return [entry[0] for entry in entries], [entry[1] for entry in entries]
    return entries, None


def _is_indexed_by_item(result: Any) -> bool:
    """Whether this is a pandas Series of scores, as from ``nlargest`` or ``value_counts``."""
    if not hasattr(result, "iloc") or str(result.name).lower().endswith("id"):
        return False
    names_items = str(result.index.name).lower().endswith(("id", "item"))
    return names_items or result.dtype.kind == "f" or result.name in ("count", "score")
