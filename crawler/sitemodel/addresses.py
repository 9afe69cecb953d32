"""How one address extends another, which is then its *base*: by parameters, by a few more folders, or by a number.

/shop/?sort=price, /shop/page/2/, /shop2/ and /shop.json all have the base /shop/ or /shop. Only the form of an address
counts here, and never what its words mean.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawler.web.urls import path_of, without_index

_NUMBER = re.compile(r"\d+")
_NUMBERED_NAME = re.compile(r"(.*[^\d/_-])([-_]?\d{1,3})(/|\.html?|)")  # such as /tag/soil2.html
_EXTENSION = re.compile(r"(.*/[^/]+)(\.[a-z]{2,5})")
_YEAR = re.compile(r"(?<!\d)(?:1[89]|2[0-2])\d\d(?!\d)")
_MONTH_OR_DAY = re.compile(r"(?<!\d)\d\d?(?!\d)")
_ESCAPE = re.compile("%[0-9A-F]{2}")
_FOLDERS_UP = 3  # as in /rose/reviews/add/new
_YEARS_ON = 50  # no real series of dated pages reaches that far ahead
_MOST_PARAMETERS = 8  # each is a base to look up


class Extension(NamedTuple):
    """One way to read an address as its base with something added."""

    base: str
    suffix: str = ""  # added to the path
    parameters: tuple[str, ...] = ()  # added to the query, each as name=value
    in_name: bool = False  # the suffix is part of the last name, and no folder or file of its own


def extensions_of(url: str) -> Iterator[Extension]:
    """The nearest base first."""
    path, _, query = url.partition("?")
    if query:
        yield from _without_parameters(path, tuple(query.split("&")))
        return
    if path.count("/") > 2 and (numbered := _NUMBERED_NAME.fullmatch(path)):
        yield Extension(numbered[1] + numbered[3], numbered[2] + numbered[3], in_name=True)
    if path.count("/") > 2 and (named := _EXTENSION.fullmatch(path)):
        yield Extension(named[1], named[2], in_name=True)
    stem = path.rstrip("/")
    for _ in range(_FOLDERS_UP):
        stem = stem.rpartition("/")[0]
        if stem.count("/") < 2:
            return
        suffix = path[len(stem) + 1 :]
        yield Extension(stem + "/", suffix)
        yield Extension(stem, suffix)
        yield Extension(stem + "/index.html", suffix)


def _without_parameters(path: str, pairs: tuple[str, ...]) -> Iterator[Extension]:
    if 1 < len(pairs) <= _MOST_PARAMETERS:
        for position in reversed(range(len(pairs))):
            kept = pairs[:position] + pairs[position + 1 :]
            yield Extension(f"{path}?{'&'.join(kept)}", parameters=(pairs[position],))
        for count in range(len(pairs) - 2, 0, -1):
            yield Extension(f"{path}?{'&'.join(pairs[:count])}", parameters=pairs[count:])
    other_spelling = path.removesuffix("/") if path.endswith("/") else path + "/"
    for base in dict.fromkeys([path, without_index(path), other_spelling]):
        yield Extension(base, parameters=pairs)


def parameters_of(url: str) -> list[tuple[str, str]]:
    """Names and values as they are written."""
    query = url.partition("?")[2]
    return [(name, value) for name, _, value in (pair.partition("=") for pair in query.split("&"))] if query else []


def last_name(url: str) -> str:
    """The `rose` of /plants/rose/?size=2."""
    return path_of(url).partition("?")[0].rstrip("/").rpartition("/")[2]


def ending_of(name: str) -> str:
    """What recurs if a name is a suffix: the `json` of rose.json, and else all of it, as of print.html."""
    stem, _, extension = name.rpartition(".")
    return extension if stem and not extension.startswith("htm") else name


def _unescaped(text: str) -> str:
    """The digits of an escape, as in a Cyrillic name, are no number."""
    return _ESCAPE.sub("%", text) if "%" in text else text


def has_number(text: str) -> bool:
    return _NUMBER.search(_unescaped(text)) is not None


def numbers_in(text: str) -> list[int]:
    return [int(number[:18]) for number in _NUMBER.findall(_unescaped(text))]  # `int` refuses thousands of digits


def without_numbers(text: str) -> str:
    """page/2/ and page/31/ are both page/N/."""
    return re.sub(r"(%[0-9A-F]{2})|\d+", lambda found: found[1] or "N", text) if "%" in text else _NUMBER.sub("N", text)


def is_dated(url: str) -> bool:
    """Whether its query has a year and a month, or its path ends in them, as the pages of a calendar do."""
    path, _, query = path_of(url).partition("?")
    ends_in_number = path.rstrip("/").removesuffix(".html")[-1:].isdigit()
    part = _ESCAPE.sub(" ", query or (path if ends_in_number else ""))
    return bool(_YEAR.search(part) and _MONTH_OR_DAY.search(part))


def are_in_series(url: str, other: str) -> bool:
    """Whether two addresses differ only in their numbers."""
    return without_numbers(url) == without_numbers(other)


def far_along(url: str, before: str, steps: int) -> str:
    """The address that lies that many steps on in a series, of which `before` and `url` are two neighbours."""
    path = path_of(url)
    if is_dated(url):
        return url.removesuffix(path) + _YEAR.sub(lambda year: str(int(year[0]) + _YEARS_ON), path, count=1)
    numbers = [found for found in re.finditer(r"%[0-9A-F]{2}|(\d+)", path) if found[1]]
    earlier = numbers_in(path_of(before)) if are_in_series(url, before) else []
    changing = [(found, abs(int(found[1][:18]) - old)) for found, old in zip(numbers, earlier)]
    found, step = next((each for each in changing if each[1]), (numbers[-1], 1))
    return f"{url.removesuffix(path)}{path[: found.start()]}{int(found[1][:18]) + step * steps}{path[found.end() :]}"


def is_nearer_to(far: str, near: str, url: str) -> bool:
    """Whether `url` lies at the far end of a series, by the number in which the two ends differ."""
    numbers = zip(*(numbers_in(path_of(each)) for each in (far, near, url)))
    return are_in_series(far, url) and any(abs(own - high) < abs(own - low) for high, low, own in numbers)


def plain_shape(url: str) -> str:
    """Equal for the paths of one endless space, however deep they go: /shop/* for /shop/red/ and /shop/red/wool/."""
    first, *names = path_of(url).partition("?")[0].strip("/").split("/")
    word = re.match(r"[A-Za-z%]*", "" if has_number(first) else first)
    shape = "".join("/N" if has_number(name) else "/*" for name in names)
    start = first if word and word[0] == first and names else f"{word[0] if word else ''}*"
    return f"/{start}" + re.sub(r"(/\*)+|((?:/N){3})(?:/N)*", r"\1\2", shape)
