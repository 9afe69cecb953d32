"""Which findings are new, and which are fixed. "Fixed" means checked again and now without the fault.

A finding that is merely absent is not fixed: its page may not have been fetched, or its sitemap may have failed. It is
then `unchecked`, and stays in the baseline, so that a later run counts it as fixed or as nothing new. A finding about
a page that has left the site altogether is forgotten.
"""

from pathlib import Path

from crawler.findings import Cites, FindingCode
from crawler.results.database import literal, parquet
from crawler.results.tables import Tables

ORPHANS = (FindingCode.ORPHAN, FindingCode.POSSIBLE_ORPHAN)
LISTED = tuple(code for code in FindingCode if code.startswith("listed-"))
_ABOUT_LINKS = tuple(code for code in FindingCode if code.check and code.check.cites is Cites.LINKS)
_ABOUT_RESOURCES = tuple(code for code in FindingCode if code.check and code.check.cites is Cites.USERS)
# These are looked for only on indexable pages, so they vanish unfixed when a page stops being one.
_OF_INDEXABLE = (
    *(code for code in FindingCode if code.check and code.check.condition.startswith("indexable ")),
    *(code for code in FindingCode if code.endswith("-repeated") or code.startswith(("hreflang-", "video-", "news-"))),
)
# A trap's finding names one of its endless URLs, and not always the same one.
_SUBJECT = rf"if(code = '{FindingCode.TRAP}', regexp_replace(url, '\?.*|\d+', '', 'g'), url) AS subject"


def _among(codes: tuple[str, ...]) -> str:
    return f"gone.code IN ({', '.join(map(literal, codes))})" if codes else "false"


def findings_in(folder: Path) -> str:
    """SQL for the findings of a run as a baseline. `source` is the first place that a finding named."""
    return f"SELECT code, url, sources[1].url AS source, about_page FROM {parquet(folder / 'findings.parquet')}"


def changed_findings_in(folder: Path, *changes: str) -> str:
    """The same for some of the rows of a run's `changes`."""
    table = parquet(folder / "changes.parquet")
    return f"SELECT detail AS code, url, source, about_page FROM {table} WHERE change IN {list(changes)}"


def open_findings_in(folder: Path) -> str:
    """The same for a run's findings and those that it could not check again."""
    return f"{findings_in(folder)} UNION ALL {changed_findings_in(folder, 'unchecked')}"


def compare_findings(tables: Tables, baseline: str) -> str:
    """SQL for the rows (change, code, url, source, about_page), from SQL for the baseline's last four."""
    ignored = parquet(tables.folder / "ignored.parquet")
    return f"""
        WITH earlier AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({baseline})),
        later AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({findings_in(tables.folder)})),
        gone AS (SELECT DISTINCT * EXCLUDE (subject) FROM (FROM earlier ANTI JOIN later USING (code, subject))),
        page AS (
            SELECT url, discovered, route, vouched, stranded, inlinks, indexable,
                fetched AND NOT failing AND coalesce(reason NOT IN ('excluded', 'blocked'), true) AS read,
                coalesce(reason IN ('gone', 'soft-404') OR chain_end <> 'page', false) AS leads_nowhere,
                read AND NOT (referenced AND leads_nowhere) AS healthy
            FROM urls WHERE url IN (SELECT split_part(url, '#', 1) FROM gone UNION ALL SELECT source FROM gone)
        )
        SELECT DISTINCT 'new' AS change, code, url, NULL::TEXT AS source, about_page
        FROM later ANTI JOIN earlier USING (code, subject)
        UNION ALL
        FROM (
            SELECT CASE
                WHEN (gone.code, gone.url) IN (SELECT (code, url) FROM {ignored}) THEN 'unchecked'
                WHEN {_among(ORPHANS)} AND page.stranded THEN 'unchecked'
                WHEN {_among(ORPHANS)} AND page.route = 'linked' THEN 'fixed'
                WHEN {_among((*LISTED, FindingCode.UNLISTED))} AND page.vouched AND page.healthy THEN 'fixed'
                WHEN {_among(tables.info.uncheckable)} THEN 'unchecked'
                WHEN NOT gone.about_page THEN 'fixed'
                WHEN {_among(_ABOUT_RESOURCES)} THEN CASE
                    WHEN resource.verdict = 'ok' OR resource.url IS NULL AND source.read THEN 'fixed'
                    WHEN gone.code = '{FindingCode.RESOURCE_BLOCKED}' AND resource.url IS NOT NULL THEN 'fixed'
                    WHEN resource.url IS NOT NULL OR source.discovered THEN 'unchecked'
                END
                WHEN gone.code = '{FindingCode.BROKEN_FRAGMENT}' THEN CASE
                    WHEN source.read AND split_part(gone.url, '#', 1) NOT IN (SELECT url FROM page WHERE NOT healthy)
                    THEN 'fixed' WHEN source.discovered THEN 'unchecked'
                END
                WHEN {_among(LISTED)} AND page.vouched IS NOT TRUE THEN 'fixed'
                WHEN {_among(_ABOUT_LINKS)} AND coalesce(page.inlinks, 0) = 0 AND source.read THEN 'fixed'
                WHEN {_among(_OF_INDEXABLE)} AND NOT page.indexable THEN 'unchecked'
                WHEN gone.code = '{FindingCode.HREFLANG_NO_RETURN}'
                    AND gone.url IN (SELECT url FROM later WHERE code = '{FindingCode.HREFLANG_BAD_TARGET}')
                    THEN 'unchecked'
                WHEN page.healthy THEN 'fixed'
                WHEN page.discovered OR source.discovered OR {tables.info.cut} THEN 'unchecked'
            END AS change, gone.*
            FROM gone LEFT JOIN page ON page.url = gone.url LEFT JOIN page source ON source.url = gone.source
            LEFT JOIN resources resource ON resource.url = gone.url
        ) WHERE change IS NOT NULL
    """
