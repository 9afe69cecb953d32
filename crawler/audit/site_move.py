"""Judges a migration: each old URL should end, by permanent redirects, on an indexable page of its own.

An old URL that ends in a 404 is `moved-broken`, for example, one that takes a 302 is `moved-temporary`, and an inner
page that ends on the home page is `moved-to-home`. A 410 is taken as a page that was retired on purpose.
"""

from collections import Counter
from collections.abc import Iterator

from crawler import limits
from crawler.audit.redirects import RedirectChain, chain_of, chain_of_move
from crawler.audit.result import Audit
from crawler.keys import key_of
from crawler.model import Record
from crawler.model.failure import Failure
from crawler.model.finding_traits import Severity
from crawler.model.findings import Finding, FindingCode
from crawler.model.verdicts import STILL_INDEXABLE, Reason
from crawler.store.sources import Hop, Move
from crawler.store.state import Store
from crawler.web.urls import path_of, without_index

# The findings that an old URL is known to have or not to have, once its redirects end in a page or a 410.
_CODES_OF_A_WORKING_END = [
    FindingCode.MOVED_BROKEN,
    FindingCode.MOVED_GONE,
    FindingCode.MOVED_TEMPORARY,
    FindingCode.MOVED_TO_HOME,
    FindingCode.MOVED_TO_ONE_PAGE,
    FindingCode.MOVED_NOT_INDEXABLE,
]


class Home:
    """The home page under all its addresses: the roots, the start URL, and where those redirect to."""

    def __init__(self, store: Store, audit: Audit) -> None:
        self._content = audit.columns.content
        urls = {*audit.rules.site.roots, *audit.rules.start}
        chains = [chain_of(store, audit.columns, url_id) for url_id in map(store.urls.find, urls) if url_id]
        self._urls = set(map(without_index, urls | {chain.hops[-1].url for chain in chains if chain.end}))
        self._contents = {self._content[chain.end] for chain in chains}

    def is_end_of(self, chain: RedirectChain) -> bool:
        """Whether a URL that is not itself a home page is redirected to the home page."""
        if not chain.redirects or without_index(path_of(chain.url)) == "/" or without_index(chain.url) in self._urls:
            return False
        address, _, query = chain.hops[-1].url.partition("?")
        if without_index(chain.hops[-1].url) in self._urls:
            return True
        # /?from=old is the home page, and /?page_id=7 is not.
        is_another_page = query and chain.reason is None and self._content[chain.end] not in self._contents
        return without_index(address) in self._urls and not is_another_page


class MoveReport(Record, frozen=True):
    checked: int  # old URLs that were followed to their end
    passed: int  # those of them with no warning or error
    findings: list[Finding]
    cut: int = 0  # old URLs that a limit left unchecked


def check_moves(store: Store, audit: Audit) -> MoveReport:
    def chains() -> Iterator[tuple[Move, RedirectChain]]:
        return ((move, chain_of_move(store, audit.columns, move)) for move in store.listed.moves())

    merged = Counter(key_of(chain.hops[-1].url) for _, chain in chains() if _leads_to_another_page(chain))
    home = Home(store, audit)
    findings = list(traffic_sent_home(store, audit, home))
    checked = passed = cut = 0
    for move, chain in chains():
        if move.cut or chain.reason is Reason.LIMIT:
            cut += 1
        elif move.blocked and chain.broken:
            findings.append(Finding.of(FindingCode.MOVED_BROKEN, move.url, f"{chain}: {move.blocked}"))
            checked += 1
        elif move.blocked:
            findings.append(Finding.of(FindingCode.MOVED_BLOCKED, move.url, f"{chain}: {move.blocked}"))
        elif _is_unreadable(chain.hops[-1]):
            findings.append(Finding.of(FindingCode.PAGE_UNREADABLE, move.url, str(chain)))
        else:
            faults = list(_faults(move, chain, home, merged[key_of(chain.hops[-1].url)]))
            findings += [Finding.of(code, move.url, f"{chain}{detail}") for code, detail in faults]
            checked += 1
            passed += all(code.severity is Severity.NOTICE for code, _ in faults)
    return MoveReport(checked, passed, findings, cut)


def judged_codes(store: Store, audit: Audit) -> Iterator[tuple[str, list[FindingCode]]]:
    """Each old URL with the findings that `check_moves` was able to look for."""
    for move in store.listed.moves():
        chain = chain_of_move(store, audit.columns, move)
        end = chain.hops[-1]
        if move.cut or move.blocked or _is_unreadable(end):
            continue
        codes = [] if audit.options.ignore_robots else [FindingCode.MOVED_BLOCKED]
        if end.status:  # its end was requested
            codes.append(FindingCode.PAGE_UNREADABLE)
            if end.status == 410 or not chain.broken:
                codes += _CODES_OF_A_WORKING_END + [FindingCode.MOVED_WRONG_TARGET] * bool(move.expected)
        yield move.url, codes


def _is_unreadable(end: Hop) -> bool:
    """Whether the crawler was kept from seeing the end, which may still work for a visitor.

    An old host that was given up does not count, since it most likely leads nowhere for anybody.
    """
    if end.error:
        return end.error != Failure.HOST_DOWN and Failure(end.error).unreadable
    return end.status in (429, 430)  # rate limits; 430 is Shopify's


def _faults(move: Move, chain: RedirectChain, home: Home, merged: int) -> Iterator[tuple[FindingCode, str]]:
    """`merged` is how many old pages of other names end where this one does."""
    end = chain.hops[-1]
    is_retired = end.status == 410 and not end.error
    if chain.loops or (chain.broken and not is_retired):
        yield FindingCode.MOVED_BROKEN, ""
        return
    is_misdirected = bool(move.expected) and _without_ending(move.expected) != _without_ending(end.url)
    if is_misdirected:
        yield FindingCode.MOVED_WRONG_TARGET, f", but the list says {move.expected}"
    if is_retired:
        if not is_misdirected:
            yield FindingCode.MOVED_GONE, ""
        return
    if chain.temporary:
        yield FindingCode.MOVED_TEMPORARY, ""
    if home.is_end_of(chain):
        yield FindingCode.MOVED_TO_HOME, ""
        return
    if merged >= limits.MOVED_TO_ONE_PAGE and _leads_to_another_page(chain):
        yield FindingCode.MOVED_TO_ONE_PAGE, f": {merged:,} old URLs end there"
    if chain.reason not in STILL_INDEXABLE:
        yield FindingCode.MOVED_NOT_INDEXABLE, f": {chain.reason if chain.end else 'not on the new site'}"


def _without_ending(url: str) -> tuple[str, str]:
    """People write /d for /d/ or /d/index.html, and mean the same page."""
    address, _, query = url.partition("?")
    return without_index(address).rstrip("/"), query


def _leads_to_another_page(chain: RedirectChain) -> bool:
    """Whether a URL ends under another name. /about.html and /company/about/ are one page that moved."""
    return bool(chain.redirects) and _page_name(chain.url) != _page_name(chain.hops[-1].url)


def _page_name(url: str) -> tuple[str, str]:
    path, _, query = path_of(url).lower().partition("?")
    last_segment = without_index(path).rstrip("/").rpartition("/")[2]
    return last_segment.rsplit(".", 1)[0], query


def traffic_sent_home(store: Store, audit: Audit, home: Home) -> Iterator[Finding]:
    """A finding for each URL of the site that has clicks, impressions or bot hits and redirects to the home page."""

    def redirecting(url: str, url_id: int) -> int:
        url_id = url_id or store.urls.find(url)
        return url_id if audit.columns.fetched[url_id] and audit.columns.redirects[url_id] else 0

    traffic: dict[int, list[str]] = {}
    for row in store.traffic.console_rows():
        if (row.clicks or row.impressions) and (url_id := redirecting(row.url, row.url_id)):
            traffic[url_id] = [f"clicks: {row.clicks or 0:,}, impressions: {row.impressions or 0:,}"]
    for hits in store.traffic.bot_hits():
        if url_id := redirecting(hits.url, hits.url_id):
            traffic.setdefault(url_id, []).append(f"bot hits: {hits.googlebot + hits.bingbot:,}")
    for url_id, numbers in traffic.items():
        chain = chain_of(store, audit.columns, url_id)
        if not chain.broken and home.is_end_of(chain):
            yield Finding.of(FindingCode.TRAFFIC_TO_HOME, chain.url, f"{chain} ({', '.join(numbers)})")
