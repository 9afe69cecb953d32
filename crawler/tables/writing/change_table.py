"""The table `changes`: what a run added, changed and removed, and its new and fixed findings.

URLs and findings have one baseline, the run that was last published. If run 7 was published and run 8 refused, run 9 is
compared with run 7, and so repeats what run 8 showed. `build` keeps the baseline of its crawl. Until anything has been
published, findings are compared with the run before.

Only the previous tables are read: their own `changes` say what their baseline held.
"""

from collections.abc import Iterable

import duckdb
import numpy as np
from msgspec.structs import replace

from crawler.errors import JobError
from crawler.store.published import Changes
from crawler.tables import archive
from crawler.tables.compare import page_changes
from crawler.tables.database import Database, Values, is_damage
from crawler.tables.fixed import changed_findings_in, compare_findings, findings_in, open_findings_in
from crawler.tables.reading import Tables
from crawler.tables.writing.rows import save_table

_ADD_PLANNED = (
    "INSERT INTO changed BY NAME SELECT change, url, planned.reason AS detail FROM planned JOIN urls USING (id)"
)


def write_changes(tables: Tables, planned: Changes, *, rebuilt: bool) -> Tables:
    """`planned` is what publishing does to the sitemaps that are published now. The result names its baseline.

    Damaged tables cost the comparison with them, and never the run.
    """
    previous = _previous(tables)
    try:
        return _compare(tables, previous, planned, rebuilt=rebuilt)
    except duckdb.Error as error:
        if previous is None or not is_damage(error):
            raise
    return _compare(tables, None, planned, rebuilt=rebuilt)


def _compare(tables: Tables, previous: Tables | None, planned: Changes, *, rebuilt: bool) -> Tables:
    db = tables.db
    info = replace(tables.info, first=planned.first)
    _start(db, planned)
    if previous is None:
        db.run(_ADD_PLANNED)
        db.run("INSERT INTO changed BY NAME SELECT DISTINCT 'new' AS change, url, code AS detail FROM findings")
    else:
        same_run = rebuilt and previous.info.run == info.run
        # `build` keeps the baseline of its crawl. The first crawl has none, so a build that adds or removes URLs is
        # compared with the crawl itself: otherwise every URL would show as added, and the build's effect not at all.
        alters_first = previous.info.first and not planned.first and bool(planned.added or planned.removed)
        if same_run and not alters_first:
            _add_rebuilt(db, previous)
            info = replace(info, first=previous.info.first)
            shares_baseline = True
        else:
            db.run(_ADD_PLANNED)
            shares_baseline = not (same_run or previous.info.published or previous.info.first)
        findings = _baseline_of(previous) if shares_baseline else open_findings_in(previous)
        info = replace(
            info,
            baseline=previous.info.baseline if shares_baseline or same_run else previous.info.run,
            published=same_run and previous.info.published,
        )
        db.run(f"INSERT INTO changed {compare_findings(tables, findings)}")
    _finish(tables)
    return tables._replace(info=info)


def write_recorded_changes(tables: Tables, planned: Changes, findings: Iterable[tuple[str, str, str]]) -> None:
    """For results that were compared before they became tables. `findings` has the change, the code and the URL."""
    _start(tables.db, planned)
    tables.db.run(_ADD_PLANNED)
    tables.db.append_rows("changed", ("change", "detail", "url"), findings)
    _finish(tables)


def _start(db: Database, planned: Changes) -> None:
    db.run("CREATE OR REPLACE TABLE changed (change TEXT, url TEXT, detail TEXT, source TEXT)")
    db.run("CREATE OR REPLACE TABLE planned (change TEXT, id UINTEGER, reason TEXT)")
    for change, packed in (("added", planned.added), ("changed", planned.changed), ("removed", planned.removed)):
        if packed:
            ids = np.frombuffer(packed, np.uint32)
            columns: dict[str, Values] = {"change": [change] * len(ids), "id": ids}
            if change == "removed":
                columns["reason"] = planned.reasons
            db.append("planned", columns)


def _previous(tables: Tables) -> Tables | None:
    """The tables that were the latest until now, if they can be read."""
    kept = archive.latest(tables.folder.parents[1])
    try:
        return tables.of_run(kept) if kept else None
    except JobError:
        return None


def _baseline_of(previous: Tables) -> str:
    """The findings that the previous tables were compared with: its own less the new ones, and those that went."""
    not_new = f"FROM ({findings_in(previous)}) ANTI JOIN ({changed_findings_in(previous, 'new')}) USING (code, url)"
    return f"{not_new} UNION ALL {changed_findings_in(previous, 'fixed', 'unchecked')}"


def _add_rebuilt(db: Database, previous: Tables) -> None:
    """Compare with the sitemaps from before the crawl, which follow from that crawl's pages and its changes."""
    earlier = f"SELECT url FROM {previous.read('changes')} WHERE change"
    db.run(f"""
        CREATE TABLE listed_before AS
        SELECT url FROM {previous.read("pages")} ANTI JOIN ({earlier} = 'added') USING (url) WHERE included
        UNION ALL {earlier} = 'removed'
    """)
    before = "(SELECT url, url AS own_url, true AS included FROM listed_before)"
    planned = "SELECT url FROM planned JOIN urls USING (id) WHERE change"
    edited = f"after.url IN ({earlier} = 'changed' UNION ALL {planned} = 'changed')"
    db.run(f"INSERT INTO changed BY NAME SELECT change, url, detail FROM ({page_changes(before, 'pages', edited)})")
    db.run("DROP TABLE listed_before")


def _finish(tables: Tables) -> None:
    save_table(tables.db, tables.folder, "changes", "FROM changed ORDER BY change, url, detail")
    tables.db.run("DROP TABLE changed; DROP TABLE planned")
