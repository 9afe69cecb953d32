"""Endless spaces of plain paths: calendars, filters written as folders, and paths that multiply.

The crawl has stopped requesting such a space, and so some of its URLs are unfetched. The fetched pages of the same
shape are its *suspects*. A suspect stays if it has content, if it is the way in from a listed page, or if it is a
named subcategory: /shop/hats/wool/ stays, but not /shop/hats/red/ where there is also a /shop/red/.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crawler.columns import Flags, Numbers, ids_of
from crawler.sitemodel.addresses import plain_shape, without_numbers
from crawler.sitemodel.census import name_words
from crawler.sitemodel.evidence import Learned
from crawler.sitemodel.families import Families, Kind
from crawler.sitemodel.site import Page
from crawler.web.blocks import COMMON, key_of_block
from crawler.web.words import address_words


class Trap(NamedTuple):
    shape: str
    held: Numbers
    empty: Numbers  # the fetched pages of that shape that have nothing of their own
    subcategories: Numbers  # and those that have only their name, and so are no way in for others


def find_traps(learned: Learned, listable: Flags) -> Iterator[Trap]:
    site = learned.site
    held = defaultdict(list)
    for url_id, url in site.urls(ids_of(site.facts.held)):
        if "?" not in url and not _is_sampled_suffix(learned.families, url_id):
            held[plain_shape(url)].append((url_id, url))
    suspects = defaultdict(list)
    for url_id, url in site.urls(ids_of(listable)) if held else ():
        if "?" not in url and (shape := plain_shape(url)) in held:
            suspects[shape].append(url_id)
    for shape, links in sorted(held.items()):
        addresses = {tuple(address_words(url)) for _, url in (*links, *site.urls(np.array(suspects[shape], np.uint32)))}
        named: dict[bool, list[int]] = {False: [], True: []}
        for page in _without_content(learned, suspects[shape], {without_numbers(url) for _, url in links}):
            named[_is_subcategory(learned, page, addresses)].append(page.url_id)
        ids = ([url_id for url_id, _ in links], named[False], named[True])
        yield Trap(shape, *(np.array(each, np.uint32) for each in ids))


def _is_sampled_suffix(families: Families, url_id: int) -> bool:
    """/rose/reviews/add/ is its family's matter. Three suffixes in a row are filters that combine without end."""
    family, base = int(families.column[url_id]), families.bases[url_id]
    is_third = families.column[base] and families.column[families.bases[base]]
    return bool(family) and families.all[family - 1].kind is Kind.SUFFIX and not is_third


def _without_content(learned: Learned, ids: list[int], series: set[str]) -> Iterator[Page]:
    """`series` has the unfetched addresses without their numbers. In a single series, any words of its own count.

    The pages are read twice, so that they need not fit in memory.
    """
    sentences, prose = Counter[int](), Counter[int]()
    for page in learned.site.pages(ids):
        sentences.update(map(key_of_block, learned.sentences(page)))
        prose[page.traits.prose] += 1
    for page in learned.site.pages(ids):
        has_sentence = any(sentences[key_of_block(block)] == 1 for block in learned.sentences(page))
        if not has_sentence and not (series == {without_numbers(page.url)} and prose[page.traits.prose] < COMMON):
            yield page


def _is_subcategory(learned: Learned, page: Page, addresses: set[tuple[bytes, ...]]) -> bool:
    words = tuple(address_words(page.url))
    if not words or any(map(str.isdigit, words[-1].decode(errors="replace"))):
        return False
    is_combination = any(words[:at] + words[at + 1 :] in addresses for at in range(1, len(words) - 1))
    parent = learned.parent_of(page)
    has_name_of_parent = parent is not None and name_words(page) == name_words(parent)
    return not (is_combination or has_name_of_parent)
