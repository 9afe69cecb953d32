"""A crawled site, as the model reads it. The audit gives one that reads the store."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from crawler.columns import Flags, Numbers
from crawler.model.pages import PageData, Position, Traits
from crawler.web.soft404 import NotFoundPage


class Page(NamedTuple):
    url_id: int
    url: str
    data: PageData

    @property
    def traits(self) -> Traits:
        """A page that an earlier release read has none, and its fingerprints come nearest."""
        return self.data.traits or Traits(figures=self.data.prints.content, prose=self.data.prints.wording)


class Facts(NamedTuple):
    """Columns by URL id, and what the crawl's probes found."""

    start: int
    fetched: Flags
    html: Flags  # it gave an HTML page with status 200, which may be noindex or canonicalised
    noindex: Flags
    indexable: Flags  # HTML or a document
    held: Flags  # the crawl counted it and did not request it
    vouched: Flags  # a seed or the site's own sitemap names it
    depth: NDArray[np.int32]  # clicks from the start, or -1
    parent: Numbers  # the page before it on a shortest path
    inlinks: Numbers
    start_urls: Sequence[str] = ()
    probes: Sequence[NotFoundPage] = ()
    not_found_pages: Sequence[str] = ()


class CrawledSite(Protocol):
    @property
    def facts(self) -> Facts: ...

    def urls(self, ids: Numbers) -> Iterable[tuple[int, str]]: ...

    def url(self, url_id: int) -> str: ...

    def find(self, url: str) -> int:
        """The id of a URL, or 0."""

    def pages(self, ids: Iterable[int]) -> Iterator[Page]: ...

    def page(self, url_id: int) -> Page: ...

    def links(self, url_id: int, *, with_nofollow: bool = True) -> dict[int, Position]:
        """The targets of a page's links in their order, each with the position that the markup gives it."""

    def arrival(self, url_id: int) -> int:
        """The URL itself, or the one that it redirects to."""

    def all_links(self, pages: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """The sources of these pages' links and where they arrive, some at a time."""

    def language_versions(self, url_id: int) -> set[str]:
        """The URLs that a page names with hreflang."""
