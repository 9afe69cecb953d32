"""Inner URLs that redirect to the home page. Search engines treat that as a soft 404, and the URL's traffic is lost."""

from collections.abc import Iterator

from crawler.audit.redirects import RedirectChain, chain_of
from crawler.audit.result import Audit
from crawler.findings import FindingCode
from crawler.model.results import Finding
from crawler.store.state import Store
from crawler.web.urls import path_of, without_index


class Home:
    """The home page under all its addresses: the roots, the start URL, and where those redirect to."""

    def __init__(self, store: Store, audit: Audit) -> None:
        self._content = audit.columns.content
        urls = {*audit.rules.site.roots, *audit.rules.start}
        chains = [chain_of(store, audit.columns, url_id) for url_id in map(store.urls.find, urls) if url_id]
        self._urls = set(map(without_index, urls | {chain.hops[-1].url for chain in chains if chain.end}))
        self._contents = {self._content[chain.end] for chain in chains}

    def swallows(self, chain: RedirectChain) -> bool:
        """Whether the redirects of an inner URL end there."""
        if not chain.redirects or without_index(path_of(chain.url)) == "/" or without_index(chain.url) in self._urls:
            return False
        address, _, query = chain.hops[-1].url.partition("?")
        if without_index(chain.hops[-1].url) in self._urls:
            return True
        # /?from=old is the home page, and /?page_id=7 is not.
        is_another_page = query and chain.reason is None and self._content[chain.end] not in self._contents
        return without_index(address) in self._urls and not is_another_page


def traffic_sent_home(store: Store, audit: Audit, home: Home) -> Iterator[Finding]:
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
        if not chain.broken and home.swallows(chain):
            yield Finding.of(FindingCode.TRAFFIC_TO_HOME, chain.url, f"{chain} ({', '.join(numbers)})")
