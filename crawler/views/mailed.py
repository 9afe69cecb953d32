"""report/index.html: the views with their rows inside, in one file that needs nothing beside it.

Its size is bounded. A list that does not fit keeps what matters most from every section and of every kind, and the
counts stay those of the whole site, so that each list can say what it lacks.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Raw, json

from crawler import limits
from crawler.model.runs import Run
from crawler.report.summary import Summary
from crawler.results.database import Database
from crawler.results.tables import Tables
from crawler.views import folders
from crawler.views.lists import Kind, List, list_of_places
from crawler.views.overview import Results, overview, results_of
from crawler.views.page import ASSETS, page_with

_FOLDERS = 3_000
# Rows are taken from each group in turn, so a small group is kept whole. Faulty pages and pages with clicks take their
# turns faster, and filters and traps more slowly. Within a group, those with clicks or near the top come first.
_PAGE_TURN = """
    row_number() OVER (
        PARTITION BY hash(section, verdict, response, standing, level)
        ORDER BY clicks DESC NULLS LAST, len(url) - len(replace(rtrim(url, '/'), '/', '')), inlinks DESC, hash(id)
    ) * CASE WHEN clicks > 0 OR fault IS NOT NULL THEN 1 WHEN low_value THEN 40 ELSE 4 END
"""


def write_report(tables: Tables, summary: Summary, runs: Sequence[Run], path: Path) -> None:
    results = results_of(tables, summary)
    held = _held_rows(results)
    lists = results.lists
    data = {
        "overview": overview(results, runs),
        "rows": {name: _as_json(tables.db, _stored(lists[name]), rows) for name, rows in held.items()},
        "named": {name: _named(results, held, name) for name in ("pages", "resources") if _is_cut(results, name)},
        "folders": folders.largest(tables.db, lists, _FOLDERS) if _is_cut(results, "pages") else [],
    }
    page = page_with(f"Site audit: {summary.site}", [ASSETS / "file.js"], connects=False)
    with path.open("wb") as file:
        file.writelines([page.head, json.encode(data).replace(b"<", rb"\u003c"), page.tail])
    if picked := [name for name in held if _is_cut(results, name)]:
        tables.db.run("; ".join(f"DROP TABLE held_{name}" for name in picked))


def _limit(name: str) -> int:
    larger = {
        "pages": limits.REPORT_PAGES,
        "listings": limits.REPORT_PAGES,
        "findings": limits.REPORT_FINDINGS,
        "links": limits.REPORT_LINKS,
        "outlinks": limits.REPORT_LINKS,
    }
    return larger.get(name, limits.REPORT_ROWS)


def _is_cut(results: Results, name: str) -> bool:
    return results.totals[name] > _limit(name)


def _held_rows(results: Results) -> dict[str, str]:
    """SQL for the rows that the file holds of each list. Pages come first, since other lists prefer the pages kept."""
    held: dict[str, str] = {}
    for name, listed in results.lists.items():
        if not results.totals[name]:
            continue
        held[name] = f"(FROM {listed.relation()} WHERE belongs)"
        if _is_cut(results, name):
            picked = f"{_by_importance(results, listed, held)} LIMIT {_limit(name)}"
            results.tables.db.run(f"CREATE TABLE held_{name} AS FROM {held[name]} WHERE row IN ({picked}) ORDER BY row")
            held[name] = f"held_{name}"
    return held


def _by_importance(results: Results, listed: List, held: Mapping[str, str]) -> str:
    """SQL for the `row` of the list's rows, those that matter most first."""
    rows = f"SELECT row FROM {held[listed.name]}"
    is_held = f"IN (SELECT url FROM {held['pages']})"

    def in_turn(groups: str, order: str, joined: str = "") -> str:
        return f"{rows} {joined} ORDER BY row_number() OVER (PARTITION BY {groups} ORDER BY {order}), row"

    match listed.name:
        case "pages":
            return f"{rows} ORDER BY {_PAGE_TURN}, row"
        case "findings":
            return in_turn("code", f"clicks DESC NULLS LAST, url {is_held} DESC, source_count DESC, hash(row)")
        case "links":
            return _links(results, listed, "target_id", held)
        case "outlinks":
            return _links(results, listed, "resource_id", held)
        case "resources":
            return in_turn("verdict, kind", "inlinks DESC, row")
        case "listings":
            standings = f"JOIN (SELECT id AS url_id, standing FROM {held['pages']}) USING (url_id)"
            return in_turn("sitemap, standing", "hash(row)", standings)
        case "changes":
            return in_turn("change, detail", "hash(row)")
        case "redirects":
            return in_turn("indexable, hops, reason", "hash(row)")
        case "waste":
            return in_turn("pattern, reason", "hits DESC, row")
        case "fragments":
            return in_turn("target", "row")
    return f"{rows} ORDER BY url {is_held} DESC, row"


def _links(results: Results, listed: List, key: str, held: Mapping[str, str]) -> str:
    """The links that need fixing, to each URL in turn, and then the nearest few links to each URL that is kept."""
    targets = "pages" if listed.name == "links" else "resources"
    kept = held.get(targets) or results.lists[targets].relation()
    nearest = (
        f"SELECT row, 3 AS urgency, row AS turn FROM {listed.table} WHERE nearest AND {key} IN (SELECT id FROM {kept})"
    )
    codes = [code for code in results.summary.findings if list_of_places(code) == listed.name]
    if not codes:
        return f"SELECT row FROM ({nearest}) ORDER BY row"
    # A fault in a menu is on every page. A sample of its links is enough, and spares a sort of millions of rows.
    faulty = f"""
        SELECT id AS {key}, urgency, greatest(inlinks // {_limit(listed.name) // 10}, 1) AS step
        FROM {results.lists[targets].relation()} JOIN (
            SELECT url, min(list_position(['error', 'warning'], severity) - 1) AS rank, coalesce(rank, 2) AS urgency
            FROM {held["findings"]} WHERE code IN {[code.value for code in codes]} GROUP BY url
        ) USING (url)
    """
    to_fix = f"""
        SELECT row, urgency, row_number() OVER (PARTITION BY {key} ORDER BY row) AS turn
        FROM {listed.table} JOIN ({faulty}) USING ({key}) WHERE nearest OR hash(row) % step = 0
    """
    return f"SELECT row FROM ({to_fix} UNION ALL {nearest}) ORDER BY urgency, turn, row"


def _named(results: Results, held: Mapping[str, str], name: str) -> Raw:
    """The few columns that other lists look up, for the rows of this list that they name and the file lacks."""
    keys = set()
    columns = {"id"}
    for other, rows in held.items():
        for column in results.lists[other].columns:
            if column.lookup and column.lookup.list == name and column.kind is not Kind.FINDING:
                keys.add(f"SELECT {column.lookup.key} FROM {rows}")
                columns.add(column.lookup.column)
    wanted = f"id IN ({' UNION ALL '.join(keys)}) AND id NOT IN (SELECT id FROM {held[name]})" if keys else "false"
    return _as_json(results.tables.db, sorted(columns), f"(FROM {results.lists[name].relation()} WHERE {wanted})")


def _stored(listed: List) -> list[str]:
    return [column.name for column in listed.stored()]


def _as_json(db: Database, columns: Sequence[str], rows: str) -> Raw:
    """An array for each column, made by DuckDB, since a Python object for each value would cost more than the query."""
    arrays = ", ".join(f"""'{name}': list("{name}")""" for name in ("row", *columns))
    return Raw(db.value(f"SELECT to_json({{{arrays}}}) FROM {rows}").encode())
