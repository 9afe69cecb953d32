"""One HTTP request at a bounded cost. A site's failure is a value, never an exception."""

import asyncio
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Self

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from crawler import limits
from crawler.codec import DECODERS, Inflation
from crawler.fetch import tls
from crawler.fetch.config import ClientConfig
from crawler.fetch.credentials import joined
from crawler.fetch.deadlines import Deadlines
from crawler.fetch.failures import certificate_fault_of, failure_of
from crawler.fetch.guard import Guard, PrivateAddressError
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, Download, PageData
from crawler.web import actions
from crawler.web.challenges import CHALLENGE_BYTES, protection_of
from crawler.web.redirects import Hop, target_of
from crawler.web.response import Response, kind_of, media_type
from crawler.web.urls import origin_of

Wanted = Callable[[int, str], bool]  # of the status and the content type: whether to download the body
_ACCEPT_PAGE = "text/html,application/xhtml+xml,*/*;q=0.8"
_ACCEPT_FILE = {"Accept": "*/*"}  # asked for HTML, some servers answer a sitemap's address with a page
_ACCEPT_ENCODING = "gzip, deflate, br, zstd"
# An unwanted body is read to its end if that is cheaper than the new connection that dropping it would cost.
_WORTH_DRAINING = 16 * 1024  # bytes, which come in the first packets
_DRAIN_SECONDS = 0.1
_PEEK_SECONDS = 1.0  # for the start of an error page, which may be that of a bot protection
_INFLATION = {
    Inflation.CUT: Failure.TRUNCATED,
    Inflation.CORRUPT: Failure.BAD_ENCODING,
    Inflation.TOO_LARGE: Failure.OVER_COMPRESSED,
}


def pages(status: int, content_type: str) -> bool:
    return status == 200 and kind_of(content_type) is ContentKind.HTML


def files(status: int, content_type: str) -> bool:
    return 200 <= status < 300


def style_sheets(status: int, content_type: str) -> bool:
    return status == 200 and media_type(content_type) == "text/css"


def no_body(status: int, content_type: str) -> bool:
    return False


class Client:
    """Sends the credentials to the site alone, and connects to no private address for a public site."""

    def __init__(self, config: ClientConfig) -> None:
        self.config = config
        self.requests = 0  # sent so far
        self._deadlines = Deadlines(config.timeout)
        self._guard = Guard(config, aiohttp.ThreadedResolver())
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=self._guard, ttl_dns_cache=300),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            proxy=config.proxy,
            # aiohttp would unpack without a cap, and takes a cut-off gzip stream for a whole one.
            auto_decompress=False,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=512,
            read_bufsize=limits.MIB,
            middlewares=(self._count,),
        )

    async def _count(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """aiohttp sends a request once more by itself if the connection is dropped, and only a middleware sees that."""
        self.requests += 1
        return await send(request)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._deadlines.close()
        await self._session.close()

    def reconfigure(self, config: ClientConfig) -> None:
        """Take on what was learnt about the site. The proxy, the timeout, TLS and the address guard stay."""
        self.config = config

    def add_busy(self, seconds: float) -> None:
        """Tell of our own work on the event loop, which counts toward no request's timeout or latency."""
        self._deadlines.add_busy(seconds)

    @cached_property
    def _verifying(self) -> ssl.SSLContext:
        return tls.verifying_context(self.config.certificates)

    @cached_property
    def _insecure(self) -> ssl.SSLContext:
        return tls.insecure_context()

    def _tls_for(self, target: URL) -> ssl.SSLContext | bool:
        """Loading the authorities takes time, which a plain request is spared."""
        if target.scheme != "https":
            return self._verifying if self.config.proxy else True
        is_unverified = (target.raw_host or "").removeprefix("www.") in self.config.unverified
        return self._insecure if is_unverified else self._verifying

    def _headers(self, url: str, given: Mapping[str, str]) -> dict[str, str]:
        config = self.config
        headers = {"User-Agent": config.user_agent, "Accept": _ACCEPT_PAGE, **given}
        headers["Accept-Encoding"] = _ACCEPT_ENCODING
        login, passes = config.credentials.login, config.credentials.passes
        if not (login or passes) or origin_of(url) not in config.trusted:
            return headers
        if login and actions.is_unsafe_with_login(url):
            headers.pop("Cookie", None)
            headers.pop("Authorization", None)
            return headers | passes
        return joined(headers, passes, login)

    async def request(
        self,
        url: str,
        wanted: Wanted,
        cap: int = limits.PAGE_BYTES,
        headers: Mapping[str, str] = {},
        method: str = "GET",
        data: bytes | None = None,
    ) -> Response:
        """Redirects are not followed. `url` is sent as it is spelt. Of a page that is not wanted, the start is read.

        Every request comes through here, so this is where one that deletes is stopped, whatever led to it.
        """
        if method == "DELETE" or actions.deletes(url):
            return Response(error=Failure.ACTION, detail="it was not requested, since it deletes something")
        url = self.config.site.fetch_url(url) if self.config.site else url
        status = None
        error = None
        detail = ""
        certificate = None
        latency = 0.0
        received: list[tuple[str, str]] = []
        fields: dict[str, str] = {}
        cookies: dict[str, str] = {}
        chunks: list[bytes] = []
        is_needed = True  # whether what is still to come matters
        try:
            target = URL(url, encoded=True)
            self._guard.check_literal(target.raw_host or "")
            context = self._tls_for(target)
            sent = self._headers(url, headers)
            async with asyncio.timeout(None) as timeout:
                started = self._deadlines.watch(timeout)
                try:
                    async with self._session.request(
                        method, target, headers=sent, data=data, allow_redirects=False, ssl=context
                    ) as response:
                        status = response.status
                        latency = self._deadlines.now() - started
                        received = [(name.lower(), value) for name, value in response.headers.items()]
                        fields = dict(received)
                        if "set-cookie" in fields:
                            cookies = {name: morsel.coded_value for name, morsel in response.cookies.items()}
                        is_needed = wanted(status, fields.get("content-type", ""))
                        if is_needed:
                            error = await _read(response, cap, chunks)
                        elif _is_page(fields) and "location" not in fields:
                            with suppress(TimeoutError):
                                await asyncio.wait_for(_read(response, CHALLENGE_BYTES, chunks), _PEEK_SECONDS)
                        elif 0 < (response.content_length or 0) <= _WORTH_DRAINING:
                            with suppress(TimeoutError):
                                await asyncio.wait_for(response.read(), _DRAIN_SECONDS)
                finally:
                    self._deadlines.release(timeout)
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError, PrivateAddressError) as fault:
            if is_needed:
                error, detail = failure_of(fault, in_body=status is not None)
                certificate = certificate_fault_of(fault)
        body = b"".join(chunks)
        if body and "content-encoding" in fields:
            body, coding_error, coding = _decoded(body, received, cap if is_needed else CHALLENGE_BYTES)
            if coding_error and is_needed and not error:
                error = coding_error
                detail = coding if error is Failure.BAD_ENCODING else ""
        if status and (protection := protection_of(status, fields, body if _is_page(fields) else b"")):
            return Response(status, received, error=Failure.CHALLENGE, detail=protection)
        return Response(status, received, body, error, detail, latency, cookies, certificate)

    async def post(self, url: str, body: bytes, content_type: str) -> Response:
        """Only the status of the response is wanted."""
        return await self.request(url, no_body, 0, {"Content-Type": content_type}, "POST", body)

    async def download(self, url: str, cap: int) -> Download:
        """A file, through its redirects. A small one is read up to `cap` even when it is longer."""
        site = self.config.site
        hop = Hop(url)
        while True:
            response = await self.request(hop.url, files, cap, _ACCEPT_FILE | cookie_header(hop.cookies))
            if not (target := target_of(response, site.fetch_url(hop.url) if site else hop.url)):
                body = response.body if files(response.status or 0, "") else b""
                page = PageData(response.status, response.error, response.detail, certificate=response.certificate)
                return Download(hop.url, page, body)
            if not (following := hop.then(site.public(target) if site else target, response.cookies)):
                return Download(hop.url, PageData(response.status, Failure.REDIRECT_LOOP))
            hop = following


def cookie_header(cookies: Mapping[str, str]) -> dict[str, str]:
    pairs = [f"{name}={value}" for name, value in cookies.items() if value.isascii() and value.isprintable()]
    return {"Cookie": "; ".join(pairs)} if pairs else {}


def _is_page(fields: dict[str, str]) -> bool:
    return kind_of(fields.get("content-type", "")) is ContentKind.HTML


async def _read(response: aiohttp.ClientResponse, cap: int, chunks: list[bytes]) -> Failure | None:
    if cap > limits.MIB and (response.content_length or 0) > cap:
        return Failure.TOO_LARGE
    while chunk := await response.content.readany():
        chunks.append(chunk)
        if (cap := cap - len(chunk)) < 0:
            return Failure.TOO_LARGE
    return None


def _decoded(body: bytes, headers: list[tuple[str, str]], cap: int) -> tuple[bytes, Failure | None, str]:
    """Undo the content codings, last first, and name one that fails. Like a browser, pass over unknown ones."""
    named = ",".join([value for name, value in headers if name == "content-encoding"]).lower().split(",")
    codings = [coding for coding in map(str.strip, named) if coding in DECODERS]
    if len(codings) > limits.CONTENT_CODINGS:
        return b"", Failure.BAD_ENCODING, f"more than {limits.CONTENT_CODINGS} codings"
    while codings:
        coding = codings.pop()
        body, end = DECODERS[coding](body, cap)
        if end is not Inflation.WHOLE:
            return b"" if codings else body, _INFLATION[end], f"it is not valid {coding}"
    return body, None, ""
