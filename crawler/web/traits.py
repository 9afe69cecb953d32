"""Reads the `Traits` of a page, from which `crawler.sitemodel` learns the site's templates."""

import re
from array import array
from functools import lru_cache

from xxhash import xxh3_64_intdigest as digest

from crawler.web.elements import Elements
from crawler.web.urls import path_of
from crawler.web.words import values_of

# Only the first name of each element, which says what it is. Later ones say what state it is in, or name its tags.
_FIRST_CLASS = re.compile(r"""class=["']?([\w-]+)""", re.A)
_DIGITS = str.maketrans("", "", "0123456789")  # post-17 and post-18 are one name
_MOST_CLASSES = 500  # a kilobyte. A template has far fewer
_TYPED_INTO = ("", "text", "search")


def classes_of(html: str) -> bytes:
    return _packed(frozenset(_FIRST_CLASS.findall(html)))


@lru_cache(maxsize=256)  # the pages of one template mostly have the very same names
def _packed(names: frozenset[str]) -> bytes:
    hashes = {digest(name.translate(_DIGITS).encode()) & 0xFFFF for name in names}
    return array("H", sorted(hashes)[:_MOST_CLASSES]).tobytes()


def is_search(page: Elements, url: str) -> bool:
    """A page of results fills its search box with the words of its address, as /find?q=red+hat and /find/red+hat do."""
    if not page.named["form"]:
        return False
    fields = [node.attributes for node in page.named["input"]]
    typed = {(field.get("value") or "").lower() for field in fields if (field.get("type") or "").lower() in _TYPED_INTO}
    typed.update(node.text_lexbor().strip().lower() for node in page.named["textarea"])
    return any(value in typed and not value.isdigit() for value in values_of(path_of(url)))
