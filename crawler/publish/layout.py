"""The new set, written into the state: a URL stays in its file, and files split by count and by bytes."""

import gzip
import mmap
import re
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path

from msgspec.structs import replace
from xxhash import xxh3_64

from crawler import limits
from crawler.audit.audit import Auditor
from crawler.audit.sections import NEWS
from crawler.config import pairs
from crawler.errors import UsageError
from crawler.keys import zeros
from crawler.model.extensions import SitemapExtensions
from crawler.publish import html_sitemap
from crawler.publish.hosting import INDEX, SitemapLocation
from crawler.sitemap import write
from crawler.store.arrays import unpacked
from crawler.store.published import File, PublishManifest

_ROOM = limits.FILE_BYTES - len(write.urlset_start(True)) - len(write.URLSET_END)


class Part:
    """One file in the making. Its entries are positions in the spool, which is in the order of the URLs."""

    def __init__(self, root: int, section: str, number: int, most: int) -> None:
        self.root, self.section, self.number, self._most = root, section, number, most
        self.entries, self.size = array("I"), 0

    def take(self, entry: int, size: int) -> bool:
        if len(self.entries) >= self._most or self.size + size > _ROOM:
            return False
        self.entries.append(entry)
        self.size += size
        return True


class Layout:
    def __init__(
        self, audit: Auditor, manifest: PublishManifest, homes: list[SitemapLocation], foreign: set[str], folder: Path
    ) -> None:
        """`foreign` names the files in the publish folder that are not ours to replace."""
        self._audit, self._verdicts, self._options = audit, audit.verdicts, audit.evidence.options
        self._ledger, self._homes, self._foreign, self._folder = manifest, homes, foreign, folder
        self._before = {file.name: file for file in manifest.files}
        self._ids, self._offsets = array("I"), array("Q", [0])
        self._parts: dict[tuple[int, str], dict[int, Part]] = defaultdict(dict)
        self.files: list[File] = []  # children before their index
        self.lines: list[str] = []
        self.placement = zeros("I", self._verdicts.size)
        with tempfile.TemporaryFile(dir=folder) as self._spooled:
            self._place(self._spool(self._spooled.write))
            self._spooled.flush()
            for root, home in enumerate(homes):
                self._write_set(root, home)

    def _entries(self) -> Iterator[tuple[int, int, str, bytes]]:
        """Number, root, section and XML of every entry."""
        verdicts, evidence, options = self._verdicts, self._audit.evidence, self._options
        rules = [
            [(value, re.compile(rule)) for value, rule in pairs(each)]
            for each in (options.changefreq, options.priority)
        ]
        has_rules, hints = any(rules), ["", ""]
        for number, url in evidence.store.urls.all(in_order=True):
            if verdicts.reason[number] is not None:
                continue
            root = evidence.scope.site.root_of(url)
            if has_rules:
                hints = [next((value for value, rule in each if rule.search(url)), "") for each in rules]
            extras = evidence.store.pages.fit(number) if self._audit.extended[number] else None
            if extras and extras.article:
                yield number, root, NEWS, write.url(url, extras=SitemapExtensions(article=extras.article))
                extras = replace(extras, article=None)
            section = "" if options.single_file else verdicts.sections[verdicts.section[number]]
            yield number, root, section, write.url(url, verdicts.lastmod[number], hints[0], hints[1], extras)

    def _part(self, root: int, section: str, number: int) -> Part:
        parts = self._parts[root, section]
        if number not in parts:
            most = min(self._options.max_urls_per_file, limits.NEWS_URLS if section == NEWS else limits.FILE_URLS)
            parts[number] = Part(root, section, number, most)
        return parts[number]

    def _spool(self, keep: Callable[[bytes], object]) -> dict[tuple[int, str], "array[int]"]:
        """Put each entry back where it was. Answers with those that have no place yet."""
        was_in = unpacked("I", self._ledger.placement, self._verdicts.size)
        files = [File(""), *self._ledger.files]
        homeless: dict[tuple[int, str], array[int]] = defaultdict(lambda: array("I"))
        for entry, (number, root, section, xml) in enumerate(self._entries()):
            keep(xml)
            self._ids.append(number)
            self._offsets.append(self._offsets[-1] + len(xml))
            was = files[was_in[number]]
            stays = was.part and was.section == section and was.root == root
            if not (stays and self._part(root, section, was.part).take(entry, len(xml))):
                homeless[root, section].append(entry)
        return homeless

    def _place(self, homeless: dict[tuple[int, str], "array[int]"]) -> None:
        # `blog-2` may be a section of its own, and then the second file of `blog` must take another number.
        owners = {self._stem(root, section, 1): section for root, section in (*self._parts, *homeless)}
        owners |= {self._stem(*key, number): key[1] for key, parts in self._parts.items() for number in parts}
        for (root, section), entries in sorted(homeless.items()):
            free = (
                self._part(root, section, number)
                for number in count(1)
                if number in self._parts[root, section]
                or (
                    not (section and self._name(root, section, number) in self._foreign)
                    and owners.setdefault(self._stem(root, section, number), section) == section
                )
            )
            part = next(free)
            for entry in entries:
                while not part.take(entry, size := self._offsets[entry + 1] - self._offsets[entry]):
                    if not section:
                        raise UsageError("the set does not fit in one file. Run `sitechart build --no-single-file`")
                    if size > _ROOM:
                        raise UsageError("one page has more images and videos than a file can hold; --omit it")
                    part = next(free)

    def _stem(self, root: int, section: str, number: int) -> str:
        return f"{self._homes[root].folder}sitemap-{section}" + (f"-{number}" if number > 1 else "")

    def _name(self, root: int, section: str, number: int) -> str:
        if not section:
            return self._homes[root].folder + INDEX
        return self._stem(root, section, number) + (".xml.gz" if self._options.gzip else ".xml")

    def _write_set(self, root: int, home: SitemapLocation) -> None:
        parts = [part for key, each in self._parts.items() if key[0] == root for part in each.values() if part.entries]
        parts.sort(key=lambda part: (not part.section, part.section, part.number))
        if len(parts) > limits.FILE_URLS:
            raise UsageError(
                f"the set needs {len(parts):,} files, and an index may list {limits.FILE_URLS:,}. "
                "Run `sitechart build` with a higher --max-urls-per-file"
            )
        if not parts:
            return
        if self._options.html_sitemap:
            groups = [(part.section, sorted(part.entries)) for part in parts if part.section != NEWS]
            numbered = [(section, [self._ids[entry] for entry in entries]) for section, entries in groups]
            for name, page in html_sitemap.pages(self._audit.evidence.store, home.root, numbered):
                self._write(File(home.folder + name, root), [page])
        children = [self._write_part(part) for part in parts]
        addresses = [home.address + child.name.removeprefix(home.folder) for child in children]
        if self._options.single_file:
            self.lines += reversed(addresses)
        else:
            index = write.index(zip(addresses, (child.lastmod for child in children)))
            self._write(File(home.folder + INDEX, root), [index])
            self.lines.append(home.address + INDEX)

    def _write_part(self, part: Part) -> File:
        entries, offsets = sorted(part.entries), self._offsets
        ids = [self._ids[entry] for entry in entries]
        if part.section != NEWS:
            for number in ids:
                self.placement[number] = len(self.files) + 1

        def pieces() -> Iterator[bytes]:
            yield write.urlset_start(any(map(self._audit.extended.__getitem__, ids)))
            # Mapped anew for each file, so that the whole spool is never resident.
            with mmap.mmap(self._spooled.fileno(), 0, access=mmap.ACCESS_READ) as spool:
                for start in range(0, len(entries), 1000):
                    batch = entries[start : start + 1000]
                    yield b"".join([spool[offsets[entry] : offsets[entry + 1]] for entry in batch])
            yield write.URLSET_END

        newest = max(map(self._verdicts.lastmod.__getitem__, ids))
        name = self._name(part.root, part.section, part.number)
        return self._write(File(name, part.root, part.section, part.number, len(ids), lastmod=newest), pieces())

    def _write(self, file: File, pieces: Iterable[bytes]) -> File:
        """The file's lastmod starts as the one given, and from then on moves when its content does."""
        path, digest = self._folder / file.name, xxh3_64()
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as raw:
            stream = gzip.GzipFile("", "wb", 6, raw, mtime=0) if path.suffix == ".gz" else raw
            with stream:
                for piece in pieces:
                    digest.update(piece)
                    stream.write(piece)
        file = replace(file, digest=digest.intdigest())
        if before := self._before.get(file.name):
            changed = max(self._audit.evidence.now, before.lastmod + 1)
            file = replace(file, lastmod=before.lastmod if before.digest == file.digest else changed)
        self.files.append(file)
        return file
