"""Which column of a table holds the pages.

Exports often have several columns of addresses. What the addresses are and what the heading says decide; the order of
the columns only breaks a tie.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crawler.sitemap.lists import Row, is_address

IsOnSite = Callable[[str], bool]  # of an address as written


def words(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"\b(?:{pattern})\b").search


_PAGE = r"urls?|uri|add?resse?|direcci[oó]n|pages?|seiten?|loc|location|(?:perma)?links?|path"
_names_a_page = words(_PAGE)
_names_only_a_page = re.compile(rf"(?:(?:top|landing|full|page) )?(?:{_PAGE})").fullmatch
names_redirect = words(r"redirect\w*|final|weiterleitung\w*|umleitung\w*")
names_related = words(
    r"canonical\w*|refer\w*|images?|thumbnail|next|prev|parent|amp\w*|sitemaps?|found|linked|linking|inlinks?|hreflang"
    r"|alternate|mobile|host\w*|domain|site|property|sources|encoded"
)


class Column(NamedTuple):
    position: int
    heading: str  # as lower-case words
    addresses: list[str]

    def share_on(self, site: IsOnSite) -> float:
        return sum(map(site, self.addresses)) / len(self.addresses)

    @property
    def rank(self) -> int:
        """How surely the heading means the page that a row is about."""
        if _names_only_a_page(self.heading):
            return 3
        if names_related(self.heading) or names_redirect(self.heading):
            return 0
        return 2 if _names_a_page(self.heading) else 1


def address_columns(rows: Sequence[Row]) -> list[Column]:
    """The columns that hold any address."""
    addresses: dict[int, list[str]] = defaultdict(list)
    for row in rows:
        for position, cell in enumerate(row.cells):
            if is_address(cell):
                addresses[position].append(cell)
    headings = dict(enumerate(headings_of(rows)))
    return [Column(position, headings.get(position, ""), cells) for position, cells in sorted(addresses.items())]


def headings_of(rows: Sequence[Row]) -> list[str]:
    """As lower-case words. They are the fullest row without an address, above most of those that have one."""
    lines = [row.line for row in rows if any(map(is_address, row.cells))]
    middle = lines[len(lines) // 2] if lines else 0
    above = [row.cells for row in rows if row.line < middle and not any(map(is_address, row.cells))]
    return list(map(_as_words, max(above, key=lambda cells: sum(map(bool, cells)), default=[])))


def _as_words(heading: str) -> str:
    """Equal for oldURL, old_url and Old URL."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]).lower()))


def page_column(columns: Sequence[Column], is_own: IsOnSite = bool) -> Column:
    """A column with pages of the site wins over one without, such as the referrers in an export of backlinks."""
    most = max(len(column.addresses) for column in columns)

    def merit(column: Column) -> tuple[bool, int, int]:
        is_stray = column.rank == 1 and len(column.addresses) * 2 < most  # a note that happens to start with a slash
        return column.share_on(is_own) > 0 and not is_stray, column.rank, len(column.addresses)

    return max(columns, key=merit)
