"""The files that CSS loads: pictures, imported style sheets, and one format of each font.

@import "base.css"; h1 { background: url(logo.png) }    loads base.css and logo.png
@font-face { src: url(a.ttf), url(a.woff2) }            loads a.woff2 alone, as a browser would
"""

import re
from functools import lru_cache

from crawler.model.pages import LinkKind

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# Comments and strings are matched only so that nothing inside them is. Likewise the last line: a URL in @namespace,
# @supports or behavior is never requested. The look-ahead lists the first character of each branch, which takes the
# JDK's style sheet of 19 KB from 0.84 ms to 0.36 ms.
_TOKEN = re.compile(
    rf"""(?=[/"'@bu}}])(?:/\*.*?(?:\*/|\Z)|{_STRING}
    |(?P<font>@font-face)|(?P<end>}})
    |(?P<imported>@import\s*+)(?:(?P<sheet>{_STRING}))?
    |url\(\s*+(?P<url>{_STRING}|(?:[^\s"'()\\]|\\.)*+)\s*+\)
    |@namespace[^;]*+|@supports[^{{]*+|behavior\s*+:[^;}}]*+)""",
    re.I | re.S | re.X,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)  # \26 or \&
# With 64 entries, this bounds the cache at about 13 MB.
_CACHED_BYTES = 200_000
_FONT_FORMATS = ("data:", ".woff2", ".woff", ".ttf", ".otf")  # best first. An inline font needs no request


def addresses_in(css: str) -> list[tuple[str, LinkKind]]:
    """The addresses in some CSS, as they are written.

    Pages repeat each other's inline styles, so results are cached. Reading 19 KB of CSS again would take 0.36 ms, where
    all other extraction of a page of the JDK's documentation takes 0.84 ms.
    """
    return _remembered(css) if len(css) < _CACHED_BYTES else _addresses_in(css)


def _addresses_in(css: str) -> list[tuple[str, LinkKind]]:
    found = []
    formats: list[str] | None = None  # the addresses in the @font-face that is open
    is_imported = False
    for token in _TOKEN.finditer(css):
        if written := token["url"] or token["sheet"]:
            href = _unescaped(written[1:-1] if written[0] in "\"'" else written)
            if formats is not None:
                formats.append(href)
            elif ".svg#" in href or "#" not in href:  # any other fragment names a gradient or a mask in the page
                found.append((href, LinkKind.STYLE if is_imported or token["sheet"] else LinkKind.IMAGE))
        elif token["font"]:
            formats = []
        elif token["end"] and formats is not None:
            found += [(href, LinkKind.STYLE) for href in sorted(formats, key=_preference)[:1]]
            formats = None
        is_imported = bool(token["imported"] and not token["sheet"])
    return found


_remembered = lru_cache(maxsize=64)(_addresses_in)


def _preference(font: str) -> int:
    """Browsers load one format, and themes often leave out the files of the older ones."""
    return next((position for position, mark in enumerate(_FONT_FORMATS) if mark in font), len(_FONT_FORMATS))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[2].strip("\n")
        code = int(escape[1], 16)
        is_character = 0 < code < 0xD800 or 0xE000 <= code <= 0x10FFFF  # not NUL, a surrogate or past Unicode
        return chr(code) if is_character else "\ufffd"

    return _ESCAPE.sub(character, text)
