"""The table `findings`, by urgency and then by the traffic at stake, each with the places at which to fix it.

The checks add rows to a working table, `found`. `write_findings` then sets aside what `--ignore-finding` names, looks
up the linking pages or the sitemaps that each finding cites, and saves the result.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from msgspec import json

from crawler import limits
from crawler.config import pairs
from crawler.model.finding_traits import Cites
from crawler.model.findings import Finding, FindingCode
from crawler.tables.database import Database, literal
from crawler.tables.reading import STAKES
from crawler.tables.writing.rows import save_table

_IDS_AT_ONCE = 30_000  # DuckDB cannot spill the lists that it is building
_BY_URGENCY = sorted(FindingCode, key=lambda code: code.urgency)
_SOURCES = "STRUCT(url TEXT, anchor TEXT)[]"

# `cites` says where the sources are looked up. A finding that brings its own has them as JSON.
_FOUND = """
    CREATE TABLE found (
        code TEXT, url TEXT, message TEXT, url_id UINTEGER, cites TEXT, sources TEXT, source_count INTEGER
    )
"""
_CITED = f"""
    CREATE TABLE cited AS
    SELECT target_id AS url_id, '{Cites.LINKS}' AS cites, depth, url, anchor
    FROM link_ids JOIN urls ON id = source_id
    WHERE nearest AND target_id IN (SELECT url_id FROM found WHERE cites = '{Cites.LINKS}')
    UNION ALL
    SELECT resource_id, '{Cites.USERS}', depth, url, anchor FROM outlink_ids JOIN urls ON id = source_id
    WHERE nearest AND resource_id IN (SELECT url_id FROM found WHERE cites = '{Cites.USERS}')
    UNION ALL
    SELECT DISTINCT url_id, '{Cites.SITEMAPS}', 0, sitemap, '' FROM listings
    WHERE NOT generated AND url_id IN (SELECT url_id FROM found WHERE cites = '{Cites.SITEMAPS}')
"""
_WITH_CITED = f"""
    INSERT INTO sourced
    SELECT code, url, message, coalesce(places[:{limits.NAMED_SOURCES}], []),
        coalesce(source_count, len(places), 0)
    FROM found LEFT JOIN (
        SELECT url_id, cites, list_sort(list((depth, url, anchor))) AS ranked,
            list_transform(ranked, lambda place: {{'url': place[2], 'anchor': place[3]}}) AS places
        FROM cited WHERE url_id BETWEEN $low AND $high GROUP BY url_id, cites
    ) USING (url_id, cites)
    WHERE cites IS NOT NULL AND url_id BETWEEN $low AND $high
"""
_WITH_OWN = f"""
    CREATE TABLE sourced AS
    SELECT code, url, message,
        coalesce(from_json(sources, '[{{"url": "TEXT", "anchor": "TEXT"}}]'), [])::{_SOURCES} AS sources,
        coalesce(source_count, 0) AS source_count
    FROM found WHERE cites IS NULL
"""


def start_findings(db: Database) -> None:
    db.run(_FOUND)


def add_findings(db: Database, findings: Iterable[Finding]) -> None:
    rows = ((each.code.value, each.url, each.message, _as_json(each), each.source_count) for each in findings)
    db.append_rows("found", ("code", "url", "message", "sources", "source_count"), rows)


def _as_json(finding: Finding) -> str | None:
    sources = [{"url": source.url, "anchor": source.anchor} for source in finding.sources]
    return json.encode(sources).decode() if sources else None


def write_findings(db: Database, ignore: Sequence[str], folder: Path) -> None:
    """The ignored findings get a file of their own, so that `diff` does not take them for fixed."""
    _set_aside(db, ignore, folder)
    db.run(_WITH_OWN)
    if ranges := db.column(f"SELECT DISTINCT url_id // {_IDS_AT_ONCE} FROM found WHERE cites IS NOT NULL"):
        db.run(_CITED)
        for number in ranges:
            db.run(_WITH_CITED, low=number * _IDS_AT_ONCE, high=(number + 1) * _IDS_AT_ONCE - 1)
        db.run("DROP TABLE cited")
    db.run("DROP TABLE found")
    kinds = ", ".join(f"({place}, {literal(code)}, '{code.severity}')" for place, code in enumerate(_BY_URGENCY))
    in_order = f"""
        FROM sourced JOIN (VALUES {kinds}) kinds(urgency, code, severity) USING (code)
        LEFT JOIN ({STAKES}) USING (url)
        ORDER BY urgency, clicks DESC NULLS LAST, impressions DESC NULLS LAST, bot_hits DESC NULLS LAST, url, message
    """
    save_table(db, folder, "findings", in_order)
    db.run("DROP TABLE sourced")


def _set_aside(db: Database, ignore: Sequence[str], folder: Path) -> None:
    """The patterns are Python's, as in every other option, so they are not matched in SQL."""
    if not ignore:
        save_table(db, folder, "ignored", "FROM found WHERE false")
        return
    db.run("CREATE TABLE ignored (row BIGINT)")
    for code, pattern in pairs(ignore):
        search = re.compile(pattern).search
        for batch in db.batches("SELECT rowid, url FROM found WHERE code = $code", code=code):
            db.append("ignored", {"row": np.array([row for row, url in batch if search(url)], np.int64)})
    save_table(db, folder, "ignored", "FROM found WHERE rowid IN (FROM ignored)")
    db.run("DELETE FROM found WHERE rowid IN (FROM ignored)")
