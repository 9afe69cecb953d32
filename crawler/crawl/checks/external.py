"""Requests to hosts that are not the site's, for --check-external.

Those hosts did not ask for our visit, so each gets one request at a time, with a pause between, and no credentials.
None of them can hold up a run: a host that refuses us, or does not respond, is soon left alone.

No body is read, so these requests need no worker, and thousands of hosts are no load on the dispatcher.
"""

import asyncio
import logging
import time
from ipaddress import ip_address

from msgspec.structs import replace

from crawler.crawl.workers.messages import Result
from crawler.crawl.workers.signs import link_result
from crawler.fetch.client import Client, cookie_header, no_body
from crawler.fetch.config import ClientConfig
from crawler.model.failure import Failure
from crawler.web.redirects import Hop
from crawler.web.response import Response
from crawler.web.urls import host_of, origin_of

_DELAY = 0.1  # seconds between two requests to one host
_TIMEOUT = 10.0
_RETRY_WAIT = 2.0
_LONGEST_WAIT = 5.0  # for a 429
_REFUSALS = 4  # in a row, after which a host is left alone. Half as many will do if it has never responded
_HEADERS = {"Accept": "*/*", "Connection": "close"}  # thousands of idle connections would use up the file handles
_log = logging.getLogger(__name__)


class _OtherHost:
    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.not_before = 0.0
        self.refusals = 0
        self.has_responded = False
        self.has_been_retried = False
        self.is_private = False
        self.last_word: Result | None = None  # once it is left alone, the result for all its URLs


class OtherHosts:
    """A private site may link to private addresses, but a public host can never redirect us to one."""

    def __init__(self, config: ClientConfig, retries: int) -> None:
        config = replace(config, credentials={}, trusted=frozenset(), timeout=min(config.timeout, _TIMEOUT))
        proxy = frozenset({host_of(config.proxy).strip("[]")} if config.proxy else ())
        self._guarded = Client(replace(config, allow_private=False, named=proxy))
        self._as_the_site = Client(config)
        self._retries = min(retries, 1)
        self._hosts: dict[str, _OtherHost] = {}

    async def close(self) -> None:
        await self._guarded.close()
        await self._as_the_site.close()

    @property
    def seem_unreachable(self) -> bool:
        """Whether so many hosts have failed, and none has responded, that our own network must be at fault."""
        return len(self._hosts) >= 3 and not any(host.has_responded for host in self._hosts.values())

    async def request(self, hop: Hop, method: str) -> Result:
        host = self._hosts.setdefault(origin_of(hop.url), _OtherHost())
        async with host.turn:
            result = await self._paced(host, hop, method)
            page = result.reading.facts
            may_pass = page.error is Failure.CONNECTION or (page.status or 0) in range(500, 600)
            if page.status == 429 or (may_pass and method == "GET" and self._retries):
                if may_pass and not host.has_been_retried:  # once for each host, or a dead one would take hours
                    host.has_been_retried = True
                    host.not_before = max(host.not_before, time.monotonic() + _RETRY_WAIT)
                result = await self._paced(host, hop, method)
            return result

    async def _paced(self, host: _OtherHost, hop: Hop, method: str) -> Result:
        if host.last_word:
            return host.last_word
        await asyncio.sleep(host.not_before - time.monotonic())
        response = await self._send(host, hop, method)
        result = link_result(hop.url, response)
        page = result.reading.facts
        _log.debug("%s %s: %s, %.0f ms", method, hop.url, page.answer, response.latency * 1000)
        wait = _DELAY
        if page.status == 429 or (page.throttled and result.retry_after is not None):
            wait = max(result.retry_after or 0, 1.0)
        host.not_before = time.monotonic() + wait
        host.has_responded |= page.status is not None
        is_refusal = page.status in (None, 429) or page.error is Failure.CHALLENGE
        host.refusals = host.refusals + 1 if is_refusal else 0
        if wait > _LONGEST_WAIT or host.refusals >= (_REFUSALS if host.has_responded else _REFUSALS // 2):
            _log.info("%s: left alone after %s", origin_of(hop.url), page.answer)
            host.last_word = result
        return result

    async def _send(self, host: _OtherHost, hop: Hop, method: str) -> Response:
        headers = _HEADERS | cookie_header(hop.cookies)
        response = await self._guarded.request(hop.url, no_body, headers=headers, method=method)
        if response.error is Failure.PRIVATE_ADDRESS and not _is_link_local(hop.url):
            host.is_private = True
            earlier = [self._hosts.get(origin_of(each.url)) for each in hop.chain()]
            if all(each is None or each.is_private for each in earlier):
                return await self._as_the_site.request(hop.url, no_body, headers=headers, method=method)
        return response


def _is_link_local(url: str) -> bool:
    """No site links there, and a cloud machine keeps its secrets there."""
    try:
        return ip_address(host_of(url).strip("[]")).is_link_local
    except ValueError:
        return False
