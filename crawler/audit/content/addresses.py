"""How an address can be a view of another: with more parameters, a page number, or a few more folders."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.web.urls import without_index

_PAGE = r"(?:page|paged|pagenum|page[-_]?n(?:o|r|um(?:ber)?)|pg|p|seite|pagina|strona|sida|side|sivu)"
_PAGE_SUFFIX = re.compile(rf"(?:{_PAGE}[-_/:=]?|index[-_]?)\d+(?:/(?:index\.html?)?|\.\w+)?", re.I)
_PAGE_PARAMETER = re.compile(
    rf"(?:[\w%-]+[-_]|.*%5B)?(?:{_PAGE}|start|offset|skip|from|limitstart|PAGEN_\d)(?:%5D)?=\d+", re.I
)
_ITEM_OR_PAGE = re.compile(r"p[-_/:=]?\d", re.I)  # p is as often a post or a product
_NUMBER_SUFFIX = re.compile(r"[-_]?\d{1,3}(?:/|\.html?)?")
_NUMBERED_NAME = re.compile(r"(.*[^\d/_-])([-_]?\d{1,3})(/|\.html?|)")  # such as /tag/soil2.html
_DIGITS = re.compile(r"\d+")
_FOLDERS_UP = 3
_MOST_PARAMETERS = 8


class View(NamedTuple):
    """One way to read an address as another one with something added."""

    base: str
    suffix: str = ""  # added to the path
    parameters: tuple[str, ...] = ()  # added to the query, each as name=value
    in_name: bool = False  # the suffix is part of the last name, and no folder or file of its own

    @property
    def has_page_number(self) -> bool:
        return bool(_PAGE_SUFFIX.fullmatch(self.suffix)) or any(map(_PAGE_PARAMETER.fullmatch, self.parameters))

    @property
    def may_number_an_item(self) -> bool:
        return self.has_page_number and bool(_ITEM_OR_PAGE.match(self.suffix))

    @property
    def is_bare_number(self) -> bool:
        return bool(_NUMBER_SUFFIX.fullmatch(self.suffix))


def views_of(url: str) -> Iterator[View]:
    """The nearest base first."""
    path, _, query = url.partition("?")
    pairs = tuple(query.split("&")) if query else ()
    if pairs:
        yield from _without_parameters(path, pairs)
    elif path.count("/") > 2 and (numbered := _NUMBERED_NAME.fullmatch(path)):
        yield View(numbered[1] + numbered[3], numbered[2] + numbered[3], in_name=True)
    stem = path.rstrip("/")
    for _ in range(_FOLDERS_UP):
        stem = stem.rpartition("/")[0]
        if stem.count("/") < 2:
            return
        suffix = path[len(stem) + 1 :]
        is_page_number = _PAGE_SUFFIX.fullmatch(suffix)
        if not pairs or is_page_number:
            yield View(stem + "/", suffix, pairs)
            yield View(stem, suffix, pairs)
            if is_page_number:
                yield View(stem + "/index.html", suffix, pairs)


def _without_parameters(path: str, pairs: tuple[str, ...]) -> Iterator[View]:
    if 1 < len(pairs) <= _MOST_PARAMETERS:
        for position in reversed(range(len(pairs))):
            kept = pairs[:position] + pairs[position + 1 :]
            yield View(f"{path}?{'&'.join(kept)}", parameters=(pairs[position],))
        for count in range(len(pairs) - 2, 0, -1):
            yield View(f"{path}?{'&'.join(pairs[:count])}", parameters=pairs[count:])
    other_spelling = path.removesuffix("/") if path.endswith("/") else path + "/"
    for base in dict.fromkeys([path, without_index(path), other_spelling]):
        yield View(base, parameters=pairs)


def has_page_parameter(url: str) -> bool:
    return any(map(_PAGE_PARAMETER.fullmatch, url.partition("?")[2].split("&")))


def without_digits(text: str) -> str:
    return _DIGITS.sub("0", text)
