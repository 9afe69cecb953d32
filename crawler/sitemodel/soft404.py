"""Which pages are soft 404s. `crawler.web.soft404` says what a match is."""

from collections import defaultdict
from collections.abc import Iterable

from crawler.sitemodel.site import CrawledSite, Page
from crawler.web.soft404 import NotFoundPage, says_not_found
from crawler.web.urls import address_of


class Soft404s:
    """Is shown each page once, and then names the soft 404s among them."""

    def __init__(self, site: CrawledSite) -> None:
        self._site = site
        self._facts = site.facts
        self._start_addresses = set(map(address_of, site.facts.start_urls))
        self._certain: list[int] = []
        self._matches: dict[str, list[int]] = defaultdict(list)  # by the folder of a probe that may be a real page
        self._shows_index: set[str] = set()

    def consider(self, page: Page) -> None:
        if says_not_found(page.data) or page.url.partition("?")[0] in self._facts.not_found_pages:
            self._certain.append(page.url_id)
        for probe in self._facts.probes:
            if page.url.startswith(probe.folder) and self._is_match(probe, page):
                # A site may show its home page, or the index of the folder, for any unknown address.
                if "?" not in page.url and address_of(page.url) in (*self._start_addresses, address_of(probe.folder)):
                    self._shows_index.add(probe.folder)
                else:
                    (self._matches[probe.folder] if probe.may_be_real else self._certain).append(page.url_id)

    def found(self) -> Iterable[int]:
        """Where a folder shows some other real page, the URL that the site names most is taken for its own."""
        yield from self._certain
        for folder, ids in self._matches.items():
            best_first = sorted(ids, key=self._preference)
            yield from best_first if folder in self._shows_index else best_first[1:]

    def _preference(self, url_id: int) -> tuple[bool, int, str]:
        return not self._facts.vouched[url_id], -int(self._facts.inlinks[url_id]), self._site.url(url_id)

    def _is_match(self, probe: NotFoundPage, page: Page) -> bool:
        if not probe.matches_text(page.data):
            return False
        return probe.matches_links(list(map(self._site.url, self._site.links(page.url_id, with_nofollow=False))))
