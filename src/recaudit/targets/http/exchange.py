"""One request, and what its reply means.

No message here quotes an address, a header or a reply, since any of them may hold a key.
"""

from http import HTTPStatus
from typing import Any, NamedTuple

import aiohttp
import jmespath
from pydantic_core import from_json
from yarl import URL

from recaudit.errors import InputError, RecauditError
from recaudit.targets.http.fields import STATUS, Describer
from recaudit.targets.http.pacing import seconds_to_wait
from recaudit.targets.http.template import Request, TargetFile
from recaudit.targets.rows import AT_FIRST, REFUSAL, Fields, Reply, reply_of

_KEY_REJECTED = {401, 403, 407}
_REDIRECTS = {301, 302, 303, 307, 308}
_BUSY = {408, 425, 429, 502, 503, 504}
# These follow the length of a history, and say nothing of its owner.
_TOO_LARGE = {413, 414, 431}
_MAX_REDIRECTS = 5
_MAX_WAIT = 300
_NOT_JSON = object()


class Setback(NamedTuple):
    """An attempt that brought no list."""

    cause: str
    confirmations: int = 0
    """How often it must recur on a working server to be a refusal; 0 if it never is one."""
    busy: bool = False
    """Whether it may pass by itself even though no request has worked yet."""
    retry_after: float | None = None
    mend: str | None = None
    """Set when the target file is the likely fault."""
    fields: Fields | None = None


def after(first: Fields | None, last: Fields | None) -> Fields | None:
    """The fields of a reply that did not come at once."""
    if first is None or last is None:
        return last
    return {AT_FIRST + name.removeprefix(AT_FIRST): field for name, field in first.items()} | last


class Exchange:
    def __init__(self, settings: TargetFile, name: str) -> None:
        self._settings, self._name = settings, name
        self._method = settings.method or ("GET" if settings.body is None else "POST")
        self._items = jmespath.compile(settings.items)
        self._scores = None if settings.scores is None else jmespath.compile(settings.scores)

    def session(self) -> aiohttp.ClientSession:
        headers = {"Accept": "application/json", "User-Agent": "recaudit"}
        if self._settings.body is not None:
            headers["Content-Type"] = "application/json"
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # A cookie would tie one account's request to the next one's.
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self._settings.timeout),
            headers=headers,
        )

    async def attempt(
        self, session: aiohttp.ClientSession, request: Request, describer: Describer | None
    ) -> Reply | Setback:
        """With a ``describer``, the result has fields."""
        result = await self._follow(session, request, describer)
        if describer and result.fields is None:
            return result._replace(fields={STATUS: describer.head(0, [])[STATUS]})
        return result

    async def _follow(
        self, session: aiohttp.ClientSession, request: Request, describer: Describer | None
    ) -> Reply | Setback:
        method, url, body = self._method, URL(request.url, encoded=True), request.body
        first = None
        try:
            for _ in range(_MAX_REDIRECTS):
                async with session.request(
                    method, url, headers=request.headers, data=body, allow_redirects=False
                ) as response:
                    fields = None
                    if describer is not None:
                        fields = describer.head(response.status, response.headers.items())
                    if response.status not in _REDIRECTS:
                        result = await self._read(response, describer)
                        fields = fields and fields | (result.fields or {})
                        return result._replace(fields=after(first, fields))
                    first = first or fields
                    url = self._redirected(url, response.headers.get("Location", ""))
                    if response.status == HTTPStatus.SEE_OTHER:
                        method, body = "GET", None
        except TimeoutError:
            return Setback(f"no reply within {self._settings.timeout:g} s")
        except aiohttp.ClientSSLError:
            return Setback("a failed TLS handshake", mend="Check 'url' and the certificate")
        except aiohttp.ClientConnectorError:
            return Setback("no connection")
        except (aiohttp.ClientError, OSError):
            return Setback("a broken connection")
        return Setback("endless redirects", mend="Put the final address in 'url'")

    def _redirected(self, url: URL, location: str) -> URL:
        try:
            new = url.join(URL(location, encoded=True))
            if (new.scheme, new.host, new.port) == (url.scheme, url.host, url.port):
                return new
        except ValueError:
            pass
        raise InputError(
            f"{self._name}: the server redirects to another host, port or scheme, where keys and "
            "histories are not sent. Put the final address in 'url'."
        )

    async def _read(
        self, response: aiohttp.ClientResponse, describer: Describer | None
    ) -> Reply | Setback:
        status = response.status
        if status in _KEY_REJECTED:
            raise InputError(
                f"{self._name}: the server rejected the key (HTTP {status}). Check 'headers' and "
                "the environment variables that they read."
            )
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > self._settings.max_reply_bytes:
                return Setback("a reply over the size limit", mend="Raise 'max_reply_bytes'")
        try:
            document = from_json(body)
        except ValueError:
            document = _NOT_JSON
        result: Reply | Setback
        if status == HTTPStatus.NO_CONTENT:
            result = REFUSAL
        elif status < HTTPStatus.MULTIPLE_CHOICES:
            result = self._parse(document)
        else:
            result = self._setback(status, seconds_to_wait(response.headers.get("Retry-After")))
        if describer is None:
            return result
        listed = (result.items, result.scores) if isinstance(result, Reply) else ()
        parsed = None if document is _NOT_JSON else document
        return result._replace(fields=describer.body(bytes(body), parsed, listed))

    def _setback(self, status: int, wait: float | None) -> Setback:
        cause = f"HTTP {status}"
        if wait is not None and wait > _MAX_WAIT:
            raise RecauditError(
                f"{self._name}: the server asks for a wait of {wait:,.0f} s. Run again after "
                "that, with a lower 'rate'."
            )
        if status in _BUSY or wait is not None:
            return Setback(cause, busy=True, retry_after=wait)
        if status in _TOO_LARGE or status < HTTPStatus.BAD_REQUEST:
            return Setback(cause, mend="Check 'url', and send histories in the body")
        if status < HTTPStatus.INTERNAL_SERVER_ERROR:
            return Setback(cause, confirmations=1)
        return Setback(cause, confirmations=2, busy=True)

    def _parse(self, document: Any) -> Reply | Setback:
        if document is _NOT_JSON:
            return Setback("a reply that is not JSON", mend="Check 'url'")
        try:
            items = self._items.search(document)
            if items is None:
                cause = f"a reply with nothing at '{self._settings.items}'"
                return Setback(cause, confirmations=2, mend="Point 'items' at the item ids")
            scores = None if self._scores is None else self._scores.search(document)
            if not isinstance(items, list) or not isinstance(scores, list | None):
                raise TypeError("there is no list")
            return reply_of(items, scores or None, len(items))
        except (TypeError, jmespath.exceptions.JMESPathError) as error:
            fault = error if isinstance(error, TypeError) else "the path does not apply"
            mend = "Point 'items' at a list of ids, and any 'scores' at a list of numbers"
            return Setback(f"a reply in which {fault}", mend=mend)
