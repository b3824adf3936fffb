"""Progress on long work: silent unless a display has been installed."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")
Advance = Callable[[int], object]


class Display(Protocol):
    def task(self, label: str, total: int | None) -> AbstractContextManager[Advance]: ...

    def say(self, message: str) -> None: ...


_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def task(label: str, total: int | None) -> Iterator[Advance]:
    """Yield a function to call with the number of steps just finished."""
    display = _display.get()
    if display is None:
        yield lambda steps: None
    else:
        with display.task(label, total) as advance:
            yield advance


def track(steps: Iterable[T], label: str) -> Iterator[T]:
    with task(label, len(steps) if isinstance(steps, Sized) else None) as advance:
        for step in steps:
            yield step
            advance(1)


def say(message: str) -> None:
    if (display := _display.get()) is not None:
        display.say(message)
