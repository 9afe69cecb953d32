"""The site's existing sitemaps, read into the store."""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import aclosing

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options, is_url
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.fetch import files
from crawler.findings import FindingCode
from crawler.model.extensions import SitemapExtensions
from crawler.model.pages import Download, Note
from crawler.sitemap.tree import GUESSES, Batch, Tree, other_spelling
from crawler.sitemap.validate import generator_stamp
from crawler.store.listed import ListedFile
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web import dates
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser, origin_of, site_name

_BARE, _EXTENDED = 1, 2


class ExistingSitemaps:
    def __init__(self, store: Store, dispatcher: Dispatcher, scope: Scope, options: Options) -> None:
        self._store, self._dispatcher, self._scope, self._options = store, dispatcher, scope, options
        self._site, self._normalise, self._now = scope.site, Normaliser(options.drop_param), time.time()
        self._files: dict[str, ListedFile] = {}
        self._strays: Counter[tuple[str, str]] = Counter()  # by file and origin
        self._marks = bytearray()  # how a file that is not ours listed each URL

    async def load(self, address: str, index: str | None) -> Download:
        if not is_url(address):
            return files.read(address)
        if index and not is_url(index) and (path := files.beside(index, address)):
            return files.read(path)
        return await self._dispatcher.download(self._site.respelt(self._site.public(address)), limits.SITEMAP_BYTES)

    def _clean(self, loc: str) -> str | None:
        url = self._normalise(loc)
        return url and self._site.public(url)

    async def _named_by(self, origin: str) -> Sequence[str]:
        return self._scope.sitemaps(origin + "/")

    async def _roots(self, tree: Tree) -> list[str]:
        if self._options.sitemap:
            return [self._clean(source) or source if is_url(source) else source for source in self._options.sitemap]
        roots = []
        for root in self._site.roots:
            folders = dict.fromkeys([root, origin_of(root) + "/"])
            guesses = (folder + name for folder in folders for name in GUESSES)
            roots += self._scope.sitemaps(root) or await tree.guess(guesses)
        return roots

    async def read(
        self, has_published: bool, is_old: Callable[[str], bool], on_batch: Callable[[int], None]
    ) -> SitemapImport:
        """`is_old` is shown every URL, and claims those of a site that has moved here."""
        tree = Tree(self.load, self._now, self._named_by, self._clean)
        roots = await self._roots(tree)
        total = old = 0
        async with aclosing(tree.walk(roots)) as batches:
            async for batch in batches:
                claimed = {url for url in batch.urls if url and is_old(url)}
                self._take(batch, claimed, carries=not (batch.ours and has_published))
                total, old = total + len(batch.entries), old + len(claimed)
                on_batch(total)
        self._store.listed.uncarry(lambda number: self._marks[number : number + 1] == bytes([_BARE]))
        for file in self._files.values():
            self._store.listed.add(file if file.ours else _believable(file, self._now))
        self._report_strays(tree)
        if old and not any(file.ids for file in self._files.values()):  # all that it tells of is the old site
            return SitemapImport(findings=tuple(tree.findings))
        return SitemapImport(tuple(roots), tree.counts, tuple(tree.findings), tree.unfetched, tree.damaged)

    def _take(self, batch: Batch, old: set[str], carries: bool) -> None:
        source, entries, urls = batch.source, [], []
        for entry, url in zip(batch.entries, batch.urls):
            if url is None:
                continue
            own = url if self._site.contains(url) else None if url in old else self._site.to_internal(url)
            if own:
                entries.append(entry)
                urls.append(own)
            if own != url and url not in old:
                self._strays[source, origin_of(url)] += 1
        ids = self._store.urls.intern(urls)
        file = self._files.setdefault(source, ListedFile(source, batch.ours, array("I"), array("I"), array("I")))
        file.ids.extend(ids)
        file.dates.extend([dates.parse(entry.lastmod) if entry.lastmod else 0 for entry in entries])
        if carries:
            self._marks.extend(bytes(self._store.urls.size - len(self._marks)))
            for number, entry in zip(ids, entries):
                if entry.extras:
                    self._carry(number, entry.extras)
                self._marks[number] = max(self._marks[number], _EXTENDED if entry.extras else _BARE)

    def _carry(self, number: int, extras: SitemapExtensions) -> None:
        alternates = tuple((code, url) for code, href in extras.alternates if (url := self._clean(href)))
        images = tuple(filter(None, map(self._clean, extras.images)))
        videos = tuple(
            tuple(
                replace(field, text=self._clean(field.text) or "") if field.name.endswith("_loc") else field
                for field in video
            )
            for video in extras.videos
        )
        other = (self._marks[number] == _EXTENDED and self._store.listed.carried(number)) or SitemapExtensions()
        merged = SitemapExtensions(
            other.alternates or alternates,
            other.images or images,
            other.videos or videos,
            other.article or extras.article,
        )
        self._store.listed.carry(number, merged)

    def _report_strays(self, tree: Tree) -> None:
        """The validator judges a file by where it lies; here it is judged against the site being crawled."""
        told = {(finding.code, finding.url) for finding in tree.findings}
        own = {site_name(root): origin_of(root) for root in self._site.roots}
        for (source, origin), count in self._strays.most_common():
            if origin in own.values():
                continue
            if spelling := own.get(site_name(origin + "/")):
                note = other_spelling(origin, spelling, count)
            else:
                note = Note(FindingCode.LOC_OUT_OF_SCOPE, f"it lists {count:,} URLs of another site, {origin}")
            if (note.code, source) not in told:
                told.add((note.code, source))
                tree.report(source, note)


def _believable(file: ListedFile, now: float) -> ListedFile:
    """Mark a generator's stamp, so that it never becomes a lastmod. Today's bare date is one too."""
    stamp = generator_stamp(file.dates)
    for position, date in enumerate(file.dates):
        if date and (date in stamp or date > now - (dates.JUST_NOW if date % limits.DAY else limits.DAY)):
            file.doubted.append(position)
    return file
