"""Checks the entries of one file against the sitemap protocol and Google's rules.

Each kind of fault gives one finding for the file, with its count and first examples. Five entries with the changefreq
"often" give one `changefreq-invalid`, which names three lines "and 2 more".
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator

from crawler import limits
from crawler.config import CHANGEFREQS
from crawler.keys import KeyTable, key_of
from crawler.model.extensions import Article, SitemapExtensions
from crawler.model.findings import FindingCode
from crawler.model.pages import Note
from crawler.sitemap import protocol
from crawler.sitemap.entries import Entry
from crawler.sitemap.read import SitemapFile, SitemapFormat
from crawler.web import dates
from crawler.web.languages import is_hreflang
from crawler.web.links import some
from crawler.web.urls import folder_of, normalise, origin_of

_UNESCAPED = re.compile(r'[\s<>"\\]|%(?![0-9A-Fa-f]{2})')  # what must not stand bare in a loc
# A file past this share of a limit gets a warning, while there is still time to split it.
_NEAR_LIMIT = 0.95
# Dates are a generator's stamp if more than this many, and this share of them, fall together. A small site may really
# have been written at once, and a few pages may have dates of their own.
_STAMP_DATES, _STAMP_SHARE = 20, 0.9
_FRESH_STAMP = 3_600  # seconds. Only a stamp this recent is reported: an older one may be a real launch or import
_EXAMPLES = 3  # as many as `some` shows
_LAST_COUNTED_LINE = 65_535  # libxml2 keeps line numbers in 16 bits


def generator_stamp(lastmods: "array[int]") -> range:
    """The span of time that nearly all of a file's dates share, or an empty range.

    That is when the file was generated, and says nothing about the pages.
    """
    dated = len(lastmods) - lastmods.count(0)
    return dates.shared_stamp(lastmods, max(_STAMP_DATES, dated * _STAMP_SHARE))


def _is_for_news(document: SitemapFile) -> bool:
    """Google accepts an empty news sitemap on a quiet day. One that declares every extension is not just for news."""
    declared = {name for name, namespace in protocol.EXTENSIONS.items() if namespace.encode() in document.content}
    return "news" in declared and "video" not in declared


def _role(entry: Entry, form: SitemapFormat) -> str:
    """A prefix for the key by which duplicates are found, since a news sitemap lists its articles again by design."""
    if form is SitemapFormat.INDEX:
        return "sitemap "
    return "article " if entry.extras and entry.extras.article else ""


class FaultCount:
    """How often a fault occurs in one file, with the first examples."""

    def __init__(self) -> None:
        self.count = 0
        self.examples: list[str] = []

    def add(self, entry: Entry, what: str) -> None:
        self.count += 1
        if self.count <= _EXAMPLES:
            self.examples.append(f"{what} (line {entry.line})" if 0 < entry.line < _LAST_COUNTED_LINE else what)

    def __str__(self) -> str:
        return some(self.examples, self.count)


class Validator:
    """Call `check` for each entry of one file, and then `notes`."""

    def __init__(self, location: str | None, seen: KeyTable, now: float) -> None:
        """`location` is the file's URL, or None for a local file. `seen` holds the URLs of all files so far."""
        self._folder = folder_of(location) if location else None
        self._seen = seen
        self._now = now
        self._fault_counts: dict[FindingCode, FaultCount] = {}
        self._lastmods = array("I")
        self._articles = 0
        self.strays: dict[str, FaultCount] = {}  # entries outside the file's folder, by origin

    def _fault(self, code: FindingCode, entry: Entry, what: str) -> None:
        self._fault_counts.setdefault(code, FaultCount()).add(entry, what)

    def check(self, entry: Entry, url: str | None, form: SitemapFormat) -> None:
        """`url` is the normal form of the entry's location, if it has one."""
        loc = entry.loc
        if url is None or len(loc) > limits.URL_LENGTH or _UNESCAPED.search(loc):
            self._fault(FindingCode.LOC_INVALID, entry, repr(loc[:150]) if loc else "an entry with no usable loc")
        if url is not None:
            self._folder = self._folder or origin_of(url) + "/"
            if not url.startswith(self._folder):
                self.strays.setdefault(origin_of(url), FaultCount()).add(entry, loc)
            if form is not SitemapFormat.FEED and self._seen.claim(key_of(_role(entry, form) + url)):
                self._fault(FindingCode.LOC_DUPLICATE, entry, loc)
        if entry.lastmod is not None:
            if not dates.is_w3c(entry.lastmod):
                self._fault(FindingCode.LASTMOD_INVALID, entry, repr(entry.lastmod[:50]))
            elif (seconds := dates.parse(entry.lastmod)) > self._now + limits.DAY:
                self._fault(FindingCode.LASTMOD_FUTURE, entry, entry.lastmod)
            else:
                self._lastmods.append(seconds)
        if entry.changefreq is not None and entry.changefreq not in CHANGEFREQS:
            self._fault(FindingCode.CHANGEFREQ_INVALID, entry, repr(entry.changefreq[:50]))
        if entry.priority is not None and not protocol.is_priority(entry.priority):
            self._fault(FindingCode.PRIORITY_INVALID, entry, repr(entry.priority[:50]))
        for fault in entry.faults:
            self._fault(fault.code, entry, fault.message)
        if entry.extras:
            for code, what in self._extension_faults(entry.extras, loc):
                self._fault(code, entry, f"{loc[:100]}: {what}")

    def _extension_faults(self, extras: SitemapExtensions, loc: str) -> Iterator[tuple[FindingCode, str]]:
        for code, href in extras.alternates:
            if not is_hreflang(code) or not protocol.is_absolute(href):
                yield FindingCode.HREFLANG_INVALID, f"{code!r} at {href!r}"
        named = Counter(code for code, _ in {(code.lower(), normalise(href)) for code, href in extras.alternates})
        yield from ((FindingCode.HREFLANG_CONFLICT, f"{code} names several URLs") for code in named if named[code] > 1)
        if len(extras.images) > limits.PAGE_IMAGES:
            yield FindingCode.IMAGE_INVALID, f"{len(extras.images):,} images"
        yield from (
            (FindingCode.IMAGE_INVALID, repr(image)) for image in extras.images if not protocol.is_absolute(image)
        )
        for video in extras.videos:
            if faults := protocol.video_faults(video, loc):
                yield FindingCode.VIDEO_INVALID, ", ".join(faults)
        if extras.article:
            self._articles += 1
            yield from self._article_faults(extras.article)

    def _article_faults(self, article: Article) -> Iterator[tuple[FindingCode, str]]:
        if faults := protocol.article_faults(article):
            yield FindingCode.NEWS_INVALID, ", ".join(faults)
        published = article.published
        latest = published if published % limits.DAY else published + limits.DAY  # a bare date is a whole day
        if dates.is_future(published, self._now):
            yield FindingCode.NEWS_INVALID, f"it is dated in the future, {dates.w3c(published)}"
        elif published and latest < self._now - limits.NEWS_AGE:
            yield FindingCode.NEWS_OUTDATED, f"published {dates.w3c(published)}"

    def notes(self, document: SitemapFile, count: int) -> Iterator[Note]:
        """What is wrong with the file as a whole, and with its entries."""
        size = len(document.content)
        if count > limits.FILE_URLS:
            yield Note(FindingCode.SITEMAP_TOO_MANY_URLS, f"it has {count:,} entries")
        elif self._articles > limits.NEWS_URLS:
            yield Note(FindingCode.SITEMAP_TOO_MANY_URLS, f"it has {self._articles:,} news articles")
        if size > limits.FILE_BYTES:
            yield Note(FindingCode.SITEMAP_TOO_LARGE, f"it unpacks to {size:,} bytes")
        # Our own files are split in time, so a full one is no risk.
        if not document.ours and _NEAR_LIMIT < max(count / limits.FILE_URLS, size / limits.FILE_BYTES) <= 1:
            yield Note(FindingCode.SITEMAP_NEAR_LIMIT, f"it has {count:,} entries in {size:,} bytes")
        if not count and document.whole and not _is_for_news(document):
            yield Note(FindingCode.SITEMAP_EMPTY, "it has no entries")
        if (
            not document.ours
            and document.form is not SitemapFormat.INDEX
            and (stamp := generator_stamp(self._lastmods))
        ):
            age = self._now - stamp[-1]
            if age < (limits.DAY if stamp[-1] % limits.DAY == 0 else _FRESH_STAMP):
                yield Note(FindingCode.LASTMOD_UNIFORM, f"nearly all entries are dated {dates.w3c(stamp[-1])}")
        yield from (Note(code, str(faults)) for code, faults in self._fault_counts.items())
