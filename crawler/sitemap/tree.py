"""Walks sitemaps and the indexes above them, breadth first. `urls`, `validate` and the crawl share this.

Each file is read once, however many addresses lead to it, and a fault of one file costs only that file. If an index
lists a.xml and b.xml, and a.xml answers 404, the walk gives the entries of b.xml and one finding.

The caller supplies the `Loader` that fetches a file.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple, Protocol

from crawler import limits
from crawler.config import is_url
from crawler.keys import KeyTable
from crawler.model.failure import Failure
from crawler.model.findings import Finding, FindingCode, Place
from crawler.model.pages import Download, Note
from crawler.sitemap.entries import Entry
from crawler.sitemap.protocol import is_absolute, is_unbroken
from crawler.sitemap.read import PAST_SIZE, SitemapFile, SitemapFormat, open_sitemap
from crawler.sitemap.validate import Validator
from crawler.text import counted
from crawler.web.urls import normalise, origin_of, site_name

# A loader is given an address, and the file or URL of the index that lists it.
Loader = Callable[[str, str | None], Awaitable[Download]]
_DELIVERED = (200, 203)  # 203 is a 200 that a proxy has changed
_DOWNLOADS_AT_ONCE = 2  # the next file arrives while this one is read. Each may be 100 MiB, so more would cost memory
_MOST_STRAY_ORIGINS = 5  # each may cost a request for its robots.txt, so a file must not set the number
_BATCH_ENTRIES = 2_000  # few enough to hold in memory, and enough for the store to write together


class RobotsView(Protocol):
    async def sitemaps(self, origin: str) -> Sequence[str]:
        """The sitemaps that an origin's robots.txt names."""

    async def forbids_google(self, url: str) -> str | None:
        """The line that forbids Googlebot a URL, if one does."""


class Presence(Enum):
    """What is at an address that may hold a sitemap."""

    SITEMAP = auto()
    OURS = auto()  # a sitemap that sitechart wrote
    NOTHING = auto()
    UNAVAILABLE = auto()  # the server failed, so there is no telling


class Batch(NamedTuple):
    """Some entries of one file."""

    source: str  # the file's URL or path
    ours: bool  # sitechart wrote it
    entries: list[Entry]
    urls: list[str | None]  # the normal form of each location; empty when not validating


class _QueuedFile(NamedTuple):
    address: str
    above: tuple[str, ...] = ()  # the indexes that lead here, outermost first
    parent: str | None = None  # where the last of them was read from


class Tree:
    """Collects the findings and counts of every file that it walks."""

    def __init__(
        self,
        load: Loader,
        now: float,
        robots: RobotsView | None,
        clean: Callable[[str], str | None] = normalise,
        *,
        judges_ours: bool = True,
    ) -> None:
        """Without `robots`, files are not validated, and only damage is reported.

        `clean` gives the normal form of an entry's address. Without `judges_ours`, files that sitechart wrote cause no
        finding.
        """
        self.load = load
        self.findings: list[Finding] = []
        self.counts: dict[str, int] = {}  # page entries by file
        self.ours: set[str] = set()  # the addresses of the files that were not judged for being ours
        self.whole: list[str] = []  # the files that were judged and lost no entry
        self.unfetched = False  # a file did not arrive
        self.damaged = False  # entries may be missing, for that or another reason
        self.first_miss = ""  # the first address that was probed in vain, and its response
        self._now = now
        self._robots = robots
        self._clean = clean
        self._judges_ours = judges_ours
        self._listed = KeyTable()  # the page URLs of all files
        self._queued: set[str] = set()
        self._read: set[str] = set()  # addresses after their redirects
        self._presence: dict[str, Presence] = {}
        self._probed: dict[str, Download] = {}  # so that the walk need not download them again

    async def probe(self, address: str) -> Presence:
        """What is at an address. Many sites answer any address with a page, so only the content tells."""
        if address in self._queued:
            return Presence.OURS if address in self.ours else Presence.SITEMAP
        if address not in self._presence:
            download = await self.load(address, None)
            presence = self._presence[address] = _presence_of(download)
            if presence is not Presence.NOTHING:
                self._probed[address] = download
            self.first_miss = self.first_miss or f"{address}: {download.facts.answer}"
        return self._presence[address]

    def report(self, source: str, note: Note, above: Sequence[str] = ()) -> None:
        if source not in self.ours:
            self.findings.append(Finding.of(note.code, source, note.message, tuple(map(Place, above[-1:]))))

    async def walk(self, roots: Iterable[str]) -> AsyncGenerator[Batch]:
        """The page entries of the files that have not been walked yet."""
        waiting = deque(_QueuedFile(root) for root in dict.fromkeys(roots) if root not in self._queued)
        self._queued.update(visit.address for visit in waiting)
        loading: deque[tuple[_QueuedFile, asyncio.Task[Download]]] = deque()
        try:
            while waiting or loading:
                while waiting and len(loading) < _DOWNLOADS_AT_ONCE:
                    visit = waiting.popleft()
                    loading.append((visit, asyncio.create_task(self._download(visit))))
                visit, task = loading.popleft()
                download = await task
                if not (document := self._open(visit, download)):
                    continue
                source = visit.address if is_url(download.url) else download.url
                location = download.url if is_url(download.url) else None
                is_judged = visit.address not in self.ours
                validator = Validator(location, self._listed, self._now) if self._robots and is_judged else None
                count = 0
                for entries in _batches(document.entries(check=validator is not None)):
                    count += len(entries)
                    urls = self._checked(entries, validator, document) if self._robots else []
                    if document.form is SitemapFormat.INDEX:
                        waiting += self._children(entries, visit, download.url)
                    else:
                        yield Batch(source, document.ours or not is_judged, entries, urls)
                if document.form and document.form is not SitemapFormat.INDEX:
                    self.counts[source] = count
                if is_judged:
                    self.damaged |= not document.whole
                    if document.whole:
                        self.whole.append(source)
                    for note in await self._notes(document, count, validator, visit, location):
                        self.report(source, note, visit.above)
        finally:
            for _, task in loading:
                task.cancel()

    async def _download(self, visit: _QueuedFile) -> Download:
        return self._probed.pop(visit.address, None) or await self.load(visit.address, visit.parent)

    def _open(self, visit: _QueuedFile, download: Download) -> SitemapFile | None:
        """None if there is nothing to read, or it has been read under another address."""
        fault = _download_fault(download)
        document = None
        if not fault or fault.code is FindingCode.SITEMAP_TRUNCATED:
            document = open_sitemap(download.body, visit.address, cut=fault is not None)
        is_ours = document.ours if document and document.form else not self.ours.isdisjoint(visit.above[-1:])
        if is_ours and not self._judges_ours:
            self.ours.add(visit.address)
        if fault:
            self._report_lost(visit.address, fault, visit.above)
        elif document and document.form:
            if download.url in self._read:
                return None
            self._read.add(download.url)
        return document

    def _report_lost(self, address: str, note: Note, above: Sequence[str] = ()) -> None:
        if address not in self.ours:
            self.report(address, note, above)
            self.unfetched = True
            self.damaged = True

    def _checked(self, entries: list[Entry], validator: Validator | None, document: SitemapFile) -> list[str | None]:
        urls = [self._clean(entry.loc) if is_absolute(entry.loc) else None for entry in entries]
        if validator and document.form:
            for entry, url in zip(entries, urls):
                validator.check(entry, url, document.form)
        return urls

    def _children(self, entries: list[Entry], visit: _QueuedFile, read_from: str) -> Iterator[_QueuedFile]:
        above = (*visit.above, visit.address)
        for entry in entries:
            # A relative address is invalid, and reported so, but there is no doubt what it means.
            base = read_from if is_url(read_from) else None
            if not (address := normalise(entry.loc, base) if is_unbroken(entry.loc) else None):
                self.damaged = True
            elif address in above or address == read_from:
                note = Note(FindingCode.SITEMAP_CYCLE, f"it lists {address}, which leads back to it")
                if not self._has_just_reported(visit.address, note):
                    self.report(visit.address, note)
            elif len(above) > limits.SITEMAP_DEPTH or len(self._queued) >= limits.SITEMAP_FILES:
                limit = f"{limits.SITEMAP_DEPTH} levels of indexes or {limits.SITEMAP_FILES:,} files"
                note = Note(FindingCode.SITEMAP_PAST_OUR_LIMIT, f"its children are past sitechart's limit of {limit}")
                if not self._has_just_reported(visit.address, note):
                    self._report_lost(visit.address, note)
            elif address not in self._queued:
                self._queued.add(address)
                yield _QueuedFile(address, above, read_from)

    def _has_just_reported(self, source: str, note: Note) -> bool:
        """Thousands of entries of an index may repeat a cycle or pass a limit. It gets one finding for each."""
        return any(finding.url == source and finding.code is note.code for finding in self.findings[-2:])

    async def _notes(
        self, document: SitemapFile, count: int, validator: Validator | None, visit: _QueuedFile, location: str | None
    ) -> list[Note]:
        """All that is wrong with a file that has been read."""
        notes = list(document.faults)
        if validator and self._robots and document.form:
            notes += validator.notes(document, count)
            notes += await _scope_notes(validator, self._robots, visit, location)
            if location and (line := await self._robots.forbids_google(visit.address)):
                notes.append(Note(FindingCode.SITEMAP_BLOCKED, f"Googlebot may not fetch it: {line}"))
        if document.form is SitemapFormat.INDEX and visit.above:
            notes.append(Note(FindingCode.SITEMAP_NESTED_INDEX, f"it is an index, and {visit.above[-1]} lists it"))
        return notes


def _batches(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    while batch := list(islice(entries, _BATCH_ENTRIES)):
        yield batch


def _presence_of(download: Download) -> Presence:
    response = download.facts
    if response.status not in _DELIVERED:
        return Presence.UNAVAILABLE if response.unavailable else Presence.NOTHING
    document = open_sitemap(download.body)
    if document.ours:
        return Presence.OURS
    is_damaged = any(fault.code is FindingCode.SITEMAP_PAST_OUR_LIMIT for fault in document.faults)
    return Presence.SITEMAP if document.form or response.error or is_damaged else Presence.NOTHING


def _download_fault(download: Download) -> Note | None:
    response = download.facts
    if response.status in _DELIVERED and response.error is None:
        return None
    if response.error in (Failure.TOO_LARGE, Failure.OVER_COMPRESSED):
        return Note(FindingCode.SITEMAP_PAST_OUR_LIMIT, PAST_SIZE)
    if response.status in _DELIVERED and response.error in (Failure.TRUNCATED, Failure.TIMEOUT):
        message = f"the download ended after {len(download.body):,} bytes: {response.answer}"
        return Note(FindingCode.SITEMAP_TRUNCATED, message)
    return Note(FindingCode.SITEMAP_HTTP_ERROR, response.detail if response.error is Failure.FILE else response.answer)


async def _scope_notes(
    validator: Validator, robots: RobotsView, visit: _QueuedFile, location: str | None
) -> list[Note]:
    """The faults of entries outside the file's folder.

    The protocol allows those only on another host, and only if that host's robots.txt names the file or an index above
    it.
    """
    notes = []
    for origin, tally in sorted(validator.strays.items(), key=lambda stray: -stray[1].count)[:_MOST_STRAY_ORIGINS]:
        if location is None:
            notes.append(Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists more than one site: {tally}"))
        elif origin == origin_of(location):
            notes.append(Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists URLs outside its own folder: {tally}"))
        elif site_name(origin + "/") == site_name(location):
            notes.append(other_spelling(origin, origin_of(location), tally.count))
        elif not {visit.address, *visit.above} & set(await robots.sitemaps(origin)):
            notes.append(Note(FindingCode.LOC_OUT_OF_SCOPE, f"the robots.txt of {origin} does not name it: {tally}"))
    return notes


def other_spelling(listed: str, own: str, count: int) -> Note:
    return Note(
        FindingCode.SITEMAP_OTHER_SPELLING, f"it lists {counted(count, 'URL')} under {listed}, but the site is at {own}"
    )
