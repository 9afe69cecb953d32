"""Which column of a table holds the pages, and in a table of redirects, which the old and the new URLs.

Exports often have several columns of addresses. What the addresses are and what the heading says decide; the order of
the columns only breaks a tie.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crawler.sitemap.lists import Row, is_address

IsOnSite = Callable[[str], bool]  # of an address as written


def _words(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"\b(?:{pattern})\b").search


_PAGE = r"urls?|uri|add?resse?|direcci[oó]n|pages?|seiten?|loc|location|(?:perma)?links?|path"
_names_a_page = _words(_PAGE)
_names_only_a_page = re.compile(rf"(?:(?:top|landing|full|page) )?(?:{_PAGE})").fullmatch
_names_old = _words(r"old|from|source|original|legacy|previous|before|current|alte?|ancienne")
_names_new = _words(r"new|to|target|destination|dest|expected|after|neue?|ziel|nouvelle")
_names_redirect = _words(r"redirect\w*|final")
_names_related = _words(
    r"canonical\w*|refer\w*|images?|thumbnail|next|prev|parent|amp\w*|sitemaps?|found|linked|linking|inlinks?|hreflang"
    r"|alternate|mobile|host\w*|domain|site|property"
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
        if _names_related(self.heading) or _names_redirect(self.heading):
            return 0
        return 2 if _names_a_page(self.heading) else 1


def address_columns(rows: Sequence[Row]) -> list[Column]:
    """The columns that hold any address. The headings are the fullest row without one, above most of the addresses."""
    addresses: dict[int, list[str]] = defaultdict(list)
    with_address: list[int] = []
    without: list[int] = []
    for index, row in enumerate(rows):
        found = [(position, cell) for position, cell in enumerate(row.cells) if is_address(cell)]
        (with_address if found else without).append(index)
        for position, cell in found:
            addresses[position].append(cell)
    if not with_address:
        return []
    above = [rows[index] for index in without if index < with_address[len(with_address) // 2]]
    headings = max(above, key=lambda row: sum(map(bool, row.cells)), default=Row(0, []))
    return [
        Column(position, _as_words(headings.cell(position)), cells) for position, cells in sorted(addresses.items())
    ]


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


def move_columns(columns: Sequence[Column], is_old: IsOnSite, is_own: IsOnSite) -> tuple[Column, Column | None]:
    """The column of old URLs, and that of the new URL for each if there is one. A bare path is on either site."""

    def oldness(column: Column) -> tuple[bool, bool, bool, bool, int, int]:
        is_named_old = bool(_names_old(column.heading))
        is_named_new = bool(_names_new(column.heading))
        is_elsewhere = column.share_on(is_own) < 0.5
        return (
            column.share_on(is_old) > 0,
            not is_named_new,
            is_named_old,
            is_elsewhere,
            column.rank,
            len(column.addresses),
        )

    old = max(columns, key=oldness)
    others = [column for column in columns if column is not old and not _names_related(column.heading)]
    named = [column for column in others if _names_new(column.heading)]
    on_site = [column for column in others if column.share_on(is_own) > 0.5]
    # Without such a heading, only redirects and a column that nearly every row fills are meant as the new URLs.
    implied = [
        column
        for column in on_site
        if _names_redirect(column.heading) or len(column.addresses) * 2 > len(old.addresses)
    ]
    return old, next(iter(named or implied), None)
