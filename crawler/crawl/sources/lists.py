"""The lists of URLs that the user gives, sorted into seeds and the old URLs of a migration.

With --moved-from https://old.example, a row of a --seed file that names https://old.example/a is an old URL, whose
redirects are checked. A row on the site that is crawled is a seed.

The lists are read before the first request, so that a bad file costs no crawl.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from crawler.codec import BROKEN_CHARACTER
from crawler.config import Options, is_url
from crawler.crawl.sources.old_site import OldSite
from crawler.crawl.sources.saved_files import ListError, Table, content_of, tables_in
from crawler.crawl.sources.search_console import Export
from crawler.crawl.sources.seeds import absolute
from crawler.crawl.sources.traffic_import import check_logs, read_exports
from crawler.errors import UsageError
from crawler.fetch.config import typed_url
from crawler.model import Record
from crawler.sitemap import columns
from crawler.sitemap.read import SitemapFormat, open_sitemap
from crawler.sitemap.redirect_maps import MoveColumns, move_columns
from crawler.sitemap.text_lists import HEAD_ROWS, Row, is_address
from crawler.web.urls import host_of, normalise, origin_of, site_name

_XML = (SitemapFormat.URLSET, SitemapFormat.INDEX, SitemapFormat.FEED)


class Lists(Record, frozen=True):
    seeds: list[str] = []  # as written
    old_urls: dict[str, str] = {}  # each with its new address as written, if a list has one
    old_lists: set[str] = set()  # the values of --sitemap and --moved-from that held only old URLs
    old_origins: dict[str, str] = {}  # the origins in the file that --moved-from names, by site name
    exports: list[Export] = []  # of Search Console


def read_lists(start: str, options: Options) -> Lists:
    """`start` is the start URL as typed."""
    reader = _Reader(typed_url(start), options)
    for source in options.seed:
        reader.read_seeds(source)
    if options.moved_from and not is_url(options.moved_from):
        reader.read_old_list("--moved-from", options.moved_from)
    if options.moved_from or options.map:
        for source in options.sitemap:
            if not is_url(source):
                reader.read_old_list("--sitemap", source)
    reader.lists.exports.extend(read_exports(options.search_console, reader.is_own_or_old))
    if options.access_log:
        check_logs(options.access_log)
    return reader.lists


class _Reader:
    def __init__(self, start: str, options: Options) -> None:
        self.lists = Lists()
        self._start = start
        self._old_site = OldSite(start, options)
        own = [start, *map(typed_url, filter(None, (options.public_url, *options.allow_host)))]
        self._own_names = set(map(site_name, own))
        self._subdomains = tuple("." + host_of(url).removeprefix("www.") for url in own if options.subdomains)

    def _is_own(self, address: str) -> bool:
        url = absolute(address, self._start)
        return url is not None and (site_name(url) in self._own_names or host_of(url).endswith(self._subdomains))

    def is_own_or_old(self, address: str) -> bool:
        url = absolute(address, self._start)
        is_listed = url is not None and site_name(url) in self.lists.old_origins
        return is_listed or self._is_own(address) or self._old_url(address) is not None

    def _old_url(self, address: str) -> str | None:
        url = absolute(address, self._old_site.root)
        return url if url and self._old_site.contains(url) else None

    def _with_moves(self, tables: Iterator[Table], *, all_old: bool) -> Iterator[tuple[Table, MoveColumns]]:
        """Each table with its columns of old and new URLs. With `all_old`, a URL of any site counts as an old one."""
        is_old = bool if all_old else lambda address: bool(self._old_url(address))
        beside_crawl = False
        for table in tables:
            found = move_columns(table.columns, table.head, is_old, self._is_own, beside_crawl=beside_crawl)
            beside_crawl |= found.is_crawl
            yield table, found

    def read_seeds(self, source: str) -> None:
        if is_url(source):
            self._add_seed(source)
            return
        tables = _tables("--seed", source, _content("--seed", source))
        for table, (old, new, _) in self._with_moves(tables, all_old=False):
            holds_old = any(self._old_url(each) for column in table.columns for each in column.addresses)
            position = old if holds_old else columns.page_column(table.columns, self._is_own).position
            # Bare paths are the old site's, unless their column also has full URLs of the new one.
            column = next(each for each in table.columns if each.position == position)
            has_own = any(self._is_own(each) for each in column.addresses if not each.startswith("/"))
            for row, address in _addresses("--seed", source, table, position):
                if holds_old and (new is not None or not has_own) and (url := self._old_url(address)):
                    self._add_old(url, row, new)
                else:
                    self._add_seed(address)

    def _add_seed(self, address: str) -> None:
        """A bare path is a page of the site that is crawled."""
        if not address.startswith("/") and (url := self._old_url(address)):
            self.lists.old_urls.setdefault(url, "")
        else:
            self.lists.seeds.append(address)

    def _add_old(self, url: str, row: Row, new: int | None) -> None:
        expected = "" if new is None else row.cell(new)
        self.lists.old_urls[url] = self.lists.old_urls.get(url) or (expected if is_address(expected) else "")

    def read_old_list(self, flag: str, source: str) -> None:
        """An XML sitemap is left for the walk through the sitemaps, which follows an index and reports damage."""
        content = _content(flag, source)
        all_old = flag == "--moved-from"
        if (sitemap := open_sitemap(content)).form in _XML:
            if all_old:
                self._note_origins(normalise(entry.loc) for entry in islice(sitemap.entries(), HEAD_ROWS))
            return
        holds_others = False
        # A crawler's export has the crawled sites in its first table. Its other tables also name the sites that those
        # link to, which did not move.
        crawled: set[str] = set()
        for table, (old, new, is_crawl) in self._with_moves(_tables(flag, source, content), all_old=all_old):
            sites = set()
            for row, address in _addresses(flag, source, table, old):
                url = absolute(address, self._old_site.root) if all_old else self._old_url(address)
                if not url:
                    holds_others |= self._is_own(address)
                elif not (is_crawl and crawled) or site_name(url) in crawled:
                    self._add_old(url, row, new)
                    sites.add(site_name(url))
                    self._note_origins([url] if all_old else [])
            crawled = crawled or (sites if is_crawl else set())
        if not holds_others:
            self.lists.old_lists.add(source)

    def _note_origins(self, urls: Iterable[str | None]) -> None:
        for url in filter(None, urls):
            self.lists.old_origins.setdefault(site_name(url), origin_of(url))


@contextmanager
def _errors_in(place: str) -> Iterator[None]:
    try:
        yield
    except ListError as error:
        raise UsageError(f"{place}: {error}") from None


def _content(flag: str, path: str) -> bytes:
    with _errors_in(f"{flag} {path}"):
        return content_of(path)


def _tables(flag: str, path: str, content: bytes) -> Iterator[Table]:
    found = False
    with _errors_in(f"{flag} {path}"):
        for table in tables_in(content, Path(path).name):
            found = True
            yield table
        if not found:
            raise ListError("it holds no URL. Expected one a line, or a table with a column of them")


def _addresses(flag: str, path: str, table: Table, position: int) -> Iterator[tuple[Row, str]]:
    with _errors_in(f"{flag} {path}: {table.name}" if table.name else f"{flag} {path}"):
        for row in table.rows:
            if not is_address(address := row.cell(position)):
                continue
            if BROKEN_CHARACTER in address:  # it would be requested, and reported as dead
                raise ListError(f"line {row.line} has a broken character: {address[:100]!r}. Save the file as UTF-8")
            yield row, address
