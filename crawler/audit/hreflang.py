"""Which hreflang pairs are valid, and so are written into the generated sitemaps.

A pair needs a known code that names one URL, a target that can be indexed, and a link back from that target. If /en
names /de and /fr, and only /de names /en in return, the pair with /de is written and /fr gets a finding. A target on
another site, or one that the crawl did not fetch, is taken on trust.
"""

from collections.abc import Callable
from functools import lru_cache

from crawler import limits
from crawler.audit.result import Audit
from crawler.model.findings import FindingCode
from crawler.model.verdicts import LOW_VALUE, REASONS, STILL_INDEXABLE, Reason
from crawler.store.urls import Urls
from crawler.web.languages import is_hreflang

Alternates = tuple[tuple[str, str], ...]  # code, URL
Faults = dict[FindingCode, list[str]]  # examples of each

# The reasons of URLs that the crawl did not fetch, against which nothing is known.
_UNCHECKED = (Reason.EXCLUDED, Reason.LIMIT, Reason.NOT_FOUND)
# Each of a page's n versions asks for the alternates of all the others. The cache saves reading them from the store n
# times, as long as the versions have nearby ids.
_CACHED_PAGES = 2_048


class Hreflang:
    def __init__(self, urls: Urls, audit: Audit, declared: Callable[[int], Alternates]) -> None:
        """`declared` gives the alternates of a URL id as the site wrote them."""
        self._urls = urls
        self._site = audit.scope.site
        self._columns = audit.columns
        self._declared = declared
        self._codes_by_url = lru_cache(maxsize=_CACHED_PAGES)(self._read_codes)

    def valid_pairs(self, url: str, alternates: Alternates, faults: Faults) -> Alternates:
        """The pairs to write for a page. What is wrong with the others is added to `faults`."""
        kept = []
        own_codes: list[str] = []  # what the other versions call this page
        for code, target in _well_formed(alternates, faults):
            fault = None if target == url else self._check_target(url, target, own_codes)
            if fault:
                faults.setdefault(fault[0], []).append(f"{code}: {target}{fault[1]}")
            else:
                kept.append((code, target))
        if all(target == url for _, target in kept):
            return ()
        # Each version must list itself. One that does not gets the code that the others call it by.
        if all(target != url for _, target in kept):
            taken = {code.lower() for code, _ in kept}
            kept += [(code, url) for code in sorted(own_codes) if code.lower() not in taken][:1]
        return tuple(sorted(kept))

    def _check_target(self, url: str, target: str, own_codes: list[str]) -> tuple[FindingCode, str] | None:
        """A pair's fault and the end of its message, or None. Adds what the target calls `url` to `own_codes`."""
        if not self._site.contains(target):
            if self._site.contains(self._site.respelt(self._site.public(target))):
                return FindingCode.HREFLANG_BAD_TARGET, " is another spelling of the site"
            return None
        target_id = self._urls.find(target)
        reason = REASONS[self._columns.reason[target_id]]
        if not target_id or reason in _UNCHECKED or (reason in LOW_VALUE and not self._columns.fetched[target_id]):
            return None
        if reason not in STILL_INDEXABLE:
            return FindingCode.HREFLANG_BAD_TARGET, f" ({reason})"
        codes = self._codes_by_url(target_id).get(url, [])
        own_codes += codes
        return None if codes else (FindingCode.HREFLANG_NO_RETURN, "")

    def _read_codes(self, url_id: int) -> dict[str, list[str]]:
        """What a page calls each of its other versions."""
        codes: dict[str, list[str]] = {}
        for code, url in _well_formed(self._declared(url_id), {}):
            codes.setdefault(url, []).append(code)
        return codes


def _well_formed(alternates: Alternates, faults: Faults) -> list[tuple[str, str]]:
    """The pairs whose code is valid and names one URL."""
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
            pairs += [(written, target) for target, written in targets.items()]
    return pairs
