"""Which rows the mailed report keeps of a list that does not fit.

Rows fall into groups, such as the pages of one section with one verdict and depth, and are taken from each group in
turn. So a small group is kept whole, and no section or kind of fault is missing because of its place in the alphabet.
With room for 100 of 5,000 products and 20 broken pages, it keeps all 20, and 80 products.
"""

from collections.abc import Mapping
from typing import NamedTuple

from crawler.ui.lists import Column, List, list_of_places
from crawler.ui.overview import Results

_SLASHES = "len(url) - len(replace(rtrim(url, '/'), '/', ''))"
_KEPT_PAGE = "url IN (SELECT url FROM {pages})"


class _Turns(NamedTuple):
    """SQL on the columns of a list, in which {pages} stands for the pages that are kept."""

    groups: str
    order: str = "hash(row)"  # within a group
    needed: str = "false"  # rows that no sample may skip
    cost: str = "1"  # a group whose rows cost 4 gets a quarter as many as one whose rows cost 1


_TURNS = {
    "pages": _Turns(
        "section, verdict, response, sitemap_status, level",
        f"clicks DESC NULLS LAST, {_SLASHES}, inlinks DESC, hash(row)",
        "clicks > 0 OR fault IS NOT NULL OR depth <= 1 OR inlinks > 500 OR split_part(url, '/', 5) = ''",
        "CASE WHEN clicks > 0 OR fault IS NOT NULL THEN 1 WHEN low_value THEN 40 ELSE 4 END",
    ),
    "findings": _Turns(
        "code",
        f"clicks DESC NULLS LAST, {_KEPT_PAGE} DESC, source_count DESC, hash(row)",
        f"clicks > 0 OR severity = 'error' OR {_KEPT_PAGE}",
        "CASE severity WHEN 'error' THEN 1 WHEN 'warning' THEN 2 ELSE 4 END",
    ),
    "resources": _Turns("verdict, kind", "inlinks DESC, row", "verdict = 'broken' OR inlinks > 1"),
    "changes": _Turns("change, detail"),
    "redirects": _Turns("indexable, hops, reason"),
    "fragments": _Turns("target", "row"),
    "waste": _Turns("pattern, reason", "row", "hits > 1"),
}


def most_important(results: Results, listed: List, held: Mapping[str, str], limit: int) -> str:
    """SQL for the `row` of the rows to keep. `held` has SQL for the rows of this list, and for those kept of others."""
    rows = held[listed.name]
    if turns := _TURNS.get(listed.name):
        turns = _Turns(*(sql.format(pages=held["pages"]) for sql in turns))
        ranked = _in_turn(rows, turns, results.totals[listed.name] // (3 * limit))
    elif listed.name == "listings":
        of_kept_pages = f"(FROM {rows} JOIN (SELECT id AS url_id, sitemap_status FROM {held['pages']}) USING (url_id))"
        ranked = _in_turn(of_kept_pages, _Turns("sitemap, sitemap_status"), 0)
    elif target := listed.column("target"):
        ranked = _links(results, listed, target, held, limit)
    else:
        ranked = f"SELECT row FROM {rows} ORDER BY {_KEPT_PAGE.format(pages=held['pages'])} DESC, row"
    return f"{ranked} LIMIT {limit}"


def _in_turn(rows: str, turns: _Turns, step: int) -> str:
    """Only one row in `step` of a large group takes part, which brings a million pages from 1.3 s of CPU to 0.5 s."""
    rows = f"(SELECT *, hash({turns.groups}) AS peers FROM {rows})"
    if step > 1:
        steps = f"SELECT peers, greatest(least(count(*) // 100, {step}), 1) AS step FROM {rows} GROUP BY peers"
        rows = f"(FROM {rows} JOIN ({steps}) USING (peers) WHERE hash(row) % step = 0 OR {turns.needed})"
    turn = f"row_number() OVER (PARTITION BY peers ORDER BY {turns.order})"
    return f"SELECT row FROM {rows} ORDER BY {turn} * {turns.cost}, row"


def _links(results: Results, listed: List, target: Column, held: Mapping[str, str], limit: int) -> str:
    """The links that need fixing, to each URL in turn, and then the nearest few links to each URL that is kept."""
    assert target.lookup
    key, targets, _ = target.lookup
    to_kept = f"{key} IN (SELECT id FROM {held[targets]})"
    nearest = f"SELECT row, 3 AS urgency, row AS turn FROM {listed.table} WHERE nearest AND {to_kept}"
    codes = [code.value for code in results.summary.findings if list_of_places(code) == listed.name]
    if not codes:
        return f"SELECT row FROM ({nearest}) ORDER BY row"
    # A fault in a menu is on every page. A sample of its links is enough, and spares a sort of millions of rows.
    faulty = f"""
        SELECT id AS {key}, urgency, greatest(inlinks // {max(limit // 4, 100)}, 1) AS step
        FROM {results.lists[targets].relation()} JOIN (
            SELECT url, min(CASE severity WHEN 'error' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END) AS urgency
            FROM {held["findings"]} WHERE code IN {codes} GROUP BY url
        ) USING (url)
    """
    to_fix = f"""
        SELECT row, urgency, row_number() OVER (PARTITION BY {key} ORDER BY row) AS turn
        FROM {listed.table} JOIN ({faulty}) USING ({key}) WHERE nearest OR hash(row) % step = 0
    """
    return f"SELECT row FROM ({to_fix} UNION ALL {nearest}) ORDER BY urgency, turn, row"
