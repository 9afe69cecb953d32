"""What the set says about a page beyond its address: sound hreflang pairs, images, videos and news."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from crawler import limits
from crawler.audit.evidence import AuditContext
from crawler.findings import FindingCode
from crawler.model.extensions import SitemapExtensions
from crawler.model.results import Finding
from crawler.model.verdicts import Reason
from crawler.sitemap import protocol
from crawler.web.languages import is_hreflang
from crawler.web.links import some
from crawler.web.media import identities

_OUTSIDE_THE_CRAWL = (Reason.EXCLUDED, Reason.LIMIT, Reason.NOT_FOUND)
Alternates = tuple[tuple[str, str], ...]
Faults = dict[FindingCode, list[str]]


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
        images = [image for image in declared.images if not scope.forbids_google(image, image=True)]
        videos, seen = [], set[str]()
        for video in declared.videos:
            if not seen.isdisjoint(names := identities({field.name: field.text for field in video})):
                continue
            if fit := protocol.fit_video(video, url):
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


def _well_formed(alternates: Alternates, faults: Faults) -> list[tuple[str, str]]:
    by_code: dict[str, dict[str, str]] = {}
    for code, target in alternates:
        if is_hreflang(code) and len(target) <= limits.URL_LENGTH:
            by_code.setdefault(code.lower(), {}).setdefault(target, code)
        else:
            faults.setdefault(FindingCode.HREFLANG_INVALID, []).append(f"{code[:20]!r} for {target}")
    pairs = []
    for code, targets in by_code.items():
        if len(targets) > 1:
            faults.setdefault(FindingCode.HREFLANG_CONFLICT, []).append(f"{code} names {' and '.join(targets)}")
        else:
            pairs += [(spelt, target) for target, spelt in targets.items()]
    return pairs
