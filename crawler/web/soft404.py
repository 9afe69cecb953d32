"""Soft 404s: pages that come with status 200, and say what a made-up address in their folder gets."""

import re
from collections.abc import Collection

from crawler.model import Record
from crawler.model.pages import PageData, ParseResult
from crawler.web.blocks import blocks_of, letters_in

_NOT_FOUND = r"not[-_ ]?found|nicht gefunden|introuvable|non trouvée?|no encontrad[ao]|non trovat[ao]|niet gevonden"
_NAMES_AN_ERROR = re.compile(rf"404|{_NOT_FOUND}", re.I)
_APOLOGISES = re.compile(rf"404|{_NOT_FOUND}|error|fehler|erreur|sorry|oops|missing|n[o']t exist|no such", re.I)
_IS_ONLY_AN_ERROR = re.compile(rf"(?:(?:error )?404\W*)?(?:\w+ )?(?:{_NOT_FOUND})\W*(?:$| [|–—:·-] )", re.I)
_FEW_WORDS = 60
_A_PHRASE = 10  # letters
_LONGEST_APOLOGY = 200


def names_an_error(path: str) -> bool:
    return bool(_NAMES_AN_ERROR.search(path))


def says_not_found(page: PageData) -> bool:
    """A short page titled "Product not found" needs no probe, and none could be made for /product.php?id=7."""
    return page.words < _FEW_WORDS and bool(_IS_ONLY_AN_ERROR.match(page.title or ""))


class NotFoundPage(Record, frozen=True):
    """What two made-up addresses in one folder gave."""

    folder: str
    wording: int
    blocks: tuple[int, ...]  # those that both responses had, if they say enough to know the page by
    other_letters: int  # how many a match may have besides, for a reference number or the time
    links: frozenset[str]  # those that both had
    other_links: int  # how many a match may have besides, for suggestions
    may_be_real: bool  # it reads like a page that the folder shows for want of another, such as its introduction

    def matches_text(self, page: PageData) -> bool:
        has_media = page.prints.exact != page.prints.content
        if page.prints.wording == self.wording and not has_media:
            return True
        blocks = set(blocks_of(page.prints))
        if not self.blocks or not blocks.issuperset(self.blocks):
            return False
        return letters_in(blocks.difference(self.blocks)) <= self.other_letters

    def matches_links(self, links: Collection[str]) -> bool:
        """A page with links of its own is a real one: a tag with posts, where an unknown tag has none."""
        return sum(link not in self.links for link in links) <= self.other_links


def not_found_page(folder: str, first: ParseResult, second: ParseResult) -> NotFoundPage:
    page = first.facts
    blocks = [set(blocks_of(each.facts.prints)) for each in (first, second)]
    shared = blocks[0] & blocks[1]
    letters = letters_in(shared - {blocks_of(page.prints)[0]})
    apologises = bool(_APOLOGISES.search(f"{page.title} {page.h1}"))
    links = frozenset(first.follow).intersection(second.follow)
    return NotFoundPage(
        folder=folder,
        wording=page.prints.wording,
        blocks=tuple(sorted(shared)) if apologises or letters >= _A_PHRASE else (),
        other_letters=max(letters_in(each - shared) for each in blocks) * 3 // 2,
        links=links,
        other_links=2 * (max(len(first.follow), len(second.follow)) - len(links)),
        may_be_real=not apologises and letters > _LONGEST_APOLOGY,
    )
