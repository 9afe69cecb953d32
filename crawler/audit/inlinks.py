"""Where to mend a finding: the pages that link to a URL, with their anchor texts."""

from functools import lru_cache

from crawler.audit.verdicts import Verdicts
from crawler.model.results import Source
from crawler.store.state import Store


class Inlinks:
    def __init__(self, store: Store, verdicts: Verdicts) -> None:
        self._store, self._verdicts = store, verdicts
        self._page = lru_cache(maxsize=256)(self._load)

    def _load(self, number: int) -> tuple[str, dict[int, str]]:
        links, anchors = self._store.pages.links(number), self._store.pages.anchors(number)
        return self._store.urls.text(number), dict(zip([*links.follow, *links.nofollow], anchors))

    def __call__(self, number: int) -> tuple[Source, ...]:
        pages = map(self._page, self._verdicts.linkers_of(number))
        return tuple(Source(url, " ".join(anchors.get(number, "").split())) for url, anchors in pages)
