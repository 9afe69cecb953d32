"""One HTTP request at a bounded cost. A site's failure is a value, never an exception."""

import asyncio
import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from time import perf_counter
from typing import Self

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from crawler import limits
from crawler.codec import Inflation, inflate
from crawler.fetch.config import ClientConfig
from crawler.fetch.guard import Guard, PrivateAddressError
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, Download, PageData
from crawler.web.response import REDIRECTS, Response, kind_of, location
from crawler.web.urls import WEB, origin_of, parse

Wanted = Callable[[int, str], bool]  # of the status and the content type: whether to download the body
_WORTH_DRAINING = 16 * 1024  # to keep the connection
_CHALLENGES = {"cf-mitigated": "Cloudflare", "x-amzn-waf-action": "AWS WAF"}
_INFLATION = {
    Inflation.CUT: Failure.TRUNCATED,
    Inflation.CORRUPT: Failure.BAD_ENCODING,
    Inflation.TOO_LARGE: Failure.OVER_COMPRESSED,
}


def pages(status: int, content_type: str) -> bool:
    return status == 200 and kind_of(content_type) is ContentKind.HTML


def files(status: int, content_type: str) -> bool:
    return status == 200


class Client:
    def __init__(self, access: ClientConfig) -> None:
        self.access = access
        self.busy = 0.0  # seconds of our own work on this loop; its owner adds to it
        self._under_way: dict[asyncio.Timeout, float] = {}  # when each request began, oldest first
        self._watcher: asyncio.TimerHandle | None = None
        self._guard = Guard(access, aiohttp.ThreadedResolver())
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=self._guard, ttl_dns_cache=300),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            proxy=access.proxy,
            # aiohttp would unpack without a cap, and takes a cut-off gzip stream for a whole one.
            auto_decompress=False,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=512,
            read_bufsize=limits.MIB,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        await self._session.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        if self.access.certificates:
            context.load_verify_locations(cadata=self.access.certificates)
        return context

    def _clock(self) -> float:
        """It stands still while we hold up the event loop ourselves."""
        return perf_counter() - self.busy

    def _expire(self) -> None:
        """One timer serves all requests, since they all have the same time allowed."""
        loop, self._watcher = asyncio.get_running_loop(), None
        for timeout, started in list(self._under_way.items()):
            if (left := started + self.access.timeout - self._clock()) > 0.002:
                self._watcher = loop.call_later(left, self._expire)
                return
            del self._under_way[timeout]
            timeout.reschedule(loop.time())

    def _headers(self, url: str, given: Mapping[str, str]) -> dict[str, str]:
        access = self.access
        headers = {"User-Agent": access.user_agent, "Accept": "text/html,*/*;q=0.8", **given, "Accept-Encoding": "gzip"}
        if access.credentials and origin_of(url) in access.trusted:
            headers |= access.credentials
            if "Cookie" in given and "Cookie" in access.credentials:
                headers["Cookie"] += "; " + given["Cookie"]
        return headers

    async def request(
        self,
        url: str,
        wanted: Wanted,
        cap: int = limits.PAGE_BYTES,
        headers: Mapping[str, str] = {},
        method: str = "GET",
        data: bytes | None = None,
    ) -> Response:
        """Redirects are not followed. `url` is sent as it is spelt."""
        url = self.access.site.fetch_url(url) if self.access.site else url
        status, error, detail, latency = None, None, "", 0.0
        received: list[tuple[str, str]] = []
        fields: dict[str, str] = {}
        cookies: dict[str, str] = {}
        chunks: list[bytes] = []
        reading = True
        try:
            target = URL(url, encoded=True)
            self._guard.check_literal(target.raw_host or "")
            tls = self._tls if self.access.proxy or target.scheme == "https" else True
            async with asyncio.timeout(None) as timeout:
                started = self._under_way[timeout] = self._clock()
                self._watcher = self._watcher or asyncio.get_running_loop().call_later(
                    self.access.timeout, self._expire
                )
                try:
                    async with self._session.request(
                        method, target, headers=self._headers(url, headers), data=data, allow_redirects=False, ssl=tls
                    ) as answer:
                        status, latency = answer.status, self._clock() - started
                        received = [(name.lower(), value) for name, value in answer.headers.items()]
                        fields = dict(received)
                        if "set-cookie" in fields:
                            cookies = {name: morsel.coded_value for name, morsel in answer.cookies.items()}
                        if protection := _challenge(fields):
                            return Response(status, received, error=Failure.CHALLENGE, detail=protection)
                        reading = wanted(status, fields.get("content-type", ""))
                        if reading:
                            error = await _read(answer, cap, chunks)
                        elif 0 < (answer.content_length or 0) <= _WORTH_DRAINING:
                            with suppress(TimeoutError):
                                await asyncio.wait_for(answer.read(), 0.1)
                finally:
                    self._under_way.pop(timeout, None)
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError, PrivateAddressError) as fault:
            if reading:
                error, detail = _failure(fault, answered=status is not None)
        body = b"".join(chunks)
        if body and (coding := fields.get("content-encoding", "").lower()) not in ("", "identity", "none", "utf-8"):
            body, end = inflate(body, cap)
            if not error and (error := _INFLATION.get(end)) is Failure.BAD_ENCODING:
                detail = ascii(coding[:20])
        return Response(status, received, body, error, detail, latency, cookies)

    async def download(self, url: str, cap: int) -> Download:
        """A file, through its redirects. A small one is read up to `cap` even when it is longer."""
        cookies: dict[str, dict[str, str]] = {}
        for _ in range(limits.HOPS):
            jar = cookies.setdefault(origin_of(url), {})
            response = await self.request(url, files, cap, cookie_header(jar))
            jar |= response.cookies
            href = location(dict(response.headers)) if response.status in REDIRECTS and not response.error else ""
            target = parse(href, self.access.site.fetch_url(url) if self.access.site else url) if href else None
            if not target or not target.startswith(WEB):
                return Download(url, PageData(response.status, response.error, response.detail), response.body)
            url = self.access.site.public(target) if self.access.site else target
        return Download(url, PageData(response.status, Failure.REDIRECT_LOOP))


def cookie_header(cookies: Mapping[str, str]) -> dict[str, str]:
    pairs = [f"{name}={value}" for name, value in cookies.items() if value.isascii() and value.isprintable()]
    return {"Cookie": "; ".join(pairs)} if pairs else {}


def _challenge(fields: dict[str, str]) -> str | None:
    for header, protection in _CHALLENGES.items():
        if header in fields:
            return protection
    return None


async def _read(answer: aiohttp.ClientResponse, cap: int, chunks: list[bytes]) -> Failure | None:
    if cap > limits.MIB and (answer.content_length or 0) > cap:
        return Failure.TOO_LARGE
    while chunk := await answer.content.readany():
        chunks.append(chunk)
        if (cap := cap - len(chunk)) < 0:
            return Failure.TOO_LARGE
    return None


def _failure(fault: Exception, answered: bool) -> tuple[Failure, str]:
    """The text of aiohttp's errors is not passed on, since it can hold the proxy's password."""
    match fault:
        case TimeoutError():
            return Failure.TIMEOUT, ""
        case PrivateAddressError():
            return Failure.PRIVATE_ADDRESS, f"{fault} is not a public address"
        case _ if answered:
            return Failure.TRUNCATED, ""
        case aiohttp.ClientHttpProxyError():
            return Failure.PROXY, f"the proxy answered {fault.status}"
        case aiohttp.ClientProxyConnectionError():
            return Failure.PROXY, "the proxy cannot be reached"
        case aiohttp.ClientConnectorCertificateError():
            return Failure.TLS, getattr(fault.certificate_error, "verify_message", "bad certificate")
        case aiohttp.ClientSSLError():
            return Failure.TLS, getattr(fault.os_error, "reason", None) or "the handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return Failure.DNS, f"{fault.host} is not known"
        case OSError():
            return Failure.CONNECTION, os.strerror(fault.errno) if fault.errno and fault.errno > 0 else ""
        case aiohttp.ClientConnectionError():
            return Failure.CONNECTION, "closed without an answer"
    return Failure.PROTOCOL, "the answer is not valid HTTP"
