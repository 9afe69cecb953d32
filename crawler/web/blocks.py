"""A page's blocks: the sample of its content by which it is compared with other pages.

The blocks are the title, the longest texts of the main content, and its pictures and videos. Link labels and teasers
are left out, because they describe other pages. A block is one 64-bit number: a hash, with the count of its letters in
the low 16 bits.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate, filterfalse, pairwise
from urllib.parse import unquote

from xxhash import xxh3_64_intdigest as digest

from crawler.model.pages import Fingerprints
from crawler.web.content import MainContent, squeezed
from crawler.web.urls import path_of
from crawler.web.words import DATE_WORDS, echoes_of, sum_of_numbers, words_of

TEXT_BLOCKS = 16
SUBSTANTIAL = 100  # letters. A picture or a video counts as this many
COMMON = 3  # a block that this many pages have is no page's own

_CANDIDATES = 3 * TEXT_BLOCKS  # many of the longest texts are link labels
_LETTERS = 0xFFFF
_HASH = 0xFFFF_FFFF_FFFF_0000
_LONG = 300  # bytes. A longer text is prose, and is not searched for echoes of the address
_TEASER_ENDS = tuple((dots + bracket).encode() for dots in ("…", "...") for bracket in ("", "]", ")"))
_CURRENCIES = (b"$", "€".encode(), "£".encode(), "¥".encode(), "₹".encode())
_PRICE_BYTES = 60
_MOST_PRICES = 32
_FEWEST_FIGURES = 5
_FIGURES_LETTERS = 10  # too few to make a filtered view rich by the counts beside its filters
_RELATIVE_DATE = re.compile(rb"(?i)(?:about)?(?:an?|\d{1,3})(?:second|minute|hour|day|week|month|year)s?ago|yesterday")
# Far quicker to search for, as it begins with fixed letters. Without spaces, "ago" alone is in "a good" too.
_UNIT_AGO = re.compile(rb"ago(?<=(?:nd|te|ur|ay|ek|th|ar|ds|es|rs|ys|ks|hs)ago)")
_SHORT_PAGE = 4_000  # bytes of text
_DIGIT = re.compile(rb"\d")


def blocks_of(prints: Fingerprints) -> "array[int]":
    """The title's block comes first. Only HTML has blocks."""
    return array("Q", prints.blocks)


def letters_of(block: int) -> int:
    return block & _LETTERS


def letters_in(blocks: Iterable[int]) -> int:
    return sum([block & _LETTERS for block in blocks])


def fingerprints(url: str, title: str, content: MainContent, link_labels: str, hrefs: Iterable[str]) -> Fingerprints:
    """`link_labels` has NUL between the texts of the page's links."""
    path = path_of(url)
    texts = content.texts.split(b"\0")
    longest = _longest(texts, len(content.texts) // len(texts), link_labels)
    first_long = bisect_left(longest, _LONG, key=len)
    words = words_of(b" \0 ".join([title.encode(), *longest[:first_long]]))
    telling = filterfalse(echoes_of(url).__contains__, filterfalse(DATE_WORDS.__contains__, words))
    sample = b"".join(telling).split(b"\0") + longest[first_long:]
    blocks = [digest(text) & _HASH | min(len(text), _LETTERS) for text in sample]
    is_numbered = len(content.text) < _SHORT_PAGE and _DIGIT.search(path.encode())
    if is_numbered and (figures := _figures(texts, link_labels)):
        blocks.append(digest(figures) & _HASH | _FIGURES_LETTERS)
    blocks += [digest(source.encode()) & _HASH | SUBSTANTIAL for source in content.own_media if _tells(source, path)]

    whole = squeezed(title.encode()) + b"\0" + content.text
    content_hash = digest(whole)
    # Where there is no text to go by, pages that lead to different places are different pages.
    others = content.media if content.text else [*content.media, *hrefs]
    return Fingerprints(
        content=content_hash,
        exact=digest("\n".join(others).encode(), content_hash) if others else content_hash,
        wording=digest(_without_relative_dates(_without_address(whole, path)).translate(None, b"0123456789")),
        prices=_prices(content.texts, texts),
        blocks=array("Q", dict.fromkeys(blocks)).tobytes(),
        numbers=_numbers(words) if is_numbered else {},
    )


def _longest(texts: list[bytes], average: int, link_labels: str) -> list[bytes]:
    """Shortest first."""
    if len(texts) > 2 * _CANDIDATES:  # sorting them all would cost more than this
        longer = [text for text in texts if len(text) > average]
        texts = longer if len(longer) >= _CANDIDATES else texts
    candidates = dict.fromkeys(map(bytes.strip, sorted(texts, key=len)[-_CANDIDATES:]))
    for label in candidates.keys() & link_labels.encode().split(b"\0"):
        del candidates[label]
    longest = sorted(candidates, key=len)[-TEXT_BLOCKS:]
    return [text for text in longest if not text.endswith(_TEASER_ENDS)]


def _figures(texts: list[bytes], link_labels: str) -> bytes:
    """The numbers that stand alone in cells, as in a puzzle. Each is common, but together they are content.

    Those of a calendar or a pager mostly count up by one, and are not.
    """
    labels = set(link_labels.encode().split(b"\0"))
    cells = [text for text in map(bytes.strip, texts) if text.isdigit() and len(text) < 10 and text not in labels]
    counting_up = sum(int(second) - int(first) == 1 for first, second in pairwise(cells))
    return b" ".join(cells) if len(cells) >= _FEWEST_FIGURES and counting_up * 2 < len(cells) else b""


def _without_relative_dates(text: bytes) -> bytes:
    """The words "6 days ago" become "1 week ago" with no edit. The text has no spaces."""
    return _RELATIVE_DATE.sub(b"", text) if _UNIT_AGO.search(text) or b"esterday" in text else text


def _numbers(words: list[bytes]) -> dict[int, int]:
    sums: dict[int, int] = {}
    for text in filter(_DIGIT.search, b" ".join(words).split(b"\0")):
        key = digest(text.translate(None, b"0123456789 ")) & 0xFFFF
        sums[key] = sums.get(key, 0) + sum_of_numbers(text.split())
    return sums


def _tells(source: str, path: str) -> bool:
    """A counting pixel or a QR code is made from the page's address, and so says nothing about its content."""
    if len(path) < 2 or "?" not in source:
        return True
    return unquote(path) + "&" not in unquote(source) + "&"


def _without_address(text: bytes, path: str) -> bytes:
    if len(path) > 1:
        text = text.replace(path.encode(), b"")
        if "%" in path:
            text = text.replace(squeezed(unquote(path).encode()), b"")
    return text


def _prices(joined: bytes, texts: list[bytes]) -> int:
    """A price is the one number whose change is news. It stands with its currency, or in the element beside it."""
    if not (signs := [sign for sign in _CURRENCIES if sign[-1] in joined and sign in joined]):
        return 0
    found = []
    for position in sorted(position for sign in signs for position in _texts_with(sign, joined))[:_MOST_PRICES]:
        if texts[position].strip() in signs:
            found += texts[max(position - 1, 0) : position + 2]
        else:
            found.append(texts[position])
    return digest(b"".join(text for text in map(squeezed, found) if len(text) < _PRICE_BYTES))


def _texts_with(sign: bytes, joined: bytes) -> set[int]:
    """The positions of the texts that have it."""
    return set(accumulate([before.count(0) for before in joined.split(sign)[:-1]]))
