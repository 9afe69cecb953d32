"""The frame that the markup does not declare: the texts and links that most pages of a type, or of the site, repeat.

If 30 of 40 sampled articles link to /privacy and say "Sign up for our letter", both are frame. Such a link is in the
`footer` if it mostly comes after a page's own links, and otherwise in the `nav`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crawler.model.pages import Position
from crawler.sitemodel.census import Census
from crawler.sitemodel.page_types import PageTypes, members_by_type
from crawler.sitemodel.site import CrawledSite, Page
from crawler.web.blocks import keys_of_blocks

_SAMPLE = 40  # pages. What four in five have is then found on most of them in all but 1 of 10,000 samples
_FEWEST_PAGES = 5  # fewer pages may well share a link or a paragraph by chance


class Frame(NamedTuple):
    keys: frozenset[int] = frozenset()  # of its blocks
    links: Mapping[int, Position] = {}  # by target


def learn_frames(site: CrawledSite, census: Census, types: PageTypes) -> list[Frame]:
    """The frame of each type, with that of the whole site."""
    whole = _repeated(site, _sample(site, census.sample))
    frames = [whole] * len(types.names)
    for kind, ids in members_by_type(types.column).items():
        if len(ids) >= _FEWEST_PAGES:
            own = _repeated(site, _sample(site, census.sample_of(ids, 10 * _SAMPLE)))
            frames[kind] = Frame(whole.keys | own.keys, {**whole.links, **own.links})
    return frames


def _sample(site: CrawledSite, ids: Sequence[int]) -> list[Page]:
    """One page for each path and title, or a page's own text would be frame as soon as it had enough views.

    Where one script shows all pages under one title, their text has to tell them apart.
    """
    by_name: dict[object, Page] = {}
    by_text: dict[object, Page] = {}
    for start in range(0, len(ids), _SAMPLE):
        for page in site.pages(ids[start : start + _SAMPLE]):
            by_name.setdefault((page.url.partition("?")[0], page.data.title), page)
            if len(by_text) < _SAMPLE:
                by_text.setdefault(page.traits.figures, page)
        if len(by_name) >= _SAMPLE:
            break
    has_one_title = len({page.data.title for page in by_name.values()}) == 1
    return list((by_text if has_one_title and len(by_name) < _FEWEST_PAGES else by_name).values())


def _repeated(site: CrawledSite, pages: list[Page]) -> Frame:
    if len(pages) < _FEWEST_PAGES:
        return Frame()
    keys = Counter(key for page in pages for key in set(keys_of_blocks(page.data.prints)))
    links = [list(site.links(page.url_id)) for page in pages]
    counts = Counter(target for targets in links for target in targets)
    repeated = {target for target, count in counts.items() if 2 * count > len(pages)}
    lateness = Counter[int]()
    for targets in links:
        if own := [position for position, target in enumerate(targets) if target not in repeated]:
            lateness.update(targets[own[-1] + 1 :])
            lateness.subtract(targets[: own[-1]])
    return Frame(
        frozenset(key for key, count in keys.items() if 2 * count > len(pages)),
        {target: Position.FOOTER if lateness[target] > 0 else Position.NAV for target in repeated},
    )
