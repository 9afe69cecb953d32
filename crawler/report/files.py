"""The report's CSV and JSON Lines files. Each is one query, which DuckDB writes out."""

from collections.abc import Collection
from pathlib import Path

from crawler.findings import FindingCode
from crawler.model.results import Finding, Page
from crawler.report.spreadsheet import write_csv
from crawler.results.database import literal
from crawler.results.fixed import ORPHANS
from crawler.results.tables import Tables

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
_ORPHAN_HEADER = ("url", "status", "title", "inlinks", "included", "reason", "sitemap", "proven")
_ORPHANS = f"""
    SELECT *, {SOURCES} AS sitemap, code = '{FindingCode.ORPHAN}' AS proven
    FROM findings JOIN pages USING (url) WHERE code IN ({", ".join(map(literal, ORPHANS))}) ORDER BY url
"""
_REDIRECT_HEADER = (
    "url", "status", "hops", "final_url", "final_status", "indexable", "reason", "temporary", "chain", "expected",
)  # fmt: skip
# A link to a redirect that never arrives is broken too, and has the status of the redirect's end.
BROKEN = (FindingCode.BROKEN_LINK, FindingCode.REDIRECT_BROKEN, FindingCode.REDIRECT_LOOP)
BROKEN_HEADER = ("source", "anchor", "target", "status", "kind")
BROKEN_LINKS = f"""
    WITH target AS (
        SELECT id, urls.url, coalesce(error, final_status::TEXT, redirects.reason, urls.status::TEXT) AS status
        FROM urls LEFT JOIN redirects USING (url)
        WHERE url IN (SELECT url FROM findings WHERE code IN ({", ".join(map(literal, BROKEN))}))
    )
    SELECT source.url AS source, anchor, target.url AS target, target.status, kind
    FROM link_ids JOIN target ON target.id = target_id JOIN urls source ON source.id = source_id
    ORDER BY target.url, source.url
"""


def write_files(tables: Tables, found: Collection[FindingCode], folder: Path) -> None:
    """`found` has the codes of the run's findings. A query that can give no row is not run."""

    def if_any(codes: Collection[FindingCode], sql: str) -> str | None:
        return sql if any(code in found for code in codes) else None

    db = tables.db
    db.run(f"COPY (FROM pages) TO {literal(folder / 'pages.jsonl')} (FORMAT json)")
    db.run(f"COPY ({_FINDINGS_JSON}) TO {literal(folder / 'findings.jsonl')} (FORMAT json)")
    write_csv(db, folder / "pages.csv", Page.__struct_fields__, "FROM pages", ["title"])
    findings = if_any(found, f"SELECT * REPLACE ({SOURCES} AS sources) FROM findings")
    write_csv(db, folder / "findings.csv", Finding.__struct_fields__, findings, ["url", "message", "sources"])
    write_csv(db, folder / "orphans.csv", _ORPHAN_HEADER, if_any(ORPHANS, _ORPHANS), ["title", "sitemap"])
    write_csv(db, folder / "redirects.csv", _REDIRECT_HEADER, "FROM redirects")
    write_csv(db, folder / "broken-links.csv", BROKEN_HEADER, if_any(BROKEN, BROKEN_LINKS), ["anchor"])
