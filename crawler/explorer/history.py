"""What the kept runs say: the past of one URL, and the differences between any two runs."""

import threading

from crawler.errors import UsageError
from crawler.tables import archive
from crawler.tables.archive import Kept
from crawler.tables.compare import LASTMOD_MOVED, field_conditions
from crawler.tables.database import Database, Row, parquet
from crawler.tables.fixed import compare_findings, findings_in, open_findings_in
from crawler.tables.reading import Tables
from crawler.ui.lists import CHANGES, Column, Kind, List

DIFFERENCES = List(
    "differences",
    "difference",
    "",
    (*CHANGES, Column("before", "Before", Kind.TEXT, shown=True), Column("after", "After", Kind.TEXT, shown=True)),
)
_ORDER = ["removed", "added", "changed", "field", "new", "fixed", "gone"]
_KEPT_COMPARISONS = 3
_comparing = threading.Lock()


def kept_runs(tables: Tables) -> dict[int, Kept]:
    return archive.kept_runs(tables.folder.parents[1])


def past_of(tables: Tables, url: str) -> list[Row]:
    """For each kept run that knew the URL, oldest first: the run, its status, verdict, title, links in and lastmod."""
    values = "coalesce(error, status::TEXT, 'not fetched'), coalesce(reason, 'included'), title, inlinks, lastmod"
    each = (f"SELECT {run}, {values} FROM {_pages(kept)} WHERE url = $url" for run, kept in kept_runs(tables).items())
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
            rows = (
                f"{_of_pages(kept[earlier], kept[later])} UNION ALL {_of_findings(tables, kept[earlier], kept[later])}"
            )
            tables.db.run(f"CREATE TABLE {name} AS FROM ({rows}) ORDER BY list_position({_ORDER}, change), url, detail")
    return DIFFERENCES._replace(table=f"(SELECT *, rowid AS row FROM {name})")


def _made(db: Database) -> list[str]:
    return db.column("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'differences%' ORDER BY table_oid")


def _pages(kept: Kept) -> str:
    return parquet(kept.folder / "pages.parquet")


def _of_pages(earlier: Kept, later: Kept) -> str:
    """Only the URLs whose rows differ are joined as text, and those are found by their hashes."""
    fields = field_conditions()
    del fields["included"]  # which is told as added or removed
    whole = f"hash(url, lastmod, {', '.join(fields)})"

    def differing(kept: Kept, other: Kept) -> str:
        return f"(FROM {_pages(kept)} WHERE {whole} NOT IN (SELECT {whole} FROM {_pages(other)}))"

    cases = {
        "after.included AND before.included IS NOT TRUE": "'added'",
        "before.included AND after.included IS NOT TRUE": "'removed', coalesce(after.reason, 'not-found')",
        f"before.included AND after.included AND {LASTMOD_MOVED}": "'changed'",
    }
    for name, differs in fields.items():
        cases[f"before.url = after.url AND {differs}"] = f"'field', '{name}', before.{name}::TEXT, after.{name}::TEXT"
    each = ", ".join(f"if({condition}, [{values}], NULL)" for condition, values in cases.items())
    return f"""
        SELECT url, found[1] AS change, found[2] AS detail, found[3] AS before, found[4] AS after FROM (
            SELECT coalesce(after.url, before.url) AS url,
                unnest(list_filter([{each}], lambda found: found IS NOT NULL)) AS found
            FROM {differing(earlier, later)} before
            FULL JOIN {differing(later, earlier)} after ON before.url = after.url
        )
    """


def _of_findings(tables: Tables, earlier: Kept, later: Kept) -> str:
    """Only the latest run keeps the facts that prove a finding fixed. Of another, we know only that it lacks it."""
    before = open_findings_in(earlier.folder)
    if later.folder == tables.folder:
        compared = compare_findings(tables, before)
        return f"SELECT DISTINCT url, change, code, NULL, NULL FROM ({compared}) WHERE change <> 'unchecked'"
    after = findings_in(later.folder)
    return f"""
        SELECT DISTINCT url, 'new', code, NULL, NULL FROM ({after}) ANTI JOIN ({before}) USING (code, url)
        UNION ALL SELECT DISTINCT url, 'gone', code, NULL, NULL
        FROM ({before}) ANTI JOIN ({open_findings_in(later.folder)}) USING (code, url)
    """
