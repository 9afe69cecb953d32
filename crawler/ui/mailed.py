"""report/index.html: the views with their rows inside, in one file that needs nothing beside it.

Its size is bounded. A list that does not fit keeps what matters most from every section and of every kind, and the
counts stay those of the whole site, so that each list can say what it lacks.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Raw, json

from crawler import limits
from crawler.model.runs import Run
from crawler.summary.record import Summary
from crawler.tables.database import Database
from crawler.tables.reading import Tables
from crawler.ui import folders
from crawler.ui.document import ASSETS, page_with
from crawler.ui.lists import Kind, List
from crawler.ui.overview import Results, overview, results_of
from crawler.ui.sampling import most_important

_FOLDERS = 3_000  # whose true counts a report with a sample of the pages holds; some 300 KB


def write_report(tables: Tables, summary: Summary, runs: Sequence[Run], path: Path) -> None:
    results = results_of(tables, summary)
    db, lists = tables.db, results.lists
    largest = db.later(folders.largest, lists, _FOLDERS) if _is_cut(results, "pages") else None
    held = _held_rows(results)
    as_json = {name: db.later(_as_json, _stored(lists[name]), rows) for name, rows in held.items()}
    named = {name: _named(results, held, name) for name in ("pages", "resources") if _is_cut(results, name)}
    db.wait()
    data = {
        "overview": overview(results, runs),
        "named": named,
        "rows": {name: future.result() for name, future in as_json.items()},
        "folders": largest.result() if largest else [],
    }
    page = page_with(f"Site audit: {summary.site}", [ASSETS / "file.js"], connects=False)
    with path.open("wb") as file:
        file.writelines([page.head, json.encode(data).replace(b"<", rb"\u003c"), page.tail])
    if picked := [name for name in held if _is_cut(results, name)]:
        db.run("; ".join(f"DROP TABLE held_{name}" for name in picked))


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
    """SQL for the rows that the file holds of each list. Each list prefers the rows kept of those before it."""
    held: dict[str, str] = {}
    for name, listed in results.lists.items():
        if not results.totals[name]:
            continue
        held[name] = f"(FROM {listed.relation()} WHERE belongs)"
        if _is_cut(results, name):
            picked = most_important(results, listed, held, _limit(name))
            results.tables.db.run(f"CREATE TABLE held_{name} AS FROM {held[name]} WHERE row IN ({picked}) ORDER BY row")
            held[name] = f"held_{name}"
    return held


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
    """An array for each column that has values. DuckDB makes the text, in a quarter of the CPU time of msgspec."""
    arrays = ", ".join(f"""'{name}': if(count("{name}") > 0, list("{name}"), NULL)""" for name in ("row", *columns))
    return Raw(db.value(f"SELECT to_json({{{arrays}}}) FROM {rows}").encode())
