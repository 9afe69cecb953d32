"""A page's blocks: the sample of its content by which it is compared with other pages.

The blocks are the title, the longest texts of the main content, and its pictures and videos. The texts of links are
left out, because they describe other pages. A block is one 64-bit number:

| Bits | Holds                                                                                              |
|-----:|----------------------------------------------------------------------------------------------------|
|   32 | Its *key*: a hash of how it begins, without numbers. A teaser has the key of the text that it cuts |
|   16 | A hash of all of it, so that any edit gives another block                                          |
|    1 | Set if it is no *sentence*                                                                         |
|   15 | Its letters                                                                                        |

Only sentences are evidence that a page has content. A picture is one, and so is a text of 40 letters or more, unless it
is cut off by an ellipsis, is a line with a date, or echoes the address as "You searched for red hats" does. None of
this depends on a language.
"""

import re
from array import array
from collections.abc import Iterable
from itertools import accumulate, filterfalse
from urllib.parse import unquote, unquote_plus

from xxhash import xxh3_64_intdigest as digest

from crawler.model.pages import Fingerprints
from crawler.web.content import MainContent, squeezed
from crawler.web.urls import path_of
from crawler.web.words import echoes_of, values_of, words_of

LONG_BLOCKS = 64  # enough for a page of a thread, whose posts must all be recognised elsewhere
TEXT_BLOCKS = 16  # a page with fewer long texts gets short ones too, up to this many in all
SENTENCE = 40  # letters. Labels, names and dates are shorter
SUBSTANTIAL = 100  # letters. A picture or a video counts as this many
COMMON = 3  # a block that this many pages have is no page's own

_NO_SENTENCE = 0x8000
_LETTERS = 0x7FFF
_WHOLE = 0xFFFF_0000
_KEY = 0xFFFF_FFFF_0000_0000
_KEY_LETTERS = 32  # fewer than a sentence has without its spaces, so that the shortest teaser still matches
_LINE = 80  # letters. A text up to this long that has a date is a byline or a heading
_PARAGRAPH = 300  # letters. A longer text is no echo, whatever words it has
_SHORT_PAGE = 4_000  # letters. A longer page is more than a date or an echo, and is not searched for them
_ELLIPSES = tuple(dots + bracket for dots in ("…", "...") for bracket in ("", "]", ")"))
# A year or a time of day. It begins with a plain digit, which the search skips to.
_has_date = re.compile(r"[0-9](?:(?<![0-9]{2})(?:(?<=1)[89]|(?<=2)[0-5])[0-9]{2}(?![0-9])|:[0-9]{2})").search
_NUMBER = re.compile(r"[0-9][0-9a-z]*")  # with the rest of a token such as 3f9a
_WORD = re.compile(r"[^\W\d_]{3,}")
_DIGITS = b"0123456789"
_NO_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())
# The file in the address of a script that scales pictures, as in /thumb?w=200&src=rose.jpg.
_SCALED_FILE = re.compile(r"[?&][^=&]+=([^&]+\.(?:jpe?g|png|gif|webp|avif))(?:&|$)", re.I)
_CURRENCIES = (b"$", "€".encode(), "£".encode(), "¥".encode(), "₹".encode())
_PRICE_BYTES = 60  # a longer text only mentions a price
_MOST_PRICES = 32  # bounds the time for a price list
_RELATIVE_DATE = re.compile(rb"(?i)(?:about)?(?:an?|\d{1,3})(?:second|minute|hour|day|week|month|year)s?ago|yesterday")
# Far quicker to search for, as it begins with fixed letters. Without spaces, "ago" alone is in "a good" too.
_UNIT_AGO = re.compile(rb"ago(?<=(?:nd|te|ur|ay|ek|th|ar|ds|es|rs|ys|ks|hs)ago)")


def blocks_of(prints: Fingerprints) -> "array[int]":
    """The title's block comes first. Only HTML has blocks."""
    return array("Q", prints.blocks)


def letters_of(block: int) -> int:
    return block & _LETTERS


def letters_in(blocks: Iterable[int]) -> int:
    return sum([block & _LETTERS for block in blocks])


def key_of_block(block: int) -> int:
    return block >> 32


def is_picture(block: int) -> bool:
    return not block & _WHOLE


def keys_of_blocks(prints: Fingerprints) -> list[int]:
    """Of all but the title."""
    return [block >> 32 for block in blocks_of(prints)[1:]]


def sentences_of(prints: Fingerprints) -> list[int]:
    """The longest text comes last, before the pictures."""
    return [block for block in blocks_of(prints)[1:] if SENTENCE <= block & 0xFFFF <= _LETTERS]


def fingerprints(url: str, title: str, content: MainContent, texts: list[str], hrefs: Iterable[str]) -> Fingerprints:
    """`texts` are those of the main content that stand outside links."""
    path = path_of(url)
    longest = sorted(dict.fromkeys(texts), key=len)[-LONG_BLOCKS:]
    distinct = list(map(str.strip, " ".join("\0".join(longest).split()).split("\0"))) if longest else []
    long = [text for text in distinct if len(text) >= SENTENCE or _letters(text) >= SENTENCE]
    room = max(TEXT_BLOCKS - len(long), 0)
    short = [text for text in distinct[-TEXT_BLOCKS:] if _letters(text) < SENTENCE][-room:] if room else []
    blocks = [
        *_short_blocks([title, *short], url),
        *_long_blocks(long, path),
        *(_picture_block(source) for source in content.own_media if _tells(source, path)),
    ]
    whole = squeezed(title.encode()) + b"\0" + content.text
    content_hash = digest(whole)
    # Where there is no text to go by, pages that lead to different places are different pages.
    others = content.media if content.text else [*content.media, *hrefs]
    return Fingerprints(
        content=content_hash,
        exact=digest("\n".join(others).encode(), content_hash) if others else content_hash,
        wording=digest(_without_relative_dates(_without_address(whole, path)).translate(None, _DIGITS)),
        prices=_prices(content.texts),
        blocks=array("Q", dict.fromkeys(blocks)).tobytes(),
    )


def figures_and_prose(url: str, title: str, texts: list[str]) -> tuple[int, int]:
    """The two hashes of `Traits`. The empty months of a calendar agree in both, and the draws of a lottery in one."""
    text = " ".join(texts)
    if len(text) < _SHORT_PAGE and _has_date(text):
        text = " ".join([each for each in texts if len(each) > _LINE or not _has_date(each)])
    figures = digest(text.encode(), 0 if _has_date(title) else digest(title.encode()))
    if len(text) < _SHORT_PAGE and "?" in url:
        echoes = set(_WORD.findall(unquote_plus(url.partition("?")[2]).lower()))
        text = _WORD.sub(lambda word: "" if word[0].lower() in echoes else word[0], text)
    return figures, digest(text.encode().translate(None, _NO_LETTERS))


def _letters(text: str) -> int:
    """A character of three bytes, as in Chinese and Japanese, says about as much as two letters."""
    return len(text) if text.isascii() else max(len(text), len(text.encode()) - len(text))


def _short_blocks(texts: list[str], url: str) -> list[int]:
    words = words_of(" \0 ".join(texts).encode())
    plain = b"".join(filterfalse(echoes_of(url).__contains__, words)).split(b"\0")
    return [digest(text) & (_KEY | _WHOLE) | 1 << 16 | _NO_SENTENCE | min(len(text), _LETTERS) for text in plain]


def _long_blocks(texts: list[str], path: str) -> list[int]:
    heads = _NUMBER.sub("", "\0".join([text[: 2 * _KEY_LETTERS] for text in texts]).lower()).replace(" ", "")
    lowered = " ".join(texts).lower()
    echoes = [words for words in _echoes(path) if _is_echo(lowered, [words])]  # for most pages there is none
    blocks = []
    for text, head in zip(texts, heads.split("\0")):
        letters = _letters(text)
        is_sentence = not (
            text.endswith(_ELLIPSES)
            or 2 * len(head) < _KEY_LETTERS <= len(text)  # it is mostly numbers
            or (letters <= _LINE and _has_date(text))
            or (echoes and letters <= _PARAGRAPH and _is_echo(text.lower(), echoes))
        )
        hashes = digest(head[:_KEY_LETTERS].encode()) & _KEY | digest(text.encode()) & _WHOLE | 1 << 16
        blocks.append(hashes | min(letters, _LETTERS) | (0 if is_sentence else _NO_SENTENCE))
    return blocks


def _echoes(path: str) -> list[list[str]]:
    """The words of each value that the address asks for."""
    return [words for value in values_of(path) if (words := _WORD.findall(value))]


def _is_echo(text: str, echoes: list[list[str]]) -> bool:
    return any(all(map(text.__contains__, words)) for words in echoes)


def _picture_block(source: str) -> int:
    scaled = _SCALED_FILE.search(source)
    return digest((scaled[1] if scaled else source).encode()) & _KEY | SUBSTANTIAL


def _without_relative_dates(text: bytes) -> bytes:
    """The words "6 days ago" become "1 week ago" with no edit. The text has no spaces."""
    return _RELATIVE_DATE.sub(b"", text) if _UNIT_AGO.search(text) or b"esterday" in text else text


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


def _prices(joined: bytes) -> int:
    """A price is the one number whose change is news. It stands with its currency, or in the element beside it."""
    if not (signs := [sign for sign in _CURRENCIES if sign[-1] in joined and sign in joined]):
        return 0
    texts = joined.split(b"\0")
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
