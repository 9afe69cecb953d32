"""What the kept runs say: the past of one URL, and the differences between any two runs."""

import threading

from crawler.errors import UsageError
from crawler.tables import archive
from crawler.tables.archive import Kept
from crawler.tables.compare import Comparison
from crawler.tables.database import Database, Row
from crawler.tables.reading import Tables
from crawler.ui.lists import CHANGES, Column, Kind, List

DIFFERENCES = List(
    "differences",
    "difference",
    "",
    "",
    "",
    (*CHANGES, Column("before", "Before", Kind.TEXT, shown=True), Column("after", "After", Kind.TEXT, shown=True)),
)
_ORDER = ["removed", "added", "changed", "field", "new", "fixed", "gone"]
_KEPT_COMPARISONS = 3  # enough to go back and forth between a few, and each can have millions of rows
_comparing = threading.Lock()


def kept_runs(tables: Tables) -> dict[int, Kept]:
    return archive.kept_runs(tables.folder.parents[1])


def past_of(tables: Tables, url: str) -> list[Row]:
    """For each kept run that knew the URL, oldest first: the run, its status, verdict, title, links in and lastmod."""
    values = "coalesce(error, status::TEXT, 'not fetched'), coalesce(reason, 'included'), title, inlinks, lastmod"
    runs = (Tables(tables.db, kept.folder, kept.info()) for kept in kept_runs(tables).values())
    each = (f"SELECT {run.info.run}, {values} FROM {run.read('pages')} WHERE url = $url" for run in runs)
    return tables.db.all(" UNION ALL ".join(each) + " ORDER BY 1", url=url)


def differences(tables: Tables, earlier: int, later: int) -> List:
    """A list from one run to a later one. The last few are kept as tables, so that filters and sorting are quick."""
    kept = kept_runs(tables)
    if earlier not in kept or later not in kept or earlier >= later:
        raise UsageError(f"choose a run and a later one among those that are kept: {', '.join(map(str, kept))}")
    name = f"differences_{earlier}_{later}"
    with _comparing:
        made = _made(tables.db)
        if name not in made:
            for oldest in made[: 1 - _KEPT_COMPARISONS]:
                tables.db.run(f"DROP TABLE {oldest}")
            rows = _rows(tables, kept[earlier], kept[later])
            tables.db.run(f"CREATE TABLE {name} AS FROM ({rows}) ORDER BY list_position({_ORDER}, change), url, detail")
    return DIFFERENCES._replace(table=f"(SELECT *, rowid AS row FROM {name})")


def _made(db: Database) -> list[str]:
    return db.column("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'differences%' ORDER BY table_oid")


def _rows(tables: Tables, earlier: Kept, later: Kept) -> str:
    """A change of `included` is left out, since it is told as added or removed."""
    comparison = Comparison(tables.of_run(earlier), tables.of_run(later))
    return f"""
        SELECT url, change, detail, before ->> '$' AS before, after ->> '$' AS after
        FROM ({comparison.pages(fields=True)}) WHERE (change, detail) IS DISTINCT FROM ('field', 'included')
        UNION ALL BY NAME ({comparison.findings(to_latest=later.folder == tables.folder)})
    """
