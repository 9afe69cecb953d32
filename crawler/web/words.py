"""Texts and addresses as plain words, so that the two can be compared.

A page that only repeats its own address says nothing by that: on /tag/roses, the heading "Tag: roses" is an *echo*.
"""

import re
from urllib.parse import unquote, unquote_plus

from crawler.web.urls import path_of

# ASCII letters become lower case and punctuation becomes a space. NUL stays, since it divides texts.
_PLAIN = bytes(byte if byte == 0 or byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_OTHER_PUNCTUATION = re.compile("[\u00a0-\u00bf\u2000-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff20年月日]")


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


def values_of(path: str) -> list[str]:
    """What an address asks for, decoded and in lower case: its query's values, or else its path's last name."""
    path, _, query = path.partition("?")
    values = [pair.partition("=")[2] for pair in query.split("&")] if query else [path.rstrip("/").rpartition("/")[2]]
    return [unquote_plus(value).lower() for value in values if value]
