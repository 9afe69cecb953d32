"""Which findings are new, and which are fixed. "Fixed" means checked again and now without the fault.

A finding that is merely absent is not fixed: its page may not have been fetched, or its sitemap may have failed. It is
then `unchecked`, and stays in the baseline, so that a later run counts it as fixed or as nothing new. A finding about
a page that has left the site altogether is forgotten.
"""

from pathlib import Path

from crawler.findings import Cites, FindingCode
from crawler.tables.database import literal, parquet
from crawler.tables.reading import Tables

ORPHANS = (FindingCode.ORPHAN, FindingCode.POSSIBLE_ORPHAN)
LISTED = tuple(code for code in FindingCode if code.startswith("listed-"))
JUDGED = "judged"  # the table that `checks.coverage` writes: a URL, and the codes that it was checked for
WHOLE_SITEMAP = "*"  # in place of those codes
EXCLUDED_VERSION = "-"  # likewise, for a page whose hreflang names a URL that the options kept from being requested
# Taking the links away is a fix for these. The other findings that cite links are faults of the page itself.
_ABOUT_LINKS = (
    FindingCode.BROKEN_LINK,
    FindingCode.LINK_TO_REDIRECT,
    FindingCode.SOFT_404,
    *(code for code in FindingCode if code.startswith("redirect-")),
)
_ABOUT_TRAFFIC = (FindingCode.TRAFFIC_BROKEN, FindingCode.TRAFFIC_NOT_INDEXABLE, FindingCode.TRAFFIC_TO_HOME)
_ABOUT_CANONICAL_TARGET = (FindingCode.CANONICAL_BAD_TARGET, FindingCode.CANONICAL_CHAIN, FindingCode.CANONICAL_LOOP)
_ABOUT_HREFLANG_TARGET = (FindingCode.HREFLANG_BAD_TARGET, FindingCode.HREFLANG_NO_RETURN)
_ABOUT_THE_SITE = (FindingCode.TRAP, FindingCode.LASTMOD_CHURN)
# Several pages share each of these faults, so it also vanishes from one when another cannot be read.
_SHARED = (FindingCode.DUPLICATE_CONTENT, FindingCode.TITLE_REPEATED, FindingCode.DESCRIPTION_REPEATED)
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
    """SQL for the findings of a run as a baseline.

    `source` is the first place that a finding named, and `sole_source` says that it had no other.
    """
    table = parquet(folder / "findings.parquet")
    return f"SELECT code, url, sources[1].url AS source, about_page, source_count <= 1 AS sole_source FROM {table}"


def changed_findings_in(folder: Path, *changes: str) -> str:
    """The same for some of the rows of a run's `changes`. What was fixed there has no other source left."""
    table = parquet(folder / "changes.parquet")
    return f"""
        SELECT detail AS code, url, source, about_page, change = 'fixed' AS sole_source
        FROM {table} WHERE change IN {list(changes)}
    """


def open_findings_in(folder: Path) -> str:
    """The same for a run's findings and those that it could not check again."""
    return f"{findings_in(folder)} UNION ALL {changed_findings_in(folder, 'unchecked')}"


def compare_findings(tables: Tables, baseline: str) -> str:
    """SQL for the rows (change, code, url, source, about_page), from SQL for the baseline as `findings_in` gives it."""
    ignored = parquet(tables.folder / "ignored.parquet")
    judged = tables.folder / f"{JUDGED}.parquet"  # the tables of an earlier release lack it
    return f"""
        WITH earlier AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({baseline})),
        later AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({findings_in(tables.folder)})),
        gone AS (
            SELECT code, url, source, about_page, bool_and(sole_source) AS sole_source
            FROM earlier ANTI JOIN later USING (code, subject) GROUP BY ALL
        ),
        judged AS (FROM {parquet(judged) if judged.exists() else "(SELECT '' AS url, '' AS codes WHERE false)"}),
        whole_sitemap AS (SELECT url FROM judged WHERE codes = '{WHOLE_SITEMAP}'),
        checked_move AS (
            SELECT url, unnest(string_split(codes, ' ')) AS code FROM judged SEMI JOIN gone USING (url)
        ),
        named AS (SELECT split_part(url, '#', 1) AS url FROM gone UNION ALL SELECT source FROM gone),
        page AS (
            SELECT url, discovered, route, vouched, stranded, inlinks, urls.indexable, in_grace, is_page, canonical,
                urls.reason, ends.indexable AS ends_indexable,
                coalesce(clicks > 0 OR impressions > 0 OR bot_hits > 0, false) AS has_traffic,
                fetched AND NOT (failing OR unreadable OR needs_rendering)
                    AND coalesce(urls.reason NOT IN ('excluded', 'blocked'), true) AS read,
                coalesce(urls.reason IN ('gone', 'soft-404') OR chain_end <> 'page', false) AS leads_nowhere,
                -- The checks pass over a URL that nothing names, an inner step of a redirect, and an unrequested end.
                discovered AND (referenced OR included) AND (urls.reason IS DISTINCT FROM 'redirect' OR chain NOT NULL)
                    AND coalesce(chain_reason NOT IN ('excluded', 'blocked', 'limit'), true) AS checked,
                read AND checked AND NOT leads_nowhere AS healthy
            FROM urls LEFT JOIN (
                SELECT url, bool_or(indexable) AS indexable FROM redirects SEMI JOIN named USING (url) GROUP BY url
            ) ends USING (url)
            WHERE url IN (FROM named)
        ),
        unrequested AS (SELECT url FROM urls WHERE discovered AND NOT fetched AND url IN (SELECT canonical FROM page))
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
                WHEN gone.url IN (FROM whole_sitemap) THEN 'fixed'
                WHEN gone.code = '{FindingCode.MOVED_TO_ONE_PAGE}'
                    AND gone.code IN (SELECT code FROM gone ANTI JOIN checked_move USING (code, url)) THEN 'unchecked'
                WHEN (gone.code, gone.url) IN (SELECT (code, url) FROM checked_move) THEN 'fixed'
                WHEN {_among(_ABOUT_THE_SITE)} THEN if(page.reason = 'excluded', 'unchecked', 'fixed')
                WHEN gone.code = '{FindingCode.SITEMAP_HTTP_ERROR}' AND gone.source IN (FROM whole_sitemap)
                    AND gone.url NOT IN (SELECT url FROM later) THEN 'fixed'
                WHEN NOT gone.about_page THEN 'unchecked'
                WHEN {_among(_ABOUT_TRAFFIC)} THEN CASE
                    WHEN page.read AND page.indexable THEN 'fixed'
                    WHEN gone.code <> '{FindingCode.TRAFFIC_TO_HOME}' AND page.read AND page.ends_indexable THEN 'fixed'
                    WHEN gone.code <> '{FindingCode.TRAFFIC_NOT_INDEXABLE}' AND page.healthy AND page.has_traffic
                        THEN 'fixed'
                    ELSE 'unchecked'
                END
                WHEN {_among(_ABOUT_RESOURCES)} THEN CASE
                    WHEN resource.verdict = 'ok' OR resource.url IS NULL AND source.read THEN 'fixed'
                    WHEN gone.code = '{FindingCode.RESOURCE_BLOCKED}' AND resource.url IS NOT NULL THEN 'fixed'
                    WHEN resource.url IS NOT NULL OR source.discovered THEN 'unchecked'
                END
                WHEN gone.code = '{FindingCode.BROKEN_FRAGMENT}' THEN CASE
                    WHEN source.read AND split_part(gone.url, '#', 1) NOT IN (SELECT url FROM page WHERE NOT healthy)
                    THEN 'fixed' WHEN source.discovered THEN 'unchecked'
                END
                WHEN {_among(LISTED)} AND page.vouched IS NOT TRUE
                    THEN if(gone.source IN (FROM whole_sitemap), 'fixed', 'unchecked')
                WHEN {_among(_ABOUT_LINKS)} AND coalesce(page.inlinks, 0) = 0 AND source.read
                    AND (gone.sole_source OR NOT {tables.info.cut}) THEN 'fixed'
                WHEN {_among((*ORPHANS, FindingCode.UNLISTED))} AND page.is_page THEN 'unchecked'
                WHEN {_among(_ABOUT_CANONICAL_TARGET)} AND page.canonical IN (FROM unrequested) THEN 'unchecked'
                WHEN {_among(_ABOUT_HREFLANG_TARGET)}
                    AND gone.url IN (SELECT url FROM judged WHERE codes = '{EXCLUDED_VERSION}') THEN 'unchecked'
                WHEN {_among(_SHARED)} AND gone.code IN (SELECT code FROM gone JOIN page USING (url) WHERE in_grace)
                    THEN 'unchecked'
                WHEN {_among(_OF_INDEXABLE)} AND NOT page.indexable THEN 'unchecked'
                WHEN gone.code = '{FindingCode.HREFLANG_NO_RETURN}'
                    AND gone.url IN (SELECT url FROM later WHERE code = '{FindingCode.HREFLANG_BAD_TARGET}')
                    THEN 'unchecked'
                WHEN page.healthy THEN 'fixed'
                WHEN page.discovered OR source.discovered OR {tables.info.cut} THEN 'unchecked'
            END AS change, gone.* EXCLUDE (sole_source)
            FROM gone LEFT JOIN page ON page.url = gone.url LEFT JOIN page source ON source.url = gone.source
            LEFT JOIN resources resource ON resource.url = gone.url
        ) WHERE change IS NOT NULL
    """
