"""What makes pages alike, and when a page is thin. The crawl and the audit both judge by this.

A page's *own* letters are those of its blocks that few other pages have. A page is *thin* if it has none, or no more
than can be explained without content. Being thin is no fault: link-only categories and near-identical products are
thin. It only means that the page is no evidence that its links lead anywhere new.
"""

from xxhash import xxh3_64_intdigest as digest

from crawler.web.blocks import SUBSTANTIAL
from crawler.web.words import YEARS


def area_of(words: list[bytes]) -> bytes:
    """The first word of an address. One with digits in it may be a year or a session token, so all of those are one."""
    return words[0] if words and words[0].isalpha() else b""


def look_of(title_block: int, words: list[bytes]) -> int:
    """Equal for pages of one area whose titles differ only by echoes of their addresses. 32 bits, never 0."""
    return digest(area_of(words), title_block) >> 32 or 1


def signature_of(title_block: int, words: list[bytes], has_query: bool, is_derived: bool) -> int:
    """Equal for the pages of one trap. The title of a derived page follows from its address, so it does not count."""
    return look_of(0 if is_derived else title_block, words) << 1 | has_query


def is_thin(own_letters: int, noise: int, is_derived: bool) -> bool:
    """A page that is derived from another needs more than a changed heading or count."""
    return own_letters <= noise or (is_derived and own_letters < SUBSTANTIAL)


def is_dated(words: list[bytes]) -> bool:
    """Whether an address ends in a date, as the pages of a calendar do."""
    has_month = any(word.isdigit() and len(word) <= 2 for word in words)
    return has_month and words[-1].isdigit() and not YEARS.isdisjoint(words)
