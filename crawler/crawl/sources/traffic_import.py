"""Search Console's exports and the access logs, joined to the site's URLs and stored.

Of a log, only a page that a search engine's crawler fetched with success becomes a source of the crawl. Its other
requests are counted and never repeated.
"""

import glob
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.config import Options, is_url
from crawler.crawl.sources.old_site import OldSite
from crawler.crawl.sources.search_console import EXPORT_ROWS, Export, ExportRow, read_export
from crawler.crawl.sources.seeds import absolute
from crawler.errors import UsageError
from crawler.model.traffic import BotHits, ConsoleImport, ConsoleRow, LogImport
from crawler.store.state import Store
from crawler.web.scope import Site
from crawler.web.urls import WEB, Normaliser, host_of, origin_of, path_of

if TYPE_CHECKING:  # reading logs needs numpy, whose import would hold up the start of every crawl
    from crawler.crawl.sources.logs.hits import Tally

# Hits are summed in memory, and added to the store when there are this many URLs or hits, so that a log of any size
# needs the same memory.
_MOST_TARGETS = 50_000
_MOST_HITS = 500_000
_MOST_OTHER_HOSTS = 100  # they are counted only to name the commonest in an error, and a client can send any host
# What bots fetch besides pages. Search engines index no page by these names.
_NOT_A_PAGE = re.compile(
    r"\.(?:css|m?js|map|json|xml|txt|gz|rss|atom|webmanifest|ico|png|jpe?g|gif|svg|webp|avif|bmp|woff2?|ttf|otf|eot"
    r"|mp[34]|webm|ogg|mov|m3u8|vtt|wasm|zip)$|^/(?:\.well-known|wp-json|cdn-cgi|_next)/|/admin-ajax\.php$",
    re.I,
)
_IP_ADDRESS = re.compile(r"[\d.]+|\[?[\da-f]*:[\da-f:.]*\]?")


def _log_files(patterns: Iterable[str]) -> list[str]:
    """Each file once. A value may be a pattern such as access.log*, since a rotated log has many files."""
    found: dict[Path, str] = {}
    for pattern in patterns:
        matches = [] if Path(pattern).exists() else sorted(glob.glob(pattern))  # noqa: PTH207 (it may be absolute)
        for path in matches or [pattern]:
            found.setdefault(Path(path).resolve(), path)
    return list(found.values())


def check_logs(patterns: Iterable[str]) -> None:
    """Refuse a file that is no access log before the crawl begins. A pipe can be read only once, so it is skipped."""
    from crawler.crawl.sources.logs.files import blocks, is_pipe

    paths = _log_files(patterns)
    files = [path for path in paths if not is_pipe(path)]
    has_lines = [any(block.good.number for block in blocks(path)) for path in files]
    if paths and files == paths and not any(has_lines):  # one empty file among others has just been rotated
        raise UsageError(f"--access-log {paths[0]}: it is empty")


def read_exports(paths: Iterable[str], belongs: Callable[[str], bool]) -> list[Export]:
    """`belongs` tells whether an address is one of the site, or of the old site in a migration."""
    exports = list(map(read_export, dict.fromkeys(paths)))
    for path, rows in exports:
        if rows and not any(belongs(row.address) for row in rows):
            raise UsageError(f"--search-console {path}: its URLs are of another site, such as {rows[0].address[:200]}")
    if exports and not any(export.rows for export in exports):
        raise UsageError(f"--search-console {exports[0].path}: it has no table of URLs. Give the whole download")
    return exports


def import_for_build(store: Store, site: Site, options: Options) -> None:
    """Join files to the stored crawl. A URL that it did not meet is counted, and stays unknown."""
    states = store.states.get() or b""

    def known(urls: Sequence[str]) -> list[int]:
        return [url_id if url_id < len(states) and states[url_id] else 0 for url_id in map(store.urls.find, urls)]

    is_listed = options.moved_from and not is_url(options.moved_from)
    old_origins = dict.fromkeys(origin_of(move.url) for move in store.listed.moves()) if is_listed else {}
    traffic = TrafficImport(store, site, options, known, old_origins)
    if options.search_console:
        traffic.add_exports(read_exports(options.search_console, lambda address: bool(traffic.url_of(address))))
    if options.access_log:
        check_logs(options.access_log)
        for _ in traffic.add_logs(options.access_log):
            pass


class TrafficImport:
    """Replaces what the store holds of each kind of file. URLs of a migration's old site are stored as they are."""

    def __init__(
        self,
        store: Store,
        site: Site,
        options: Options,
        ids_of: Callable[[Sequence[str]], list[int]],
        old_origins: Iterable[str],
    ) -> None:
        self.old_urls: list[str] = []  # those that had traffic
        self._traffic = store.traffic
        self._site = site
        self._ids_of = ids_of
        self._normalise = Normaliser(options.drop_param)
        self._old_site = OldSite(site.roots[0], options, old_origins)
        known = (*site.roots, *map(site.fetch_url, site.roots), *self._old_site.addresses)
        self._origins = {host_of(url).removeprefix("www."): origin_of(url) for url in reversed(known)}
        self._other_hosts: Counter[str] = Counter()

    def url_of(self, address: str) -> str | None:
        url = absolute(address, self._old_site.root, self._normalise)
        return url and (self._site.to_internal(url) or (url if self._old_site.contains(url) else None))

    def _ids(self, urls: Sequence[str]) -> list[int]:
        """The id of each URL of the site, and 0 for one of an old host. Old URLs are added to `old_urls`."""
        self.old_urls += filter(self._old_site.contains, urls)
        own = list(filter(self._site.contains, urls))
        ids = dict(zip(own, self._ids_of(own)))
        return [ids.get(url, 0) for url in urls]

    def add_exports(self, exports: Sequence[Export]) -> None:
        """Rows of one URL add up. A row that two exports both hold, as filtered ones do, counts once."""
        totals: dict[str, ExportRow] = {}
        elsewhere = set()
        earlier: set[ExportRow] = set()
        for export in exports:
            for row in export.rows:
                if not (url := self.url_of(row.address)):
                    elsewhere.add(row.address)
                elif row not in earlier:
                    totals[url] = _sum(totals[url], row) if url in totals else row
            earlier.update(export.rows)
        ids = self._ids(list(totals))
        self._traffic.clear_console()
        self._traffic.add_console_rows(
            ConsoleRow(url, url_id, row.clicks, row.impressions, row.index_status)
            for (url, row), url_id in zip(totals.items(), ids)
        )
        own = sum(map(self._site.contains, totals))
        summary = ConsoleImport(
            files=tuple(export.path for export in exports),
            urls=own,
            elsewhere=len(elsewhere),
            unknown=own - sum(map(bool, ids)),
            capped=any(EXPORT_ROWS - 1 <= len(export.rows) <= EXPORT_ROWS for export in exports),
        )
        self._traffic.console.put(summary)

    def add_logs(self, patterns: Iterable[str]) -> Iterator[int]:
        """Import access logs. Yields the number of lines read so far, after each block."""
        from crawler.crawl.sources.logs.files import blocks, without_copies
        from crawler.crawl.sources.logs.hits import Tally

        self._traffic.clear_logs()
        paths = without_copies(_log_files(patterns))
        lines = good_lines = own_hits = 0
        days: set[date] = set()
        tally = Tally()
        for path in paths:
            for block in blocks(path):
                lines += block.lines
                good_lines += block.good.number
                days |= block.good.days
                tally.add(block.good.hits)
                if tally.targets > _MOST_TARGETS or tally.hits > _MOST_HITS:
                    own_hits += self._store(tally)
                yield lines
        own_hits += self._store(tally)
        if self._other_hosts and not any(True for _ in self._traffic.bot_hits()):
            host = self._other_hosts.most_common(1)[0][0]
            raise UsageError(f"--access-log {paths[0]}: its requests are for another site, {host[:100]}")
        unknown = self._give_ids_to_pages()
        period = (min(days).isoformat(), max(days).isoformat()) if days else ("", "")
        self._traffic.logs.put(LogImport(tuple(paths), lines, lines - good_lines, own_hits, *period, unknown))

    def _store(self, tally: "Tally") -> int:
        """Move a tally's hits into the store. Gives the number of those on the site itself."""
        rows = [BotHits(url, 0, *totals) for target, totals in tally.drain() if (url := self._requested(*target))]
        self._traffic.add_hits(rows)
        return sum(row.googlebot + row.bingbot for row in rows if self._site.contains(row.url))

    def _requested(self, host: str, target: str) -> str | None:
        """The URL of a logged request.

        With no host, it is on the old site in a migration, and else on the start URL's.
        """
        if target.startswith(WEB):
            host = target.split("/")[2]
            target = path_of(target + "/" * (target.count("/") < 3))
        if not target.startswith("/"):
            return None
        name = re.sub(r":\d+$", "", host.lower()).removeprefix("www.")
        origin = self._origins.get(name)
        if not origin and "." in name and not _IP_ADDRESS.fullmatch(name):
            if name in self._other_hosts or len(self._other_hosts) < _MOST_OTHER_HOSTS:
                self._other_hosts[name] += 1
            return None
        return self.url_of((origin or origin_of(self._old_site.root)) + target)

    def _give_ids_to_pages(self) -> int:
        """Make the pages that bots fetched URLs of the crawl. Gives how many of the site's pages got no id."""
        unknown = 0

        def ids_of_pages(urls: list[str]) -> list[int]:
            nonlocal unknown
            pages = [url for url in urls if not _NOT_A_PAGE.search(path_of(url).partition("?")[0])]
            ids = dict(zip(pages, self._ids(pages)))
            unknown += sum(self._site.contains(url) and not url_id for url, url_id in ids.items())
            return [ids.get(url, 0) for url in urls]

        self._traffic.number_fetched(ids_of_pages)
        return unknown


def _sum(first: ExportRow, second: ExportRow) -> ExportRow:
    def added(one: int | None, other: int | None) -> int | None:
        return other if one is None else one + (other or 0)

    clicks = added(first.clicks, second.clicks)
    impressions = added(first.impressions, second.impressions)
    return ExportRow(first.address, clicks, impressions, second.index_status or first.index_status)
