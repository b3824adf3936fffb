"""When the next request may start."""

import asyncio
import time
from email.utils import parsedate_to_datetime

# Sleeps overshoot by about this long, so a start may be made up for within it.
_TIMER_SLACK = 0.002


class Pace:
    """Even spacing between starts, and pauses that the server asks for."""

    def __init__(self, rate: float) -> None:
        self._gap = 1 / rate
        self._next_start = 0.0
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def turn(self) -> None:
        while True:
            now = time.monotonic()
            start = max(self._next_start, self._paused_until, now - _TIMER_SLACK)
            self._next_start = start + self._gap
            if start > now:
                await asyncio.sleep(start - now)
            if self._paused_until <= start:
                return


def seconds_to_wait(retry_after: str | None) -> float | None:
    """A Retry-After header, which holds seconds or a date."""
    if retry_after is None:
        return None
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
