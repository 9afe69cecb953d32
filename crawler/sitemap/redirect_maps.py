"""Which columns of a table hold a migration's old URLs, and the new URL that each should end on.

A redirect map says what should happen, and a crawler's export says what did. The redirect, canonical and link columns
of an export describe the old site, and are no plan for the new one:

| Headings                                         | Old URLs in | New URLs in |
|--------------------------------------------------|-------------|-------------|
| From, To                                         | From        | To          |
| Address, Indexability, Redirect URL              | Address     | none        |
| Address, Indexability, Redirect URL, Planned URL | Address     | Planned URL |
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crawler.sitemap.columns import (
    AddressColumn,
    Heading,
    IsOnSite,
    headings_of,
    names_redirect,
    names_related,
    page_column,
    words,
)
from crawler.sitemap.text_lists import Row

_names_old = words(r"old|from|source|original|legacy|previous|before|current|alte?|ancienne")
# No crawler can observe these, so a person added them.
_names_planned = words(r"new|expected|planned|proposed|neue?|nouvelle")
_is_new_url = re.compile(r"new(?: (?:url|address|path|page))?").fullmatch
_names_target = words(r"to|target|destination|dest|after|ziel")
_names_a_link = words(r"anchor|link text")
_names_a_response = words(
    r"indexab\w+|noindex|canonical\w*|content type|(?:crawl )?depth|(?:in|out)links|hops|chain|word count|h1"
    r"|response time|crawled|severity|verdict"
)
_names_a_status = words(r"status\w*|(?:response|http) code")
_ODD_CELLS = 2  # a column of statuses may have this many other cells: its heading, and a title above that
_STATUS = re.compile(r"(?:0|[1-5]\d\d)(?:\.0)?(?: [A-Za-z ]+)?")  # 200, 200.0 from a workbook, or "200 OK"


class MoveColumns(NamedTuple):
    old: int
    new: int | None
    is_crawl: bool  # the table is a crawler's export


def move_columns(
    columns: Sequence[AddressColumn],
    head: Sequence[Row],
    is_old: IsOnSite,
    is_own: IsOnSite,
    *,
    beside_crawl: bool = False,
) -> MoveColumns:
    """`head` has the table's first rows, and `beside_crawl` says that an earlier sheet of the file was an export.

    `is_old` and `is_own` tell the addresses of the old and the new site. A bare path passes both.
    """
    headings = headings_of(head)
    old = max(columns, key=lambda column: _oldness(column, is_old, is_own))
    others = [column for column in columns if column is not old and not names_related(column.heading)]
    planned = [column.position for column in others if _names_planned(column.heading)]
    targets = [column for column in others if _names_target(column.heading)]
    is_named_old = _names_old(old.heading)
    if is_named_old and (planned or targets) and not any(map(_names_a_link, headings)):
        return MoveColumns(old.position, planned[0] if planned else targets[0].position, False)
    if not planned:  # the new URLs of a map that is still being filled in may begin below the first rows
        with_addresses = {column.position for column in columns}
        planned = [n for n, heading in enumerate(headings) if _is_new_url(heading) and n not in with_addresses]
    if beside_crawl or _is_crawl(headings, head):
        pages = page_column([column for column in columns if column.position not in planned] or columns, is_old)
        return MoveColumns(pages.position, next(iter(planned), None), True)
    if planned:
        return MoveColumns(old.position, planned[0], False)

    def holds_new_urls(column: AddressColumn) -> bool:
        # A map has a redirect for every page and no status. An export has redirects for only some.
        if names_redirect(column.heading) and not is_named_old:
            return len(column.addresses) >= len(old.addresses) and not any(map(_names_a_status, headings))
        is_filled = len(column.addresses) * 2 > len(old.addresses)
        return column in targets or bool(names_redirect(column.heading)) or is_filled

    candidates = targets + [column for column in others if column.share_on(is_own) > 0.5]
    return MoveColumns(
        old.position, next((column.position for column in candidates if holds_new_urls(column)), None), False
    )


def _oldness(
    column: AddressColumn, is_old: IsOnSite, is_own: IsOnSite
) -> tuple[bool, bool, bool, bool, bool, int, int]:
    """A sort key, strongest sign first, by which the column of old URLs is the greatest."""
    return (
        column.share_on(is_old) > 0,
        not (_names_planned(column.heading) or _names_target(column.heading)),
        bool(_names_old(column.heading)),
        column.names is not Heading.OTHER_URL,
        column.share_on(is_own) < 0.5,
        column.names,
        len(column.addresses),
    )


def _is_crawl(headings: Sequence[str], head: Sequence[Row]) -> bool:
    """Whether a table is a crawler's export. Its headings tell, or in any language a column of statuses with a 200.

    A map may have statuses too, but they are all redirects.
    """
    if any(_names_a_response(heading) or _names_a_link(heading) for heading in headings):
        return True
    answering = {position for row in head for position, cell in enumerate(row.cells) if re.match(r"200\b", cell)}
    filled = ([cell for row in head if (cell := row.cell(position))] for position in answering)
    return any(sum(not _STATUS.fullmatch(cell) for cell in cells) <= _ODD_CELLS for cells in filled)
