"""Reads the site's existing sitemaps into the store: the URLs, their dates and their extensions.

Extensions that a sitemap has, such as a page's videos, are *carried over* into the generated sitemaps. Files that
sitechart published are stored too, but cause no finding, and do not keep the site's own from being read.
"""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from enum import IntEnum

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options, is_url
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.fetch import files
from crawler.model.extensions import SitemapExtensions, Video
from crawler.model.findings import FindingCode
from crawler.model.pages import Download, Note
from crawler.model.runs import Progress
from crawler.sitemap.discovery import Discovery
from crawler.sitemap.entries import Entry
from crawler.sitemap.tree import Batch, Tree, other_spelling
from crawler.sitemap.validate import generator_stamp
from crawler.store.sources import ListedFile, SitemapImport
from crawler.store.state import Store
from crawler.text import counted
from crawler.web import dates
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser, normalise, origin_of, site_name

# Is shown each listed URL of another host, and returns True if it takes that as an old URL of a migration.
TakeStray = Callable[[str], bool]


class _Listed(IntEnum):
    """How the site's own sitemaps list a URL."""

    NOT = 0
    BARE = 1
    WITH_EXTENSIONS = 2


class _SiteRobots:
    """The robots.txt files that the crawl has read."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def sitemaps(self, origin: str) -> Sequence[str]:
        return self._scope.sitemaps(origin + "/")

    async def forbids_google(self, url: str) -> str | None:
        return self._scope.forbids_google(self._scope.site.public(url))


class ExistingSitemaps:
    """Reads once: either the sitemaps that the user gave, or those that it discovers."""

    def __init__(
        self, store: Store, dispatcher: Dispatcher, scope: Scope, options: Options, progress: Callable[[Progress], None]
    ) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._site = scope.site
        self._progress = progress
        self._normalise = Normaliser(options.drop_param)
        self._now = time.time()
        self._robots = _SiteRobots(scope)
        self._tree = Tree(self.load, self._now, self._robots, self._clean, judges_ours=False)
        self._files: dict[str, ListedFile] = {}
        self._entries = 0
        self._strays: Counter[tuple[str, str]] = Counter()  # URLs outside the site, by file and origin
        self._has_old_urls = False
        # What a sitemap lists is published, and members may get one that lists more. So only the sitemaps that the
        # user named are requested with the login.
        self._as_visitor = not options.sitemap
        self._listed = bytearray()  # a _Listed for each URL id

    async def load(self, address: str, index: str | None) -> Download:
        if not is_url(address):
            return files.read(address)
        if index and not is_url(index) and (path := files.beside(index, address)):
            return files.read(path)
        url = self._site.respelt(self._site.public(normalise(address) or address))
        return await self._dispatcher.download(url, limits.SITEMAP_BYTES, anonymous=self._as_visitor)

    def _clean(self, loc: str) -> str | None:
        url = self._normalise(loc)
        return url and self._site.public(url)

    async def read_given(self, sources: Iterable[str], take_stray: TakeStray) -> SitemapImport:
        roots = [(self._clean(source) or source) if is_url(source) else source for source in sources]
        await self._walk(roots, take_stray)
        return self._finish(roots)

    async def read_discovered(self, linked: Sequence[str], take_stray: TakeStray) -> SitemapImport:
        remembered = self._store.listed.own_sitemaps.get() or {}
        own: dict[str, list[str]] = {}
        roots: list[str] = []
        for folder in self._site.roots:
            discovery = Discovery(self._tree, self._robots, remembered.get(folder, ()))
            named = linked if folder == self._site.roots[0] else ()
            found = await discovery.of_site(folder, named)
            await self._walk(found, take_stray)
            displaced = await discovery.displaced(folder, named, found)
            await self._walk(displaced, take_stray)
            own[folder] = [address for address in dict.fromkeys(found + displaced) if address not in self._tree.ours]
            roots += found + displaced
        self._store.listed.own_sitemaps.put(remembered | own)
        return self._finish(roots)

    async def _walk(self, roots: list[str], take_stray: TakeStray) -> None:
        # Extension data in our own files is carried over only into a folder that has not published them.
        has_published = self._store.manifest.exists()
        async with aclosing(self._tree.walk(roots)) as batches:
            async for batch in batches:
                entries, ids = self._take(batch, take_stray)
                if not (batch.ours and has_published):
                    self._carry_all(entries, ids)
                self._entries += len(batch.entries)
                self._progress(Progress("reading sitemaps", self._entries))

    def _finish(self, roots: list[str]) -> SitemapImport:
        tree = self._tree
        listed = self._listed
        self._store.listed.uncarry(lambda url_id: url_id < len(listed) and listed[url_id] == _Listed.BARE)
        for file in self._files.values():
            self._store.listed.add(file if file.ours else _with_stamps_marked(file, self._now))
        self._report_strays()
        if self._has_old_urls and not any(file.ids for file in self._files.values()):  # they tell only of the old site
            return SitemapImport(findings=tuple(tree.findings), whole=tuple(tree.whole))
        return SitemapImport(
            tuple(dict.fromkeys(roots)),
            tree.counts,
            tuple(tree.findings),
            tree.unfetched,
            tree.damaged,
            tuple(tree.whole),
        )

    def _take(self, batch: Batch, take_stray: TakeStray) -> tuple[list[Entry], list[int]]:
        """Store the entries that are on the site. Gives them, and the id of each."""
        entries = []
        urls = []
        for entry, url in zip(batch.entries, batch.urls):
            if url and not self._site.contains(url):
                if take_stray(url):
                    self._has_old_urls = True
                    continue
                self._strays[batch.source, origin_of(url)] += 1
                url = self._site.to_internal(url)
            if url:
                entries.append(entry)
                urls.append(url)
        ids = self._store.urls.intern(urls)
        empty = ListedFile(batch.source, batch.ours, array("I"), array("I"), array("I"))
        file = self._files.setdefault(batch.source, empty)
        file.ids.extend(ids)
        file.dates.extend([dates.parse(entry.lastmod) if entry.lastmod else 0 for entry in entries])
        return entries, ids

    def _carry_all(self, entries: list[Entry], ids: list[int]) -> None:
        self._listed.extend(bytes(self._store.urls.size - len(self._listed)))
        for url_id, entry in zip(ids, entries):
            if entry.extras:
                self._carry(url_id, entry.extras)
                self._listed[url_id] = _Listed.WITH_EXTENSIONS
            elif not self._listed[url_id]:
                self._listed[url_id] = _Listed.BARE

    def _carry(self, url_id: int, extras: SitemapExtensions) -> None:
        """Carry a URL's extensions over. Several files can list one URL, each with one kind of extension."""
        is_repeat = self._listed[url_id] == _Listed.WITH_EXTENSIONS
        earlier = (is_repeat and self._store.listed.carried(url_id)) or SitemapExtensions()
        merged = SitemapExtensions(
            earlier.alternates or tuple((code, url) for code, href in extras.alternates if (url := self._clean(href))),
            earlier.images or tuple(filter(None, map(self._clean, extras.images))),
            earlier.videos or tuple(map(self._clean_video, extras.videos)),
            earlier.article or extras.article,
        )
        self._store.listed.carry(url_id, merged)

    def _clean_video(self, video: Video) -> Video:
        return tuple(
            replace(field, text=self._clean(field.text) or "") if field.name.endswith("_loc") else field
            for field in video
        )

    def _report_strays(self) -> None:
        """Report the URLs that are not on the crawled site.

        The validator only compares them with the file's own URL.
        """
        reported = {(finding.code, finding.url) for finding in self._tree.findings}
        own = {site_name(root): origin_of(root) for root in self._site.roots}
        for (source, origin), count in self._strays.most_common():
            if origin in own.values() or self._files[source].ours:
                continue
            if spelling := own.get(site_name(origin + "/")):
                note = other_spelling(origin, spelling, count)
            else:
                note = Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists {counted(count, 'URL')} of another site, {origin}")
            if (note.code, source) not in reported:
                reported.add((note.code, source))
                self._tree.report(source, note)


def _with_stamps_marked(file: ListedFile, now: float) -> ListedFile:
    """Mark the dates that only say when the sitemap was generated, so that none becomes a lastmod.

    Those are a date that nearly all entries share, the time of our request, and today's date with no time.
    """
    stamp = generator_stamp(file.dates)
    for position, date in enumerate(file.dates):
        if date and (date in stamp or date > now - (dates.JUST_NOW if date % limits.DAY else limits.DAY)):
            file.doubted.append(position)
    return file
