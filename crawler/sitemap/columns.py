"""Which column of a table holds the pages.

Exports often have several columns of addresses. The one that has URLs of the site wins, then the one whose heading most
surely means a page, then the fullest, and then the first. Of "Referring page", "Canonical" and "URL", that is "URL".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from crawler.sitemap.text_lists import Row, is_address

IsOnSite = Callable[[str], bool]  # takes an address as it is written in a cell


def words(pattern: str) -> Callable[[str], object]:
    """A search for any of these alternatives as a whole word."""
    return re.compile(rf"\b(?:{pattern})\b").search


_PAGE = r"urls?|uri|add?resse?|direcci[oó]n|pages?|seiten?|loc|location|(?:perma)?links?|path"
_names_a_page = words(_PAGE)
_names_only_a_page = re.compile(rf"(?:(?:top|landing|full|page) )?(?:{_PAGE})").fullmatch
names_redirect = words(r"redirect\w*|final|weiterleitung\w*|umleitung\w*")
names_related = words(
    r"canonical\w*|refer\w*|images?|thumbnail|next|prev|parent|amp\w*|sitemaps?|found|linked|linking|inlinks?|hreflang"
    r"|alternate|mobile|host\w*|domain|site|property|sources|encoded"
)


class Heading(IntEnum):
    """What a column's heading names. The higher the value, the more surely the column holds each row's own page."""

    OTHER_URL = 0  # "Canonical", "Redirect URL"
    UNKNOWN = 1  # "Notes", or no heading
    MENTIONS_PAGE = 2  # "Old URL"
    PAGE = 3  # "URL", "Top pages"


class AddressColumn(NamedTuple):
    position: int
    heading: str  # as lower-case words
    addresses: list[str]

    def share_on(self, site: IsOnSite) -> float:
        return sum(map(site, self.addresses)) / len(self.addresses)

    @property
    def names(self) -> Heading:
        if _names_only_a_page(self.heading):
            return Heading.PAGE
        if names_related(self.heading) or names_redirect(self.heading):
            return Heading.OTHER_URL
        return Heading.MENTIONS_PAGE if _names_a_page(self.heading) else Heading.UNKNOWN


def address_columns(rows: Sequence[Row]) -> list[AddressColumn]:
    """The columns that hold any address."""
    addresses: dict[int, list[str]] = defaultdict(list)
    for row in rows:
        for position, cell in enumerate(row.cells):
            if is_address(cell):
                addresses[position].append(cell)
    headings = dict(enumerate(headings_of(rows)))
    return [AddressColumn(position, headings.get(position, ""), cells) for position, cells in sorted(addresses.items())]


def headings_of(rows: Sequence[Row]) -> list[str]:
    """The headings, in lower-case words: the fullest row that has no address and is above most rows that have one."""
    lines = [row.line for row in rows if any(map(is_address, row.cells))]
    middle = lines[len(lines) // 2] if lines else 0
    above = [row.cells for row in rows if row.line < middle and not any(map(is_address, row.cells))]
    return list(map(_as_words, max(above, key=lambda cells: sum(map(bool, cells)), default=[])))


def _as_words(heading: str) -> str:
    """Gives "old url" for each of oldURL, old_url and Old URL."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]).lower()))


def page_column(columns: Sequence[AddressColumn], is_own: IsOnSite = bool) -> AddressColumn:
    """A column with pages of the site wins over one without, such as the referrers in an export of backlinks."""
    most = max(len(column.addresses) for column in columns)

    def merit(column: AddressColumn) -> tuple[bool, int, int]:
        # A column of notes may have a few that happen to start with a slash.
        is_stray = column.names is Heading.UNKNOWN and len(column.addresses) * 2 < most
        return column.share_on(is_own) > 0 and not is_stray, column.names, len(column.addresses)

    return max(columns, key=merit)
