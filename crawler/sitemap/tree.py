"""A tree of sitemaps, walked through a loader that the caller supplies. `urls`, `validate` and the crawl share it."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from crawler import limits
from crawler.config import is_url
from crawler.findings import FindingCode
from crawler.keys import KeyTable
from crawler.model.failure import Failure
from crawler.model.pages import Download, Note
from crawler.model.results import Finding, Source
from crawler.sitemap.elements import Entry
from crawler.sitemap.protocol import is_absolute
from crawler.sitemap.read import PAST_SIZE, Document, SitemapFormat
from crawler.sitemap.validate import Validator
from crawler.web.robots import Robots
from crawler.web.scope import named_sitemaps
from crawler.web.urls import normalise, origin_of, site_name

# A loader is given an address, and the file or URL of the index that lists it.
Loader = Callable[[str, str | None], Awaitable[Download]]
RobotsSitemaps = Callable[[str], Awaitable[Sequence[str]]]
GUESSES = ("sitemap.xml", "sitemap_index.xml", "wp-sitemap.xml")
_AHEAD = 2
_BATCH = 2_000


class Batch(NamedTuple):
    source: str
    ours: bool
    entries: list[Entry]
    urls: list[str | None]  # the normal form of each location; empty when not validating


class _Visit(NamedTuple):
    address: str
    above: tuple[str, ...] = ()  # the indexes that lead here, outermost first
    parent: str | None = None  # where the last of them was read from


class Tree:
    def __init__(
        self, load: Loader, now: float, named_by: RobotsSitemaps | None, clean: Callable[[str], str | None] = normalise
    ) -> None:
        """`named_by` gives the sitemaps in an origin's robots.txt. Without it, only damage is reported."""
        self.findings: list[Finding] = []
        self.counts: dict[str, int] = {}  # page entries by file
        self.unfetched = False  # a file did not arrive
        self.damaged = False  # entries may be missing, for that or another reason
        self.last_guess = ""  # and why it failed
        self._load, self._now, self._named_by, self._clean = load, now, named_by, clean
        self._seen = KeyTable()
        self._guessed: dict[str, Download] = {}

    async def guess(self, addresses: Iterable[str]) -> list[str]:
        """The first address that gives a sitemap. Many sites answer any address with a page."""
        for address in addresses:
            download = await self._load(address, None)
            if download.facts.status == 200 and (download.facts.error or Document(download.body).form):
                self._guessed[address] = download
                return [address]
            self.last_guess = f"{address}: {download.facts.answer}"
        return []

    async def discover(self, url: str) -> list[str]:
        """The sitemaps that a URL stands for: itself, or those of the site if it is a folder."""
        if not url.endswith("/") or "?" in url:
            return [url]
        folders = dict.fromkeys([url, origin_of(url) + "/"])
        itself = await self.guess([url]) if len(folders) > 1 else []
        return (
            itself
            or await robots_sitemaps(self._load, origin_of(url))
            or await self.guess(folder + name for folder in folders for name in GUESSES)
        )

    async def _download(self, visit: _Visit) -> Download:
        return self._guessed.pop(visit.address, None) or await self._load(visit.address, visit.parent)

    def report(self, source: str, note: Note, above: Sequence[str] = ()) -> None:
        self.findings.append(Finding.of(note.code, source, note.message, tuple(map(Source, above[-1:]))))

    async def walk(self, roots: Iterable[str]) -> AsyncGenerator[Batch]:
        met = dict.fromkeys(roots)
        waiting = deque(map(_Visit, met))
        loading: deque[tuple[_Visit, asyncio.Task[Download]]] = deque()
        try:
            while waiting or loading:
                while waiting and len(loading) < _AHEAD:
                    loading.append((waiting[0], asyncio.create_task(self._download(waiting.popleft()))))
                visit, task = loading.popleft()
                download = await task
                if not (document := self._open(visit, download)):
                    continue
                source = visit.address if is_url(download.url) else download.url
                location = download.url if is_url(download.url) else None
                validator = self._named_by and document.form and Validator(location, self._seen, self._now)
                count, entries = 0, document.entries()
                while batch := list(islice(entries, _BATCH)):
                    count += len(batch)
                    urls = self._checked(batch, validator, document.form) if validator and document.form else []
                    if document.form is SitemapFormat.INDEX:
                        waiting += self._children(batch, visit, download.url, met)
                    else:
                        yield Batch(source, document.ours, batch, urls)
                notes = document.faults
                if validator:
                    notes += [*validator.notes(document, count), *await self._strays(validator, visit, location)]
                if document.form is SitemapFormat.INDEX and visit.above:
                    notes.append(
                        Note(FindingCode.SITEMAP_NESTED_INDEX, f"it is an index, and {visit.above[-1]} lists it")
                    )
                elif document.form and document.form is not SitemapFormat.INDEX:
                    self.counts[source] = count
                for note in notes:
                    self.report(source, note, visit.above)
                self.damaged |= not document.whole
        finally:
            for _, task in loading:
                task.cancel()

    def _open(self, visit: _Visit, download: Download) -> Document | None:
        facts = download.facts
        if facts.status == 200 and facts.error is None:
            return Document(download.body, visit.address)
        if facts.error in (Failure.TOO_LARGE, Failure.OVER_COMPRESSED):
            note = Note(FindingCode.SITEMAP_PAST_OUR_LIMIT, PAST_SIZE)
        elif facts.status == 200 and facts.error in (Failure.TRUNCATED, Failure.TIMEOUT):
            note = Note(
                FindingCode.SITEMAP_TRUNCATED, f"the download ended after {len(download.body):,} bytes: {facts.answer}"
            )
        else:
            note = Note(FindingCode.SITEMAP_HTTP_ERROR, facts.detail if facts.error is Failure.FILE else facts.answer)
        self.report(visit.address, note, visit.above)
        self.unfetched = self.damaged = True
        return Document(download.body, visit.address, cut=True) if note.code is FindingCode.SITEMAP_TRUNCATED else None

    def _checked(self, batch: list[Entry], validator: Validator, form: SitemapFormat) -> list[str | None]:
        urls = [self._clean(entry.loc) if is_absolute(entry.loc) else None for entry in batch]
        for entry, url in zip(batch, urls):
            validator.check(entry, url, form)
        return urls

    def _children(self, batch: list[Entry], visit: _Visit, read_from: str, met: dict[str, None]) -> list[_Visit]:
        above = (*visit.above, visit.address)
        children = []
        for entry in batch:
            # A relative address is invalid, and reported so, but there is no doubt what it means.
            if not (address := entry.loc and normalise(entry.loc, read_from if is_url(read_from) else None)):
                self.damaged = True
            elif address in above or address == read_from:
                self.report(
                    visit.address, Note(FindingCode.SITEMAP_CYCLE, f"it lists {address}, which leads back to it")
                )
            elif len(above) > limits.SITEMAP_DEPTH or len(met) >= limits.SITEMAP_FILES:
                self._refuse(visit.address)
            elif address not in met:
                met[address] = None
                children.append(_Visit(address, above, read_from))
        return children

    def _refuse(self, index: str) -> None:
        self.unfetched = self.damaged = True
        if not self.findings or (self.findings[-1].code, self.findings[-1].url) != (
            FindingCode.SITEMAP_PAST_OUR_LIMIT,
            index,
        ):
            limit = f"{limits.SITEMAP_DEPTH} levels of indexes or {limits.SITEMAP_FILES:,} files"
            self.report(
                index, Note(FindingCode.SITEMAP_PAST_OUR_LIMIT, f"its children are past sitechart's limit of {limit}")
            )

    async def _strays(self, validator: Validator, visit: _Visit, location: str | None) -> list[Note]:
        """Entries outside the file's folder are in order only on another host, whose robots.txt names the file."""
        assert self._named_by
        notes = []
        for origin, tally in sorted(validator.strays.items(), key=lambda stray: -stray[1].count)[:5]:
            if location is None:
                notes.append(Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists more than one site: {tally}"))
            elif origin == origin_of(location):
                notes.append(Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists URLs outside its own folder: {tally}"))
            elif site_name(origin + "/") == site_name(location):
                notes.append(other_spelling(origin, origin_of(location), tally.count))
            elif not {visit.address, *visit.above} & set(await self._named_by(origin)):
                notes.append(
                    Note(FindingCode.LOC_OUT_OF_SCOPE, f"the robots.txt of {origin} does not name it: {tally}")
                )
        return notes


async def robots_sitemaps(load: Loader, origin: str) -> list[str]:
    download = await load(origin + "/robots.txt", None)
    return named_sitemaps(Robots(download.body).sitemaps, origin) if download.facts.status == 200 else []


def other_spelling(listed: str, own: str, count: int) -> Note:
    return Note(FindingCode.SITEMAP_OTHER_SPELLING, f"it lists {count:,} URLs under {listed}, but the site is at {own}")
