"""Texts and addresses as plain words, so that the two can be compared.

A page that repeats its own address, or shows a date, says nothing by that. These are the words that the content rule
leaves out before it compares pages.
"""

import re
from urllib.parse import unquote

from crawler.web.urls import path_of

# ASCII letters become lower case and punctuation becomes a space. NUL stays, since it divides texts.
_PLAIN = bytes(byte if byte == 0 or byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_OTHER_PUNCTUATION = re.compile("[\u00a0-\u00bf\u2000-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff20年月日]")

_MONTHS_AND_DAYS = """
january february march april may june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec
monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun
januar februar märz mai juni juli oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag
janvier février mars avril juin juillet août septembre octobre novembre décembre
lundi mardi mercredi jeudi vendredi samedi dimanche
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
lunes martes miércoles jueves viernes sábado domingo
"""
_ORDINALS = ("1st", "2nd", "3rd", "21st", "22nd", "23rd", "31st", *(f"{day}th" for day in range(4, 31)))

YEARS = frozenset(b"%d" % year for year in range(1800, 2300))
# In a language that is not here, a calendar still ends: without the year, its pages repeat after twelve months.
DATE_WORDS = YEARS | {word.encode() for word in (*_MONTHS_AND_DAYS.split(), *_ORDINALS)}


def words_of(text: bytes) -> list[bytes]:
    """The words of UTF-8 text, in lower case."""
    if not text.isascii():
        text = _OTHER_PUNCTUATION.sub(" ", text.decode(errors="replace")).lower().encode()
    return text.translate(_PLAIN).split()


def address_words(url: str) -> list[bytes]:
    """The words of a URL's path and query."""
    path = path_of(url)
    return words_of((unquote(path) if "%" in path else path).encode())


def echoes_of(url: str) -> set[bytes]:
    """The words by which a page can repeat its address: as it is written, decoded, and with /03/ shown as 3."""
    words = address_words(url)
    if "%" in url:
        words += words_of(path_of(url).encode())
    return {*words, *[word.lstrip(b"0") for word in words], *[word.zfill(2) for word in words if word.isdigit()]}


def sum_of_numbers(words: list[bytes]) -> int:
    return sum([int(word[-12:]) for word in filter(bytes.isdigit, words)])


def extends(shorter: list[bytes], longer: list[bytes]) -> bool:
    """Whether one address only adds words to another."""
    return len(longer) > len(shorter) and set(shorter).issubset(longer)
