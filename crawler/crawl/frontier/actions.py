"""Holds back the URLs that may change something on the site, where the URL alone does not settle it.

`web/actions.py` and `web/action_links.py` say which URLs and links are doubtful. /docs/api/cart/update is one, and may
as well be a page of a manual. So a doubtful URL is requested only if its owner names it, as a seed or in the site's
sitemap.
"""

from collections.abc import Sequence
from functools import cached_property

from crawler.model.pages import ActionLinks
from crawler.model.sources import VOUCHING, Source
from crawler.model.states import QUEUEABLE
from crawler.store.state import Store
from crawler.web import actions


class PossibleActions:
    """The first link to a URL decides. Pages are judged in a fixed order, so that does not depend on timing."""

    def __init__(self, store: Store, seeds: Sequence[int], states: bytearray) -> None:
        self._store = store
        self._seeds = seeds
        self._states = states
        self._deleting: set[int] = set()
        self._doubtful: set[int] = set()

    def note(self, links: ActionLinks) -> None:
        """Take note of a page's action links. Call this before its links are queued."""
        for noted, urls in ((self._deleting, links.deleting), (self._doubtful, links.doubtful)):
            noted.update(url_id for url_id in map(self._store.urls.find, urls) if self._states[url_id] in QUEUEABLE)

    def holds_back(self, url_id: int, url: str, *, is_unlinked: bool) -> bool:
        """`is_unlinked`: no link leads to the URL and no crawl has requested it, as when only an access log names it.

        With no link to judge by, a delete verb in the URL is then enough to make it doubtful.
        """
        if url_id in self._deleting:
            return True
        may_act = url_id in self._doubtful or actions.may_act(url) or (is_unlinked and actions.names_deleting(url))
        return may_act and not self._is_vouched(url_id)

    def _is_vouched(self, url_id: int) -> bool:
        return url_id < len(self._vouched) and bool(self._vouched[url_id])

    @cached_property
    def _vouched(self) -> bytearray:
        """Most crawls never need it. By then the sitemaps have been read, since only the start URL comes earlier."""
        vouched = bytearray(self._store.urls.size)
        urls_of = {**self._store.listed.by_source(), Source.SEED: self._seeds}
        for source in VOUCHING:
            for url_id in urls_of[source]:
                vouched[url_id] = True
        return vouched
