"""The report's CSV and JSON Lines files. Each is one query, which DuckDB writes out."""

from pathlib import Path

from crawler.findings import FindingCode
from crawler.model.results import Page
from crawler.report.spreadsheet import as_text, write_csv
from crawler.results.database import literal
from crawler.results.tables import Tables

_PAGES = ", ".join(f"{as_text(key)} AS {key}" if key == "title" else key for key in Page.__struct_fields__)
# The places at which to fix a finding, in one cell.
SOURCES = """
    array_to_string(
        list_transform(sources, lambda s: if(s.anchor = '', s.url, s.url || ' "' || s.anchor || '"')), ' | '
    )
"""
_FINDINGS_CSV = f"""
    SELECT code, severity, {as_text("url")} AS url, {as_text("message")} AS message,
        nullif({as_text(SOURCES)}, '') AS sources, source_count
    FROM findings
"""
_FINDINGS_JSON = """
    SELECT * REPLACE (
        list_transform(sources, lambda s: if(s.anchor = '', to_json({'url': s.url}), to_json(s))) AS sources
    ) FROM findings
"""
_ORPHANS = f"""
    SELECT url, status, {as_text("title")} AS title, inlinks, included, reason,
        nullif({as_text(SOURCES)}, '') AS sitemap, code = '{FindingCode.ORPHAN}' AS proven
    FROM findings JOIN pages USING (url) WHERE code IN ('{FindingCode.ORPHAN}', '{FindingCode.POSSIBLE_ORPHAN}')
    ORDER BY url
"""
_BROKEN = (FindingCode.BROKEN_LINK, FindingCode.REDIRECT_BROKEN, FindingCode.REDIRECT_LOOP)
# A link to a redirect that never arrives is broken too, and has the status of the redirect's end.
BROKEN_LINKS = f"""
    WITH target AS (
        SELECT id, urls.url, coalesce(error, final_status::TEXT, redirects.reason, urls.status::TEXT) AS status
        FROM urls LEFT JOIN redirects USING (url)
        WHERE url IN (SELECT url FROM findings WHERE code IN ({", ".join(map(literal, _BROKEN))}))
    )
    SELECT source.url AS source, anchor, target.url AS target, target.status, kind
    FROM link_ids JOIN target ON target.id = target_id JOIN urls source ON source.id = source_id
    ORDER BY target.url, source.url
"""


def write_files(tables: Tables, folder: Path) -> None:
    db = tables.db
    db.run(f"COPY (FROM pages) TO {literal(folder / 'pages.jsonl')} (FORMAT json)")
    db.run(f"COPY ({_FINDINGS_JSON}) TO {literal(folder / 'findings.jsonl')} (FORMAT json)")
    write_csv(db, f"SELECT {_PAGES} FROM pages", "url", folder / "pages.csv")
    write_csv(db, _FINDINGS_CSV, "code", folder / "findings.csv")
    write_csv(db, _ORPHANS, "url", folder / "orphans.csv")
    write_csv(db, "SELECT * EXCLUDE (steps) FROM redirects", "url", folder / "redirects.csv")
    broken = f"SELECT * REPLACE (nullif({as_text('anchor')}, '') AS anchor) FROM ({BROKEN_LINKS})"
    write_csv(db, broken, "source", folder / "broken-links.csv")
