"""Writes the new sitemaps into a folder of the state, from which the swap takes them.

Every entry is first written to one spool file, in the order of the URLs, so that its size is known before it is given
to a file and none is held in memory.
"""

import gzip
import mmap
import re
import shutil
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from msgspec.structs import replace
from xxhash import xxh3_64

from crawler.audit.extensions import ValidatedExtensions
from crawler.audit.result import Audit
from crawler.audit.sections import NEWS
from crawler.columns import Flags, Numbers, column_of
from crawler.config import pairs
from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.verdicts import INCLUDED
from crawler.publish import html_sitemap
from crawler.publish.destination import Destination
from crawler.publish.locations import INDEX, SitemapLocation, subfolder_of
from crawler.publish.parts import Part, Parts
from crawler.sitemap import write
from crawler.store.published import File, PublishManifest
from crawler.store.state import Store

_BATCH = 1000  # entries for each write: few calls into gzip, and little of a 50 MB file in memory
_GZIP_LEVEL = 6  # the default of the gzip program. Python's is 9, which is slower


class Layout(Record, frozen=True, kw_only=True):
    files: tuple[File, ...]  # children before their index
    addresses: tuple[str, ...]  # for robots.txt
    placement: Numbers  # a position in `files` plus one, or 0
    carried: Flags  # it is in a file that was kept as it is
    problems: list[str]


class LayoutInput(Record, frozen=True, kw_only=True):
    audit: Audit
    extensions: ValidatedExtensions
    before: PublishManifest
    destination: Destination
    locations: Sequence[SitemapLocation]
    kept: Sequence[SitemapLocation]  # the hosts whose published files are kept as they are


def write_layout(store: Store, given: LayoutInput, folder: Path) -> Layout:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryFile(dir=folder) as spool:
        return _Writer(store, given, folder, spool).write()


def _entries(store: Store, given: LayoutInput) -> Iterator[tuple[int, str, str, bytes]]:
    """The URL id, host folder, section and XML of every entry, in the order of the URLs."""
    audit = given.audit
    options = audit.options
    rules = [
        [(value, re.compile(pattern)) for value, pattern in pairs(each)]
        for each in (options.changefreq, options.priority)
    ]
    has_rules = any(rules)
    changefreq = priority = ""
    columns = audit.columns
    for url_id, url in store.urls.all(in_order=True):
        if columns.reason[url_id] != INCLUDED:
            continue
        location = given.locations[audit.scope.site.root_of(url)]
        if location in given.kept:
            continue
        if has_rules:
            changefreq, priority = (next((value for value, rule in each if rule.search(url)), "") for each in rules)
        extras = given.extensions.of(url_id) if given.extensions.extended[url_id] else None
        if extras and extras.article:
            news = SitemapExtensions(article=extras.article, spelling=extras.spelling)
            yield url_id, location.folder, NEWS, write.url(url, extras=news)
            extras = replace(extras, article=None)
        section = "" if options.single_file else audit.sections[columns.section[url_id]]
        lastmod = int(columns.lastmod[url_id])
        yield url_id, location.folder, section, write.url(url, lastmod, changefreq, priority, extras)


class _Writer:
    """The files written so far, and the spool that they are copied from."""

    def __init__(self, store: Store, given: LayoutInput, folder: Path, spool: IO[bytes]) -> None:
        size = len(given.audit.columns.reason)
        self._store = store
        self._given = given
        self._folder = folder
        self._spool = spool
        self._url_ids = array("I")  # of each entry
        self._offsets = array("Q", [0])  # where each entry starts in the spool, and where the last one ends
        self._published = {file.name: file for file in given.before.files}
        self._earlier_placement = column_of(given.before.placement, np.uint32, size)
        self._files: list[File] = []
        self._placement = np.zeros(size, np.uint32)
        self._carried = np.zeros(size, np.bool_)
        self._problems: list[str] = []

    def write(self) -> Layout:
        parts = self._fill_spool()
        addresses = []
        for root, location in enumerate(self._given.locations):
            first = len(self._files)
            if location in self._given.kept:
                self._keep_host(root, location)
            elif own := parts.in_folder(location.folder):
                self._write_host(root, location, own)
            addresses += _addresses(location, self._files[first:])
        return Layout(
            files=tuple(self._files),
            addresses=tuple(addresses),
            placement=self._placement,
            carried=self._carried,
            problems=self._problems,
        )

    def _fill_spool(self) -> Parts:
        parts = Parts(self._given.audit.options, self._given.destination.foreign)
        earlier_files = [
            ("", "", 0),
            *((subfolder_of(file), file.section, file.part) for file in self._given.before.files),
        ]
        for url_id, folder, section, xml in _entries(self._store, self._given):
            self._spool.write(xml)
            self._url_ids.append(url_id)
            self._offsets.append(self._offsets[-1] + len(xml))
            earlier_folder, earlier_section, earlier_part = earlier_files[self._earlier_placement[url_id]]
            stays = earlier_folder == folder and earlier_section == section
            parts.add(folder, section, len(xml), earlier_part if stays else 0)
        self._spool.flush()
        parts.place_the_rest()
        return parts

    def _keep_host(self, root: int, location: SitemapLocation) -> None:
        (self._folder / location.folder).mkdir(exist_ok=True)
        for position, file in enumerate(self._given.before.files, 1):
            if subfolder_of(file) == location.folder:
                shutil.copyfile(self._given.destination.folder / file.name, self._folder / file.name)
                self._files.append(replace(file, root=root))
                in_file = self._earlier_placement == position
                self._placement[in_file] = len(self._files)
                self._carried |= in_file

    def _write_host(self, root: int, location: SitemapLocation, parts: list[Part]) -> None:
        options = self._given.audit.options
        if options.html_sitemap:
            self._write_html(root, location, parts)
        children = [self._write_part(root, part) for part in parts]
        if not options.single_file:
            index = write.index((_address(location, child), child.lastmod) for child in children)
            self._write(File(location.folder + INDEX, root), [index])

    def _write_html(self, root: int, location: SitemapLocation, parts: list[Part]) -> None:
        sections: dict[str, array[int]] = {}
        for part in parts:
            if part.section != NEWS:
                ids = sections.setdefault(part.section, array("I"))
                ids.extend(self._url_ids[entry] for entry in sorted(part.entries))
        if taken := next((name for name in html_sitemap.names(sections) if self._is_taken(location, name)), None):
            self._problems.append(
                f"--html-sitemap wrote nothing, because the site has a {location.folder}{taken} of its own."
            )
            return
        for name, page in html_sitemap.pages(self._store, location.root, sections):
            self._write(File(location.folder + name, root), [page])

    def _is_taken(self, location: SitemapLocation, name: str) -> bool:
        """By a file of the owner's, or by a page of a CMS that our file in the web root would hide."""
        audit = self._given.audit
        if location.folder + name in self._given.destination.foreign:
            return True
        if not audit.options.publish_dir or location.folder + name in self._published:
            return False
        is_a_file = (self._given.destination.folder / location.folder / name).exists()
        url_id = self._store.urls.find(location.address + name)
        return not is_a_file and bool(audit.columns.listable[url_id] or audit.columns.noindex[url_id])

    def _write_part(self, root: int, part: Part) -> File:
        entries = sorted(part.entries)
        offsets = self._offsets
        ids = [self._url_ids[entry] for entry in entries]
        if part.section != NEWS:
            self._placement[ids] = len(self._files) + 1

        def pieces() -> Iterator[bytes]:
            yield write.urlset_start(bool(self._given.extensions.extended[ids].any()))
            # Mapped anew for each file, so that the whole spool is never resident.
            with mmap.mmap(self._spool.fileno(), 0, access=mmap.ACCESS_READ) as spool:
                for start in range(0, len(entries), _BATCH):
                    batch = entries[start : start + _BATCH]
                    yield b"".join([spool[offsets[entry] : offsets[entry + 1]] for entry in batch])
            yield write.URLSET_END

        newest = int(self._given.audit.columns.lastmod[ids].max())
        return self._write(File(part.name, root, part.section, part.number, len(ids), lastmod=newest), pieces())

    def _write(self, file: File, pieces: Iterable[bytes]) -> File:
        """The file's lastmod starts as the one given, and from then on moves when its content does."""
        path = self._folder / file.name
        path.parent.mkdir(exist_ok=True)
        digest = xxh3_64()
        with path.open("wb") as raw:
            stream = gzip.GzipFile("", "wb", _GZIP_LEVEL, raw, mtime=0) if path.suffix == ".gz" else raw
            with stream:
                for piece in pieces:
                    digest.update(piece)
                    stream.write(piece)
        file = replace(file, digest=digest.intdigest())
        if before := self._published.get(file.name):
            changed = max(self._given.audit.now, before.lastmod + 1)
            file = replace(file, lastmod=before.lastmod if before.digest == file.digest else changed)
        self._files.append(file)
        return file


def _address(location: SitemapLocation, file: File) -> str:
    return location.address + file.name.removeprefix(location.folder)


def _addresses(location: SitemapLocation, files: Sequence[File]) -> list[str]:
    """What robots.txt must name: a host's index or, where --single-file leaves none, each list of URLs."""
    if any(file.name == location.folder + INDEX and not file.part for file in files):
        return [location.address + INDEX]
    return [_address(location, file) for file in reversed(files) if file.part]
