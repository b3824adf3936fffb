"""Many requests at once, each repeated until it is an answer, a refusal or an outage."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator

from recaudit.errors import InputError, RecauditError
from recaudit.targets.http.exchange import Exchange, Setback, after
from recaudit.targets.http.fields import Describer
from recaudit.targets.http.pacing import Pace
from recaudit.targets.http.template import Request, TargetFile
from recaudit.targets.rows import OUTAGE, REFUSAL, Reply

Job = tuple[Request, Describer | None, Callable[[Reply], None]]

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.05, 5.0
_SILENCE = 30.0
_FIRST_CONTACT_ATTEMPTS = 4
_CANARY_ATTEMPTS = 4
# More workers than connections, so that connections stay busy while workers back off.
_WORKERS_PER_CONNECTION = 4
# Being told when to come back uses up less of a request's retries than failing does.
_COST_OF_A_WAIT = 0.25


class Client:
    """A refusal is told from an outage by whether the server answers others meanwhile."""

    def __init__(self, settings: TargetFile, name: str) -> None:
        self._settings, self._name = settings, name
        self._exchange = Exchange(settings, name)
        self._pace = Pace(settings.rate)
        self.canary: Request | None = None
        """A request that has worked, to repeat when nothing else shows that the server is up."""
        self.last_refusal = f"an empty list at '{settings.items}'"
        self._worked_at = 0.0
        self._throttled = False
        self._passing: set[str] = set()

    async def run(self, jobs: Iterator[Job]) -> None:
        """Settle each request, and hand its reply to the function that came with it."""

        async def work() -> None:
            for request, describer, deliver in jobs:
                deliver(await self._settle(request, describer))

        self._connections = asyncio.Semaphore(self._settings.concurrency)
        self._canary_turn = asyncio.Lock()
        async with self._exchange.session() as self._session:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(self._settings.concurrency * _WORKERS_PER_CONNECTION):
                        workers.create_task(work())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def _settle(self, request: Request, describer: Describer | None) -> Reply:
        spent, confirmed, declined_at, vouched = 0.0, 0, 0.0, False
        began, causes, first = time.monotonic(), set[str](), None
        while isinstance(result := await self._attempt(request, describer), Setback):
            first = first or result.fields
            spent += 1 if result.retry_after is None else _COST_OF_A_WAIT
            last = spent > self._settings.retries
            causes.add(result.cause)
            if result.confirmations:
                # Before anything has worked, only a plain 4xx can be taken at its word.
                trusted = self.canary is None and result.confirmations == 1 and declined_at > 0
                confirmed += vouched or trusted
                declined_at = time.monotonic()
                # Where this reply has been seen to pass, it must outlast every retry.
                doubted = result.cause in self._passing
                if confirmed >= result.confirmations and (
                    not doubted or (last and confirmed >= spent // 2)
                ):
                    self.last_refusal = result.cause
                    return REFUSAL._replace(fields=after(first, result.fields))
            await self._stop_if_down(result, spent, began)
            if last:
                return OUTAGE
            backoff = min(_FIRST_BACKOFF * 2 ** (spent - 1), _LONGEST_BACKOFF)
            await asyncio.sleep(max(backoff * random.uniform(1, 1.5), result.retry_after or 0))
            vouched = declined_at > 0 and await self._worked_since(declined_at)
        self._passing |= causes
        return result._replace(fields=after(first, result.fields))

    async def _attempt(
        self, request: Request, describer: Describer | None = None
    ) -> Reply | Setback:
        async with self._connections:
            await self._pace.turn()
            started = time.monotonic()
            result = await self._exchange.attempt(self._session, request, describer)
        wait = result.retry_after if isinstance(result, Setback) else None
        # One Retry-After holds back its own request; two in a row hold back all of them.
        if wait is not None and self._throttled:
            self._pace.pause(wait)
        self._throttled = wait is not None
        if isinstance(result, Reply):
            self.canary, self._worked_at = request, max(self._worked_at, started)
        return result

    async def _worked_since(self, moment: float) -> bool:
        """Whether a request that started after ``moment`` has worked, sending one if need be."""
        if self._worked_at <= moment and self.canary is not None:
            async with self._canary_turn:
                if self._worked_at <= moment:
                    await self._attempt(self.canary)
        return self._worked_at > moment

    async def _stop_if_down(self, setback: Setback, spent: float, began: float) -> None:
        now = time.monotonic()
        hopeless = self.canary is None and not setback.busy and spent >= _FIRST_CONTACT_ATTEMPTS
        silent = now - max(self._worked_at, began) > _SILENCE
        if not (hopeless or silent or spent > self._settings.retries):
            return
        for _ in range(_CANARY_ATTEMPTS):
            if await self._worked_since(now):
                return
        if self.canary is not None:
            raise RecauditError(
                f"{self._name}: the server stopped answering ({setback.cause}). Run again when "
                "it is back: replies are kept in the output folder."
            )
        raise (InputError if setback.mend else RecauditError)(
            f"{self._name}: no request has worked: the last got {setback.cause}. "
            f"{setback.mend or 'Check the url, and that the server is running'}."
        )
