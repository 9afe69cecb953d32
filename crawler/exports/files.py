"""The CSV and JSON Lines files of the report, and `export links`. Each is one query on the run's tables."""

from collections.abc import Collection
from pathlib import Path
from typing import TextIO

from crawler.exports.spreadsheet import as_text, write_csv
from crawler.model.facts import FACTS
from crawler.model.findings import ORPHANS, Finding, FindingCode
from crawler.tables.database import Database, literal
from crawler.tables.reading import STAKES, Tables
from crawler.text import printable

# The places at which to fix a finding, in one cell.
SOURCES = """
    array_to_string(
        list_transform(sources, lambda s: if(s.anchor = '', s.url, s.url || ' "' || s.anchor || '"')), ' | '
    )
"""
_FINDINGS_JSON = """
    SELECT * REPLACE (
        list_transform(sources, lambda s: if(s.anchor = '', to_json({'url': s.url}), to_json(s))) AS sources
    ) FROM findings
"""
_JOINED = (f"array_to_string({name}, ' | ') AS {name}" for name, fact in FACTS.items() if fact.type == list[str])
_PAGES = f"SELECT * REPLACE ({', '.join(_JOINED)}) FROM pages"
_PAGE_TEXTS = [name for name, fact in FACTS.items() if fact.site_text]
_ORPHAN_HEADER = (
    "url", "status", "title", "inlinks", "included", "reason", "sitemap", "proven", "sources", "clicks", "impressions",
    "bot_hits", "link_from",
)  # fmt: skip
_ORPHANS = f"""
    FROM (
        SELECT url, {SOURCES} AS sitemap, code = '{FindingCode.ORPHAN}' AS proven
        FROM findings WHERE code IN ({", ".join(map(literal, ORPHANS))})
    ) JOIN ({_PAGES}) USING (url)
    LEFT JOIN (
        SELECT url, concat_ws(
            ' | ', min(source) FILTER (rank = 1), min(source) FILTER (rank = 2), min(source) FILTER (rank = 3)
        ) AS link_from FROM suggestions GROUP BY url
    ) USING (url)
    LEFT JOIN (SELECT url, (clicks, impressions, bot_hits) AS stake FROM ({STAKES})) USING (url)
    ORDER BY stake[1] DESC NULLS LAST, stake[2] DESC NULLS LAST, stake[3] DESC NULLS LAST, url
"""
_REDIRECT_HEADER = (
    "url", "status", "hops", "final_url", "final_status", "indexable", "reason", "temporary", "chain", "expected",
)  # fmt: skip
# A link to a redirect that never arrives is broken too, and has the status of the redirect's end.
_PAGE_CODES = (FindingCode.BROKEN_LINK, FindingCode.REDIRECT_BROKEN, FindingCode.REDIRECT_LOOP)
_RESOURCE_CODES = (FindingCode.BROKEN_RESOURCE, FindingCode.BROKEN_EXTERNAL)
BROKEN = (*_PAGE_CODES, *_RESOURCE_CODES, FindingCode.BROKEN_FRAGMENT)
BROKEN_HEADER = ("source", "anchor", "target", "status", "kind")
BROKEN_LINKS = f"""
    WITH target AS (
        SELECT id, urls.url, coalesce(error, final_status::TEXT, redirects.reason, urls.status::TEXT) AS status
        FROM urls LEFT JOIN redirects USING (url)
        WHERE url IN (SELECT url FROM findings WHERE code IN ({", ".join(map(literal, _PAGE_CODES))}))
    )
    SELECT source.url AS source, anchor, target.url AS target, target.status, kind
    FROM link_ids JOIN target ON target.id = target_id JOIN urls source ON source.id = source_id
    UNION ALL SELECT urls.url, anchor, resources.url, coalesce(resources.error, resources.status::TEXT), link.kind
    FROM outlink_ids link JOIN resources ON resources.id = resource_id JOIN urls ON urls.id = source_id
    WHERE resources.url IN (SELECT url FROM findings WHERE code IN ({", ".join(map(literal, _RESOURCE_CODES))}))
    UNION ALL SELECT source, '', target, 'missing-fragment', 'page' FROM broken_fragments
    WHERE target IN (SELECT url FROM findings WHERE code = '{FindingCode.BROKEN_FRAGMENT}')
    ORDER BY target, source, kind
"""


def write_page_files(db: Database, folder: Path) -> None:
    db.run(f"COPY (FROM pages) TO {literal(folder / 'pages.jsonl')} (FORMAT json)")
    write_csv(db, folder / "pages.csv", list(FACTS), _PAGES, _PAGE_TEXTS)
    write_csv(db, folder / "redirects.csv", _REDIRECT_HEADER, "FROM redirects")


def write_finding_files(db: Database, found: Collection[FindingCode], folder: Path) -> None:
    """`found` has the codes of the run's findings. A query that can give no row is not run."""

    def if_any(codes: Collection[FindingCode], sql: str) -> str | None:
        return sql if any(code in found for code in codes) else None

    db.run(f"COPY ({_FINDINGS_JSON}) TO {literal(folder / 'findings.jsonl')} (FORMAT json)")
    findings = if_any(found, f"SELECT * REPLACE ({SOURCES} AS sources) FROM findings")
    write_csv(db, folder / "findings.csv", Finding.__struct_fields__, findings, ["url", "message", "sources"])
    write_csv(db, folder / "orphans.csv", _ORPHAN_HEADER, if_any(ORPHANS, _ORPHANS), ["sitemap", *_PAGE_TEXTS])
    write_csv(db, folder / "broken-links.csv", BROKEN_HEADER, if_any(BROKEN, BROKEN_LINKS), ["anchor"])


def _cell(expression: str) -> str:
    quoted = f"""'"' || replace({expression}, '"', '""') || '"'"""
    return f"""if(contains({expression}, ',') OR contains({expression}, '"'), {quoted}, {expression})"""


# DuckDB makes whole lines: a million links take 1.1 s of CPU, against 2.9 s through the csv module.
_LINES = f"""
    WITH cells AS (SELECT id, {_cell("url")} AS cell FROM urls)
    SELECT concat_ws(',', source.cell, target.cell, {_cell("text")}, nofollow)
    FROM (SELECT *, {as_text("anchor")} AS text FROM link_ids)
    JOIN cells source ON source.id = source_id JOIN cells target ON target.id = target_id
"""


def write_links(tables: Tables, file: TextIO) -> None:
    file.write("source,target,anchor,nofollow\n")
    for batch in tables.db.batches(_LINES):
        file.write("\n".join([printable(line) for (line,) in batch]) + "\n")
