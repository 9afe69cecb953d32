"""From an audit to a set that is ready to publish, with its ledger, its changes and the guard's verdict."""

import shutil
from array import array
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from crawler import limits
from crawler.audit.audit import Auditor
from crawler.fetch import files
from crawler.model.verdicts import Reason
from crawler.publish import guard, swap
from crawler.publish.hosting import INDEX, homes
from crawler.publish.layout import Layout
from crawler.sitemap.read import Document, SitemapFormat
from crawler.store.arrays import unpacked
from crawler.store.published import Changes, PublishManifest, SizeBaseline
from crawler.web.urls import normalise


def _replaced(index: Path) -> tuple[int, set[Path]]:
    """The number of URLs in the sitemap that lies in the publish folder, and the files beside it that it names."""
    document = Document(files.read(index).body)
    if document.form is not SitemapFormat.INDEX:
        return sum(1 for _ in document.entries()), set()
    urls = filter(None, (normalise(entry.loc) for entry in document.entries()))
    children = {path for url in urls if (path := files.beside(index, url))}
    documents = (Document(files.read(child).body) for child in children)
    return sum(1 for each in documents if each.form is not SitemapFormat.INDEX for _ in each.entries()), children


class Plan:
    def __init__(self, audit: Auditor, before: PublishManifest) -> None:
        evidence, options = audit.evidence, audit.evidence.options
        self._audit, self._before, self._now, store = audit, before, evidence.now, evidence.store
        folder = str(Path(options.publish_dir).absolute()) if options.publish_dir else ""
        self.folder = swap.folder_of(store, folder)
        self.homes = homes(evidence.scope.site.roots, options.sitemap_url)

        peaks, ours = guard.standing(before.peaks, self._now), set[Path]()
        if before.folder == folder:
            ours = {self.folder / file.name for file in before.files}
        if not ours:
            replaced = [_replaced(self.folder / home.folder / INDEX) for home in self.homes]
            peaks = peaks or [SizeBaseline(self._now, sum(total for total, _ in replaced))]
            ours = {child for _, children in replaced for child in children}
        present = (path for home in self.homes for path in (self.folder / home.folder).glob("sitemap-*"))
        foreign = {path.relative_to(self.folder).as_posix() for path in present if path not in ours}

        staged = store.folder / swap.STAGED
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        sections = audit.sections
        layout = Layout(audit, before, self.homes, foreign, staged)
        self._was_in, self._is_in = unpacked("I", before.placement, audit.verdicts.size), layout.placement
        self.changes = self._changes()
        size, kept, regrouped = self._sizes([file.section for file in layout.files])
        self.refusal = self._refusal(size.total, kept, peaks)
        if regrouped:
            peaks = [replace(peak, sections={}) for peak in peaks]
        self.manifest = PublishManifest(
            folder=folder,
            files=tuple(layout.files),
            lines=tuple(layout.lines),
            peaks=guard.extended([] if options.force else peaks, size),
            sections=sections.paths,
            content_key=evidence.crawl.recipe.content_key,
            placement=layout.placement.tobytes(),
            claimed=evidence.claimed.tobytes(),
            missed=evidence.missed.tobytes(),
            **self._memory(),
        )

    def _changes(self) -> Changes:
        added = array("I", (n for n, (was, now) in enumerate(zip(self._was_in, self._is_in)) if now and not was))
        removed = array("I", (n for n, (was, now) in enumerate(zip(self._was_in, self._is_in)) if was and not now))
        changed = array("I", (number for number in self._audit.dating.announced if self._was_in[number]))
        reasons = tuple(self._audit.verdicts.reason[number] or Reason.NOT_FOUND for number in removed)
        return Changes(not self._before.files, False, added.tobytes(), changed.tobytes(), removed.tobytes(), reasons)

    def _sizes(self, sections: list[str]) -> tuple[SizeBaseline, Counter[str], bool]:
        """The new set's size; its size by the sections of the old one; and whether any URL changed its section."""
        old = ["", *(file.section for file in self._before.files)]
        sizes, kept, regrouped = Counter[str](), Counter[str](), False
        for (was, now), count in Counter(zip(self._was_in, self._is_in)).items():
            if now:
                sizes[sections[now - 1]] += count
                kept[old[was] if was else sections[now - 1]] += count
                regrouped |= was > 0 and old[was] != sections[now - 1]
        return (
            SizeBaseline(self._now, sizes.total(), {name: count for name, count in sizes.items() if name}),
            kept,
            regrouped,
        )

    def _refusal(self, total: int, sections: Counter[str], peaks: list[SizeBaseline]) -> str | None:
        options = self._audit.evidence.options
        if not total:  # not even --force: the schema allows no empty sitemap
            fault: str | None = "it is empty"
        else:
            fault = None if options.force else guard.collapse(total, sections, peaks, options.max_loss)
        if not fault:
            return None
        met: Iterable[Reason | None] = (each for each in self._audit.verdicts.reason if each is not Reason.NOT_FOUND)
        reasons = guard.main_reasons(self.changes.reasons or met)
        return fault + (f" (left out: {reasons})" if reasons else "")

    def _memory(self) -> dict[str, bytes]:
        """A URL that left the set is remembered, with its date, for as long as it is checked again."""
        lastmod, content = array("I", self._audit.verdicts.lastmod), self._audit.dating.content
        removed = unpacked("I", self._before.removed, len(lastmod))
        for number, (was, now) in enumerate(zip(self._was_in, self._is_in)):
            if was and not now:
                removed[number] = self._now
            elif removed[number] and (now or self._now - removed[number] > limits.RECHECK):
                removed[number] = 0
            if not (now or removed[number]):
                lastmod[number] = content[number] = 0
        return {"lastmod": lastmod.tobytes(), "content": content.tobytes(), "removed": removed.tobytes()}
