"""What the generated sitemaps say about a page beyond its address: hreflang, images, videos and news.

What the page declares is merged with what an existing sitemap said about it, and only what Google accepts is written. A
video with no thumbnail, for example, is left out and gets a finding. Findings are made for every indexable page, listed
or not, so that --omit hides no fault.
"""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from crawler import limits
from crawler.audit.hreflang import Alternates, Faults, Hreflang
from crawler.audit.result import Audit
from crawler.columns import Flags
from crawler.model import Record
from crawler.model.extensions import Article, SitemapExtensions, Video
from crawler.model.findings import Finding, FindingCode
from crawler.model.verdicts import INCLUDED
from crawler.sitemap import protocol
from crawler.store.state import Store
from crawler.web.links import some
from crawler.web.media import identities, without_site_name
from crawler.web.scope import Googlebot

_encode = msgpack.Encoder().encode
_decode_extensions = msgpack.Decoder(SitemapExtensions).decode
_decode_findings = msgpack.Decoder(list[Finding]).decode
_NONE = SitemapExtensions()
_FETCHED_BY = {"thumbnail_loc": Googlebot.IMAGE, "content_loc": Googlebot.VIDEO, "player_loc": Googlebot.VIDEO}


class ExtensionTable:
    """A temporary table of the validated extensions and their findings, which the stages after the audit read."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reset(self) -> None:
        self._db.execute(
            "CREATE TEMP TABLE IF NOT EXISTS validated (id INTEGER PRIMARY KEY, extensions BLOB, findings BLOB)"
        )
        self._db.execute("DELETE FROM validated")

    def add(self, url_id: int, extensions: SitemapExtensions, findings: list[Finding]) -> None:
        row = (url_id, _encode(extensions), _encode(findings) if findings else None)
        self._db.execute("INSERT INTO validated VALUES (?, ?, ?)", row)

    def of(self, url_id: int) -> SitemapExtensions:
        (data,) = self._db.execute("SELECT extensions FROM validated WHERE id = ?", (url_id,)).fetchone()
        return _decode_extensions(data)

    def findings(self) -> Iterator[Finding]:
        for (data,) in self._db.execute("SELECT findings FROM validated WHERE findings IS NOT NULL ORDER BY id"):
            yield from _decode_findings(data)


class ValidatedExtensions(Record, frozen=True):
    extended: Flags  # by URL id: the URL is included, and has an extension to write
    _table: ExtensionTable

    def of(self, url_id: int) -> SitemapExtensions:
        """The extensions to write for a URL that is `extended`."""
        return self._table.of(url_id)

    def findings(self) -> Iterator[Finding]:
        return self._table.findings()


def validate_extensions(store: Store, audit: Audit) -> ValidatedExtensions:
    """The result can be read until the store is closed, or this is called again."""
    columns = audit.columns
    extension_filter = _ExtensionFilter(store, audit)
    table = ExtensionTable(store.db)
    table.reset()
    extended = np.zeros(len(columns.reason), np.bool_)
    for url_id in store.pages.with_extras():
        is_included = columns.reason[url_id] == INCLUDED
        if not (is_included or columns.indexable[url_id]):
            continue
        url = store.urls.text(url_id)
        faults: Faults = {}
        extensions = extension_filter.validated(url_id, url, faults)
        table.add(url_id, extensions, [Finding.of(code, url, some(examples)) for code, examples in faults.items()])
        extended[url_id] = is_included and extensions != _NONE
    return ValidatedExtensions(extended, table)


class _ExtensionFilter:
    """Each method gives what may be written, and adds what is wrong with the rest to `faults`."""

    def __init__(self, store: Store, audit: Audit) -> None:
        self._store = store
        self._options = audit.options
        self._scope = audit.scope
        self._now = audit.now
        # Many pages show the same picture, and each answer costs two queries.
        self._is_broken = lru_cache(maxsize=4096)(lambda url: store.resources.is_broken(url, audit.crawl.number))
        self._hreflang = Hreflang(store.urls, audit, lambda url_id: self._declared(url_id).alternates)

    def validated(self, url_id: int, url: str, faults: Faults) -> SitemapExtensions:
        declared = self._declared(url_id)
        allowed = (image for image in declared.images if not self._scope.forbids_google(image, Googlebot.IMAGE))
        images = [image for image in allowed if not self._is_broken(image)]
        return SitemapExtensions(
            self._as_spelt(self._hreflang.valid_pairs(url, declared.alternates, faults)),
            tuple(images[: limits.PAGE_IMAGES]),
            tuple(self._videos(url, declared.videos, faults)),
            declared.article and self._article(url, declared.article, faults),
            declared.spelling,
        )

    def _declared(self, url_id: int) -> SitemapExtensions:
        """What the page declares, together with what an existing sitemap said about it."""
        options = self._options
        own = self._store.pages.extras(url_id) or _NONE
        carried = self._store.listed.carried(url_id) or _NONE
        codes = {code.lower() for code, _ in own.alternates}
        alternates = own.alternates + tuple(pair for pair in carried.alternates if pair[0].lower() not in codes)
        article = carried.article
        if own.article and options.news:
            title = without_site_name(own.article.title, options.news)
            article = replace(own.article, publication=options.news, title=title)
        return SitemapExtensions(
            alternates if options.hreflang else (),
            tuple(dict.fromkeys((*(own.images if options.images else ()), *carried.images))),
            (*carried.videos, *(own.videos if options.videos else ())),
            article,
            own.spelling,
        )

    def _as_spelt(self, alternates: Alternates) -> Alternates:
        """Each alternate with the spelling of its escapes that its own entry in the sitemaps has."""
        return tuple((code, self._spelling(url) if "%" in url else url) for code, url in alternates)

    def _spelling(self, url: str) -> str:
        return (self._store.pages.extras(self._store.urls.find(url)) or _NONE).spelling or url

    def _videos(self, url: str, videos: tuple[Video, ...], faults: Faults) -> Iterator[Video]:
        written: set[str] = set()
        for video in videos:
            names = identities({field.name: field.text for field in video})
            if not written.isdisjoint(names):
                continue
            name = min(names, default="a video")
            if not (valid := protocol.valid_video(video, url)):
                fault = f"{name}: {', '.join(protocol.video_faults(video, url))}"
                faults.setdefault(FindingCode.VIDEO_INVALID, []).append(fault)
                continue
            blocked = self._blocked_fields(valid)
            # A file that does not exist is reported as a broken resource.
            broken = {field.name for field in valid if field.name in _FETCHED_BY and self._is_broken(field.text)}
            usable = tuple(field for field in valid if field.name not in blocked and field.name not in broken)
            if allowed := protocol.valid_video(usable, url):
                written |= names
                yield allowed
            elif blocked:
                faults.setdefault(FindingCode.VIDEO_BLOCKED, []).append(f"{name}: {next(iter(blocked.values()))}")

    def _blocked_fields(self, video: Video) -> dict[str, str]:
        """The line of robots.txt for each address of a video that Google may not fetch."""
        return {
            field.name: line
            for field in video
            if field.name in _FETCHED_BY and (line := self._scope.forbids_google(field.text, _FETCHED_BY[field.name]))
        }

    def _article(self, url: str, article: Article, faults: Faults) -> Article | None:
        if not protocol.is_news(article, self._now) or self._scope.forbids_google(url, Googlebot.NEWS):
            return None
        if missing := protocol.article_faults(article):
            faults[FindingCode.NEWS_INVALID] = missing
            return None
        return article
