"""The site as a tree of folders. A folder is a URL without its last slash, and counts itself and all below it.

URLs of low value, such as filters and traps, are not counted: they can outnumber the real pages many times.
"""

from crawler.tables.database import Database, Row, literal
from crawler.ui.lists import Lists

_TOTALS = "count(*) AS urls, count_if(included)::BIGINT, count(fault) AS faulty"
_HOST = "split_part(url, '/', 1) || '//' || split_part(url, '/', 3)"


def children(db: Database, lists: Lists, folder: str, limit: int) -> list[Row]:
    """The largest first: name, URLs, those in the sitemaps, faulty ones, first URL. The folder "" holds the hosts."""
    if folder:
        name = f"split_part(split_part(url, '/', {folder.count('/') + 2}), '?', 1)"
        below = f"starts_with(url, {literal(folder + '/')})"
    else:
        name = _HOST
        below = "true"
    return db.all(f"""
        SELECT {name} AS name, {_TOTALS}, min(url)
        FROM {lists["pages"].relation()} WHERE belongs AND NOT low_value AND {below}
        GROUP BY 1 HAVING name <> '' ORDER BY urls DESC, faulty DESC, name LIMIT {limit}
    """)


def largest(db: Database, lists: Lists, limit: int) -> list[Row]:
    """The largest folders down to the third level: the whole URL, and the same three counts."""
    parts = ", ".join(f"split_part(split_part(url, '?', 1), '/', {level + 3}) AS part{level}" for level in (1, 2, 3))
    return db.all(f"""
        SELECT concat_ws('/', host, part1, part2, part3) AS folder, {_TOTALS}
        FROM (SELECT *, {_HOST} AS host, {parts} FROM {lists["pages"].relation()} WHERE belongs AND NOT low_value)
        GROUP BY host, ROLLUP (part1, part2, part3) HAVING urls > 1 AND NOT ends_with(folder, '/')
        ORDER BY urls DESC, folder LIMIT {limit}
    """)
