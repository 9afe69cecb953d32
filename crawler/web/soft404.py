"""Soft 404s: pages that come with status 200 and say what a made-up address in their folder gets."""

import re

from crawler.model.pages import PageData
from crawler.model.record import Record
from crawler.web.blocks import blocks_of, letters_in

_SAYS_NOT_FOUND = re.compile(r"404|not[-_ ]?found", re.I)
_LONGEST_APOLOGY = 600  # letters


def names_an_error(text: str) -> bool:
    return bool(_SAYS_NOT_FOUND.search(text))


class NotFoundPage(Record, frozen=True):
    """What two made-up addresses in one folder gave."""

    folder: str
    blocks: tuple[int, ...]  # those that both responses had
    slack: int  # how many other letters a match may have, for a reference number or the time
    wording: int
    links: int

    def matches(self, page: PageData, links: int) -> bool:
        """A page with more links is a real one: a tag with posts, where an unknown tag has none."""
        if links > self.links:
            return False
        has_media = page.prints.exact != page.prints.content
        if page.prints.wording == self.wording and not has_media:
            return True
        blocks = set(blocks_of(page.prints))
        return (
            bool(self.blocks) and blocks.issuperset(self.blocks) and letters_in(blocks - set(self.blocks)) <= self.slack
        )


def not_found_page(folder: str, first: PageData, second: PageData, links: int, is_root: bool) -> NotFoundPage | None:
    """None if the folder ignores the rest of the address, as /posts/12/ does that shows post 12 under any name."""
    shared = set(blocks_of(first.prints)) & set(blocks_of(second.prints))
    is_apology = is_root or names_an_error(first.title or "")
    names_a_real_page = first.canonical is not None and first.canonical == second.canonical
    if not is_apology and (names_a_real_page or letters_in(shared) > _LONGEST_APOLOGY):
        return None
    differing = max(letters_in(set(blocks_of(each.prints)) - shared) for each in (first, second))
    return NotFoundPage(folder, tuple(sorted(shared)), differing * 3 // 2, first.prints.wording, links)
