"""What the generated sitemaps say about a page beyond its address: hreflang, images, videos and news.

Only what Google accepts is written. The rest is reported for every indexable page, so that --omit hides no fault.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from crawler import limits
from crawler.audit.evidence import AuditContext
from crawler.audit.hreflang import _UNCHECKED as _OUTSIDE_THE_CRAWL
from crawler.audit.hreflang import Alternates, Faults, Hreflang, _well_formed
from crawler.audit.result import INCLUDED, Audit, Flags
from crawler.findings import FindingCode
from crawler.model.extensions import Article, SitemapExtensions, Video
from crawler.model.results import Finding
from crawler.model.verdicts import Reason
from crawler.sitemap import protocol
from crawler.store.extensions import ExtensionTable
from crawler.store.state import Store
from crawler.web.links import some
from crawler.web.media import identities, without_site_name
from crawler.web.scope import Googlebot

_NONE = SitemapExtensions()
_FETCHED_BY = {"thumbnail_loc": Googlebot.IMAGE, "content_loc": Googlebot.VIDEO, "player_loc": Googlebot.VIDEO}


@dataclass(frozen=True)
class ValidatedExtensions:
    extended: Flags  # by URL id: it is included, and has something to write
    _table: ExtensionTable

    def of(self, url_id: int) -> SitemapExtensions:
        """For a URL that is `extended`."""
        return self._table.of(url_id)

    def findings(self) -> Iterator[Finding]:
        return self._table.findings()


def validate_extensions(store: Store, audit: Audit) -> ValidatedExtensions:
    """The result can be read until the store is closed, or this is called again."""
    columns = audit.columns
    validator = _Validator(store, audit)
    table = ExtensionTable(store.db)
    table.reset()
    extended = np.zeros(len(columns.reason), np.bool_)
    for url_id in store.pages.with_extras():
        is_included = columns.reason[url_id] == INCLUDED
        if not (is_included or columns.indexable[url_id]):
            continue
        url = store.urls.text(url_id)
        faults: Faults = {}
        extensions = validator.validated(url_id, url, faults)
        table.add(url_id, extensions, [Finding.of(code, url, some(examples)) for code, examples in faults.items()])
        extended[url_id] = is_included and extensions != _NONE
    return ValidatedExtensions(extended, table)


class _Validator:
    """Each method gives what may be written, and adds what is wrong with the rest to `faults`."""

    def __init__(self, store: Store, audit: Audit) -> None:
        self._store = store
        self._options = audit.options
        self._scope = audit.scope
        self._now = audit.now
        self._hreflang = Hreflang(store.urls, audit, lambda url_id: self._declared(url_id).alternates)

    def validated(self, url_id: int, url: str, faults: Faults) -> SitemapExtensions:
        declared = self._declared(url_id)
        images = [image for image in declared.images if not self._scope.forbids_google(image, Googlebot.IMAGE)]
        return SitemapExtensions(
            self._as_spelt(self._hreflang.valid_pairs(url, declared.alternates, faults)),
            tuple(images[: limits.PAGE_IMAGES]),
            tuple(self._videos(url, declared.videos, faults)),
            declared.article and self._article(url, declared.article, faults),
            declared.spelling,
        )

    def _declared(self, url_id: int) -> SitemapExtensions:
        """What the page declares, and then what only an existing sitemap did."""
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
        """Each version under the spelling that its own entry has."""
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
            if allowed := protocol.valid_video(tuple(field for field in valid if field.name not in blocked), url):
                written |= names
                yield allowed
            else:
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


class Extensions:
    def __init__(self, evidence: AuditContext) -> None:
        self._evidence, self._options, self._store = evidence, evidence.options, evidence.store
        self._named_by = lru_cache(maxsize=2048)(self._codes_by_url)
        self.extended = bytearray(evidence.verdicts.size)

    def _declared(self, number: int) -> SitemapExtensions:
        """What the page declares, and then what only an existing sitemap did."""
        options = self._options
        own, carried = (
            self._store.pages.extras(number) or SitemapExtensions(),
            self._store.listed.carried(number) or SitemapExtensions(),
        )
        codes = {code.lower() for code, _ in own.alternates}
        alternates = own.alternates + tuple(pair for pair in carried.alternates if pair[0].lower() not in codes)
        article = replace(own.article, publication=options.news) if own.article and options.news else None
        return SitemapExtensions(
            alternates if options.hreflang else (),
            tuple(dict.fromkeys((*(own.images if options.images else ()), *carried.images))),
            (*carried.videos, *(own.videos if options.videos else ())),
            article or carried.article,
        )

    def _codes_by_url(self, number: int) -> dict[str, list[str]]:
        """What a page calls each of its other versions."""
        codes: dict[str, list[str]] = {}
        for code, url in _well_formed(self._declared(number).alternates, {}):
            codes.setdefault(url, []).append(code)
        return codes

    def settle(self) -> Iterator[Finding]:
        """Store what is fit to write for each included page, and tell what is not."""
        self._store.pages.clear_fit()
        for number in self._store.pages.with_extras():
            if self._evidence.verdicts.reason[number] is None:
                url, faults = self._store.urls.text(number), Faults()
                if (extras := self._fit(number, url, faults)) != SitemapExtensions():
                    self._store.pages.save_fit(number, extras)
                    self.extended[number] = 1
                yield from (Finding.of(code, url, some(examples)) for code, examples in faults.items())

    def _fit(self, number: int, url: str, faults: Faults) -> SitemapExtensions:
        declared, scope = self._declared(number), self._evidence.scope
        images = [image for image in declared.images if not scope.forbids_google(image, Googlebot.IMAGE)]
        videos, seen = [], set[str]()
        for video in declared.videos:
            if not seen.isdisjoint(names := identities({field.name: field.text for field in video})):
                continue
            if fit := protocol.valid_video(video, url):
                videos.append(fit)
                seen |= names
            else:
                fault = f"{min(names, default='a video')}: {', '.join(protocol.video_faults(video, url))}"
                faults.setdefault(FindingCode.VIDEO_INVALID, []).append(fault)
        article = (
            declared.article if declared.article and protocol.is_news(declared.article, self._evidence.now) else None
        )
        if article and (missing := protocol.article_faults(article)):
            faults[FindingCode.NEWS_INVALID], article = missing, None
        pairs = self._pairs(url, declared.alternates, faults)
        return SitemapExtensions(pairs, tuple(images[: limits.PAGE_IMAGES]), tuple(videos), article)

    def _pairs(self, url: str, alternates: Alternates, faults: Faults) -> Alternates:
        kept, own_codes = [], list[str]()
        for code, target in _well_formed(alternates, faults):
            fault = None if target == url else self._check_target(url, target, own_codes)
            if fault:
                faults.setdefault(fault[0], []).append(f"{code}: {target}{fault[1]}")
            else:
                kept.append((code, target))
        if all(target == url for _, target in kept):
            return ()
        # Each version must list itself, and the others know what it is called.
        if all(target != url for _, target in kept):
            taken = {code.lower() for code, _ in kept}
            kept += [(code, url) for code in sorted(own_codes) if code.lower() not in taken][:1]
        return tuple(sorted(kept))

    def _check_target(self, url: str, target: str, own_codes: list[str]) -> tuple[FindingCode, str] | None:
        site = self._evidence.scope.site
        if not site.contains(target):
            return (
                (FindingCode.HREFLANG_BAD_TARGET, " is another spelling of the site")
                if site.to_internal(target)
                else None
            )
        number = self._store.urls.find(target)
        reason = self._evidence.verdicts.reason[number]
        if reason in _OUTSIDE_THE_CRAWL:
            return None
        if reason not in (None, Reason.OMITTED):
            return FindingCode.HREFLANG_BAD_TARGET, f" ({reason})"
        codes = self._named_by(number).get(url, [])
        own_codes += codes
        return None if codes else (FindingCode.HREFLANG_NO_RETURN, "")
