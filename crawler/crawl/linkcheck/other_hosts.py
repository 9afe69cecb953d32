"""Requests to hosts that are not the site's, for --check-external.

Those hosts did not ask for our visit, so each gets one request at a time, with a pause between, and no credentials.
None of them can hold up a run: a host that refuses us, or does not respond, is soon left alone. Its other links then
get the error `host-down`, which breaks none of them. Of 50 links to a host that answers each with a bot challenge, only
the first two are requested, each with HEAD and GET.

Nothing is parsed, so these requests need no worker, and thousands of hosts are no load on the dispatcher.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from ipaddress import ip_address

from msgspec.structs import replace

from crawler.crawl.dispatch.pace import backoff
from crawler.crawl.linkcheck.checker import Checked
from crawler.crawl.workers.messages import Result
from crawler.crawl.workers.signs import accept_header, link_result
from crawler.fetch.client import Client, cookie_header, no_body
from crawler.fetch.config import ClientConfig
from crawler.fetch.credentials import Credentials
from crawler.model.failure import Failure
from crawler.model.pages import LinkKind, PageData, ParseResult
from crawler.web.redirects import Hop
from crawler.web.response import Response
from crawler.web.urls import host_of, origin_of

# These limits are judgements. Larger ones leave fewer links unchecked, and let one bad host hold up the run for longer.
_DELAY = 0.1  # seconds between two requests to one host
_TIMEOUT = 10.0
_HOST_SECONDS = 600  # for one host in one run. The next run begins with what this one did not come to
_RETRIES = 3  # after 1, 2 and 4 s, which together outlast a restart
_RETRIED_IN_VAIN = 3  # links of one host that still failed after those, after which its links are not retried
_LONGEST_WAIT = 5.0  # for a 429
_REFUSALS = 4  # 429s and challenges in a row, after which a host is left alone
_SILENCES = 8  # the same for requests with no response, of which a link takes two. Half if it has never responded
_HOSTS_TO_DOUBT_THE_NETWORK = 3  # a site may well link to one or two hosts that are all dead
_MAY_PASS = (Failure.CONNECTION, Failure.DNS_TEMPORARY)
_SILENT = (*_MAY_PASS, Failure.TIMEOUT, Failure.PROXY)
_HEADERS = {"Connection": "close"}  # thousands of idle connections would use up the file handles
_LEFT_ALONE = Result(0, ParseResult(PageData(error=Failure.HOST_DOWN, detail="it was not requested")))
_log = logging.getLogger(__name__)


@dataclass
class _OtherHost:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    not_before: float = 0.0
    refusals: int = 0
    silences: int = 0
    retried_in_vain: int = 0
    has_responded: bool = False
    is_private: bool = False
    result_for_all: Result | None = None  # of its URLs, once it is left alone or known not to exist


class OtherHosts:
    """A private site may link to private addresses, but a public host can never redirect us to one."""

    def __init__(self, config: ClientConfig, retries: int) -> None:
        config = replace(config, credentials=Credentials(), trusted=frozenset(), timeout=min(config.timeout, _TIMEOUT))
        proxy = frozenset({host_of(config.proxy).strip("[]")} if config.proxy else ())
        self._guarded = Client(replace(config, allow_private=False, named=proxy))
        self._as_the_site = Client(config)
        self._now = asyncio.get_running_loop().time
        self._may_retry = retries > 0
        self._hosts: dict[str, _OtherHost] = {}

    async def close(self) -> None:
        await self._guarded.close()
        await self._as_the_site.close()

    @property
    def requests(self) -> int:
        return self._guarded.requests + self._as_the_site.requests

    @property
    def seem_unreachable(self) -> bool:
        """Whether so many hosts have failed, and none has responded, that our own network must be at fault."""
        hosts = self._hosts.values()
        return len(hosts) >= _HOSTS_TO_DOUBT_THE_NETWORK and not any(host.has_responded for host in hosts)

    async def check_in_turn(
        self, target_ids: Iterable[int], check: Callable[[int], Awaitable[Checked | None]]
    ) -> AsyncIterator[tuple[int, Checked]]:
        """The links to one host. Slow ones tend to stand together, so after a timeout it goes on from the other end."""
        waiting = deque(target_ids)
        deadline = self._now() + _HOST_SECONDS
        while waiting and self._now() < deadline:
            target_id = waiting.popleft()
            if checked := await check(target_id):
                yield target_id, checked
                if checked.check.error is Failure.TIMEOUT:
                    waiting.reverse()

    async def request(self, hop: Hop, method: str, kind: LinkKind) -> Result:
        host = self._hosts.setdefault(origin_of(hop.url), _OtherHost())
        async with host.turn:
            result = await self._paced(host, hop, method, kind)
            if result.reading.facts.status == 429:
                return await self._paced(host, hop, method, kind)
            if method != "GET" or not self._may_retry or host.retried_in_vain >= _RETRIED_IN_VAIN:
                return result
            for attempt in range(1, _RETRIES + 1):
                if not _may_pass(result.reading.facts) or host.result_for_all:
                    return result
                host.not_before = max(host.not_before, self._now() + backoff(attempt))
                result = await self._paced(host, hop, method, kind)
            host.retried_in_vain += _may_pass(result.reading.facts)
            return result

    async def _paced(self, host: _OtherHost, hop: Hop, method: str, kind: LinkKind) -> Result:
        if host.result_for_all:
            return host.result_for_all
        await asyncio.sleep(host.not_before - self._now())
        response = await self._send(host, hop, method, kind)
        if response.error is Failure.DNS and host.has_responded:
            response = replace(response, error=Failure.DNS_TEMPORARY)
        result = link_result(hop.url, response)
        page = replace(result.reading.facts, certificate=response.certificate)
        result = replace(result, reading=ParseResult(page))
        _log.debug("%s %s: %s, %.0f ms", method, hop.url, page.answer, response.latency * 1000)
        wait = 0 if page.error is Failure.PRIVATE_ADDRESS else _DELAY
        if page.status == 429 or (page.throttled and result.retry_after is not None):
            wait = max(result.retry_after or 0, 1.0)
        host.not_before = self._now() + wait
        host.has_responded |= page.status is not None
        host.refusals = host.refusals + 1 if page.status == 429 or page.error is Failure.CHALLENGE else 0
        host.silences = host.silences + 1 if page.error in _SILENT else 0
        is_silent = host.silences >= (_SILENCES if host.has_responded else _SILENCES // 2)
        if page.error is Failure.DNS and method == "GET":  # HEAD has had the same answer
            host.result_for_all = result
        elif wait > _LONGEST_WAIT or host.refusals >= _REFUSALS or is_silent:
            _log.info("%s: left alone after %s", origin_of(hop.url), page.answer)
            host.result_for_all = _LEFT_ALONE
        return result

    async def _send(self, host: _OtherHost, hop: Hop, method: str, kind: LinkKind) -> Response:
        headers = _HEADERS | accept_header(kind) | cookie_header(hop.cookies)
        response = await self._guarded.request(hop.url, no_body, headers=headers, method=method)
        if response.error is Failure.PRIVATE_ADDRESS and not _is_link_local(hop.url):
            host.is_private = True
            earlier = [self._hosts.get(origin_of(each.url)) for each in hop.chain()]
            if all(each is None or each.is_private for each in earlier):
                return await self._as_the_site.request(hop.url, no_body, headers=headers, method=method)
        return response


def _may_pass(page: PageData) -> bool:
    return page.error in _MAY_PASS or (not page.error and (page.status or 0) in range(500, 600))


def _is_link_local(url: str) -> bool:
    """No site links there, and a cloud machine keeps its secrets there."""
    try:
        return ip_address(host_of(url).strip("[]")).is_link_local
    except ValueError:
        return False
