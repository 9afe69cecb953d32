"""What makes pages alike for the trap rule. The rule itself is applied in `crawler.crawl.frontier.traps`."""

import re
from urllib.parse import unquote_plus

from crawler.keys import key_of
from crawler.web.urls import path_of

# A session id or nonce: a long run of letters and digits that has both, or a timestamp.
TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[0-9a-f]{0,40}\d)[0-9a-f]{8,}"
    r"|(?=[A-Za-z0-9]{0,40}\d[A-Za-z]+\d)[A-Za-z0-9]{12,})(?![A-Za-z0-9])"
)
_DIGITS = re.compile(r"%[0-9A-F]{2}|(\d+)")
# A year and month, and what follows in numbers: a calendar's month and day views lead to each other.
_DATE = re.compile(r"(?<![\d%])\d{4}[-/]\d\d?(?!\d)[-/\d]*$")
_VARIABLE = re.compile(r"[0-9?]")
_DATED_QUERY = re.compile(r"[?&](?:year|month|day|date)=\d", re.I)


def has_kin(url: str) -> bool:
    """Whether other URLs can be of the same family."""
    return bool(_VARIABLE.search(url, url.index("/", 8)))


def family_of(url: str) -> int:
    """The path with dates, tokens and digits masked, and no query. A 32-bit key, never 0."""
    start = url.index("/", 8)
    path = url[start:].partition("?")[0]
    if _DATED_QUERY.search(url):
        path = path[: path.rindex("/") + 1] + "<date>"
    elif _VARIABLE.search(path):
        path = TOKEN.sub("0", _DATE.sub("<date>", path))
        path = _DIGITS.sub(lambda match: "0" if match[1] else match[0], path)
    return key_of(url[:start] + path) >> 32 or 1


def without_tokens(url: str) -> str:
    return TOKEN.sub("", url.partition("?")[0])


def _parameters(url: str) -> list[str]:
    return [pair for pair in url.partition("?")[2].split("&") if pair]


def echoes(url: str) -> list[str]:
    """Parts of a URL that a page may repeat without saying anything new: tokens, and chosen filters."""
    found: list[str] = TOKEN.findall(path_of(url))
    if len(pairs := _parameters(url)) > 1:
        found += [unquote_plus(side) for pair in pairs for side in pair.split("=") if not side.isdigit()]
    # A letter or two is found in any text, and taking it out would make equal texts differ.
    return sorted((echo for echo in found if len(echo) > 2), key=len, reverse=True)


def is_filter_page(url: str, links: list[str]) -> bool:
    """Whether a page has three filters on and offers five more: it can only rearrange what other pages show."""
    if url.count("&") < 2:
        return False
    prefix, own = url.partition("?")[0] + "?", set(_parameters(url))
    names = {pair.partition("=")[0] for pair in own}
    offered = set()
    for link in links:
        if link.startswith(prefix) and own < (theirs := set(_parameters(link))):
            # A second value for a name that is already set is a filter; page=2 and page=3 are one offer.
            offered |= {pair if (name := pair.partition("=")[0]) in names else name for pair in theirs - own}
    return len(offered) >= 5
