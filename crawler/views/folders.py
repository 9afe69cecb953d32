"""The site as a tree of folders. A folder is a URL without its last slash, and counts itself and all below it.

Filters, actions and traps are not counted, since they can outnumber the real pages many times.
"""

from crawler.results.database import Database, Row, literal
from crawler.views.lists import Lists

_TOTALS = "count(*) AS urls, count_if(included)::BIGINT, count(fault), min(url)"
_LEVELS = 3  # below the host


def children(db: Database, lists: Lists, folder: str, limit: int) -> list[Row]:
    """The largest first: name, URLs, those in the sitemaps, faulty ones, first URL. The folder "" holds the hosts."""
    if folder:
        name = f"split_part(split_part(url[{len(folder) + 2}:], '/', 1), '?', 1)"
        below = f"starts_with(url, {literal(folder + '/')})"
    else:
        name = "split_part(url, '/', 1) || '//' || split_part(url, '/', 3)"
        below = "true"
    return db.all(f"""
        SELECT {name} AS name, {_TOTALS} FROM {lists["pages"].relation()} WHERE belongs AND NOT low_value AND {below}
        GROUP BY 1 HAVING name <> '' ORDER BY urls DESC, name LIMIT {limit}
    """)


def largest(db: Database, lists: Lists, limit: int) -> list[Row]:
    """The same for the largest folders near the top, each with its whole URL for a name."""
    found: list[Row] = []
    for level in range(_LEVELS + 1):
        name = f"regexp_extract(url, '^[^/]*//[^/]*(/[^/?]+){{{level}}}')"
        rows = db.all(f"""
            SELECT {name} AS name, count(*) AS urls, count_if(included)::BIGINT, count(fault), NULL
            FROM {lists["pages"].relation()} WHERE belongs AND NOT low_value
            GROUP BY 1 HAVING name <> '' AND urls > 1 ORDER BY urls DESC, name LIMIT {limit // _LEVELS}
        """)
        if not rows:
            break
        found += rows
    return found
