"""One reading of every HTML page, for what must be known of all of them. Everything else is learned from samples."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from crawler.columns import Flags, Numbers, ids_of
from crawler.keys import KeyTable, key_of, zeros
from crawler.sitemodel.site import CrawledSite, Page
from crawler.web.words import words_of

_SAMPLE = 2_000  # pages. A template that 1 page in 300 has is all but sure to be among them twice


class Census(NamedTuple):
    pages: Flags  # the HTML pages that have content to compare
    lots: Numbers  # a hash of each page's URL. A sample takes the lowest, so it depends on no order of ids
    names: Numbers  # a hash of its title and main heading
    asks_for_input: Flags
    copies: list[list[int]]  # the indexable pages that are the same throughout
    sample: list[int]
    site_words: frozenset[bytes]  # those that most titles have, such as the site's name

    def sample_of(self, ids: Numbers, most: int) -> list[int]:
        lots = self.lots[ids]
        chosen = np.argpartition(lots, most)[:most] if len(ids) > most else np.arange(len(ids))
        sample: list[int] = ids[chosen[np.argsort(lots[chosen])]].tolist()
        return sample


def name_of(page: Page) -> str:
    """Some sites give all of their pages one title, and tell them apart by their headings."""
    return f"{page.data.title or ''}\n{page.data.h1 or ''}"


def name_words(page: Page) -> frozenset[bytes]:
    """Without numbers, which are no content."""
    return frozenset(word for word in words_of(name_of(page).encode()) if not word.isdigit())


def take_census(site: CrawledSite) -> Census:
    facts = site.facts
    size = len(facts.html)
    pages, asks_for_input = bytearray(size), bytearray(size)
    lots, names = zeros("I", size), zeros("I", size)
    originals = KeyTable(int(facts.html.sum()))
    copies: dict[int, list[int]] = {}
    indexable = facts.indexable.tobytes()
    for page in site.pages(ids_of(facts.html)):
        url_id, url, data = page
        if not data.prints.blocks:
            continue
        pages[url_id] = True
        lots[url_id] = key_of(url[url.index("/", len("https://")) :]) >> 32
        names[url_id] = key_of(name_of(page)) >> 32
        asks_for_input[url_id] = data.form or data.login or page.traits.has_choices
        if indexable[url_id] and (original := originals.claim(data.prints.exact, url_id)):
            copies.setdefault(original, [original]).append(url_id)
    census = Census(
        np.frombuffer(pages, np.bool_),
        np.frombuffer(lots, np.uint32),
        np.frombuffer(names, np.uint32),
        np.frombuffer(asks_for_input, np.bool_),
        list(copies.values()),
        sample=[],
        site_words=frozenset(),
    )
    sample = census.sample_of(ids_of(census.pages), _SAMPLE)
    return census._replace(sample=sample, site_words=_site_words(site, sample))


def _site_words(site: CrawledSite, sample: list[int]) -> frozenset[bytes]:
    """Each path counts once, or the title of a table with a thousand filtered views would pass for the site's."""
    by_path = {page.url.partition("?")[0]: name_words(page) for page in site.pages(sample[:200])}
    counts = Counter(word for words in by_path.values() for word in words)
    return frozenset(word for word, count in counts.items() if count >= max(3, 0.8 * len(by_path)))
