"""Which findings are new, and which are fixed. "Fixed" means checked again and now without the fault.

A finding that is merely absent is not fixed: its page may not have been fetched, or its sitemap may have failed. It is
then `unchecked`, and stays in the baseline, so that a later run counts it as fixed or as nothing new. A finding about
a page that has left the site altogether is forgotten.

For example, `title-missing` on /a is gone from a run. If /a was read and is indexable, it is fixed. If /a gave 503, or
is noindex now, it is unchecked. If nothing names /a any more, it is forgotten.
"""

from crawler.model.finding_traits import About, Fixed
from crawler.model.findings import FindingCode
from crawler.tables.reading import Tables

# The table `judged` has a URL and the codes that it was checked for, or one of these in place of the codes.
WHOLE_SITEMAP = "*"  # a sitemap that was read to its end
EXCLUDED_VERSION = "-"  # a page whose hreflang names a URL that the options kept from being requested

_FIXED, _UNCHECKED, _FORGOTTEN = "'fixed'", "'unchecked'", "NULL"
_ANY = ()
_LISTED = (Fixed.LISTED, Fixed.LISTED_OR_REMOVED)
_TRAFFIC = (Fixed.WORKS, Fixed.INDEXABLE, Fixed.OWN_PAGE)
_HREFLANG = (Fixed.HREFLANG_TARGET, Fixed.HREFLANG_RETURN)

# What became of a finding that is gone: the kinds that a step is for, its condition, and its outcome. The first step
# that applies decides. `gone` is the finding. `page` and `resource` are what this run knows of its URL, and `source`
# is the page at the first place that it named.
# fmt: off
_STEPS: tuple[tuple[tuple[About | Fixed, ...], str, str], ...] = (
    (_ANY, "(gone.code, gone.url) IN (SELECT (code, url) FROM ignored)", _UNCHECKED),

    # What holds even if the run lacked something that the finding needs.
    ((Fixed.LINKED,), "page.orphaned", _UNCHECKED),  # an orphan has become a possible orphan, or the reverse
    ((Fixed.LINKED,), "page.route = 'linked'", _FIXED),
    (_LISTED, "page.in_own_sitemap AND page.healthy", _FIXED),
    (_ANY, "gone.code IN (FROM uncheckable)", _UNCHECKED),

    # Findings about a sitemap, an old site's URL or the whole site.
    (_ANY, "gone.url IN (FROM whole_sitemap)", _FIXED),
    ((Fixed.ALL_CHECKED,), "gone.code IN (SELECT code FROM gone ANTI JOIN checked_move USING (code, url))", _UNCHECKED),
    (_ANY, "(gone.code, gone.url) IN (SELECT (code, url) FROM checked_move)", _FIXED),
    ((About.SITE,), "page.reason = 'excluded'", _UNCHECKED),
    ((About.SITE,), "true", _FIXED),
    ((Fixed.FETCHED_OR_REMOVED,),
        "gone.source IN (FROM whole_sitemap) AND gone.url NOT IN (SELECT url FROM later)", _FIXED),
    ((About.SITEMAP, About.OLD_URL), "true", _UNCHECKED),

    # A URL with traffic is known only from files that a run may not be given, so it is never forgotten.
    (_TRAFFIC, "page.read AND page.listable", _FIXED),
    ((Fixed.WORKS, Fixed.INDEXABLE), "page.read AND page.ends_indexable", _FIXED),
    ((Fixed.WORKS, Fixed.OWN_PAGE), "page.healthy AND page.has_traffic", _FIXED),
    (_TRAFFIC, "true", _UNCHECKED),

    ((About.RESOURCE,), "resource.verdict = 'ok' OR resource.url IS NULL AND source.read", _FIXED),
    ((Fixed.ALLOWED,), "resource.url IS NOT NULL", _FIXED),
    ((About.RESOURCE,), "resource.url IS NOT NULL OR source.discovered", _UNCHECKED),
    ((Fixed.FRAGMENT,),
        "source.read AND split_part(gone.url, '#', 1) NOT IN (SELECT url FROM page WHERE NOT healthy)", _FIXED),
    ((Fixed.FRAGMENT,), "source.discovered", _UNCHECKED),
    ((About.RESOURCE, Fixed.FRAGMENT), "true", _FORGOTTEN),

    # Findings about a page.
    ((Fixed.LISTED_OR_REMOVED,), "page.in_own_sitemap IS NOT TRUE AND gone.source IN (FROM whole_sitemap)", _FIXED),
    ((Fixed.LISTED_OR_REMOVED,), "page.in_own_sitemap IS NOT TRUE", _UNCHECKED),
    ((Fixed.PAGE_OR_LINKS,),
        "coalesce(page.inlinks, 0) = 0 AND source.read AND (gone.sole_source OR NOT run.cut)", _FIXED),
    ((Fixed.LINKED, Fixed.LISTED), "page.is_page", _UNCHECKED),
    ((Fixed.CANONICAL_TARGET,), "page.canonical IN (FROM unrequested)", _UNCHECKED),
    (_HREFLANG, f"gone.url IN (SELECT url FROM judged WHERE codes = '{EXCLUDED_VERSION}')", _UNCHECKED),
    ((Fixed.HREFLANG_RETURN,),
        f"gone.url IN (SELECT url FROM later WHERE code = '{FindingCode.HREFLANG_BAD_TARGET}')", _UNCHECKED),
    ((Fixed.SHARED,), "gone.code IN (SELECT code FROM gone JOIN page USING (url) WHERE in_grace)", _UNCHECKED),
    ((About.INDEXABLE_PAGE,), "NOT page.listable", _UNCHECKED),
    (_ANY, "page.healthy", _FIXED),
    (_ANY, "page.discovered OR source.discovered OR run.cut", _UNCHECKED),
)
# fmt: on

# What the steps ask about the URLs that the findings name.
_PAGE = """
    SELECT url, discovered, route, in_own_sitemap, orphaned, inlinks, listable, in_grace, is_page, canonical,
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
"""
# Two findings are the same if their code and subject are. A trap's names one of its endless URLs, not always the same.
_SUBJECT = rf"if(code = '{FindingCode.TRAP}', regexp_replace(url, '\?.*|\d+', '', 'g'), url) AS subject"


def findings_in(tables: Tables) -> str:
    """SQL for the findings of a run as a baseline.

    `source` is the first place that a finding named, and `sole_source` says that it had no other.
    """
    return (
        f"SELECT code, url, sources[1].url AS source, source_count <= 1 AS sole_source FROM {tables.read('findings')}"
    )


def changed_findings_in(tables: Tables, *changes: str) -> str:
    """The same for some of the rows of a run's `changes`. What was fixed there has no other source left."""
    return f"""
        SELECT detail AS code, url, source, change = 'fixed' AS sole_source
        FROM {tables.read("changes")} WHERE change IN {list(changes)}
    """


def open_findings_in(tables: Tables) -> str:
    """The same for a run's findings and those that it could not check again."""
    return f"{findings_in(tables)} UNION ALL {changed_findings_in(tables, 'unchecked')}"


def _when(traits: tuple[About | Fixed, ...], condition: str, outcome: str) -> str:
    codes = [code.value for code in FindingCode if code.about in traits or code.fixed in traits]
    return f"WHEN {f'gone.code IN {codes} AND ' if traits else ''}({condition}) THEN {outcome}"


def compare_findings(tables: Tables, baseline: str) -> str:
    """SQL for the rows (change, url, detail, source), where `detail` is the code, and `tables` are the latest.

    `baseline` is SQL as `findings_in` gives it.
    """
    return f"""
        WITH earlier AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({baseline})),
        later AS NOT MATERIALIZED (SELECT *, {_SUBJECT} FROM ({findings_in(tables)})),
        gone AS (
            SELECT code, url, source, bool_and(sole_source) AS sole_source
            FROM earlier ANTI JOIN later USING (code, subject) GROUP BY ALL
        ),
        run AS (SELECT {tables.info.cut} AS cut),
        uncheckable AS (SELECT unnest({list(tables.info.uncheckable)}::TEXT[])),
        ignored AS (FROM {tables.read("ignored")}),
        judged AS (FROM {tables.read("judged")}),
        whole_sitemap AS (SELECT url FROM judged WHERE codes = '{WHOLE_SITEMAP}'),
        checked_move AS (
            SELECT url, unnest(string_split(codes, ' ')) AS code FROM judged SEMI JOIN gone USING (url)
        ),
        named AS (SELECT split_part(url, '#', 1) AS url FROM gone UNION ALL SELECT source FROM gone),
        page AS ({_PAGE}),
        unrequested AS (SELECT url FROM urls WHERE discovered AND NOT fetched AND url IN (SELECT canonical FROM page))
        SELECT DISTINCT 'new' AS change, url, code AS detail, NULL::TEXT AS source
        FROM later ANTI JOIN earlier USING (code, subject)
        UNION ALL
        FROM (
            SELECT CASE {" ".join(_when(*step) for step in _STEPS)} END AS change, gone.url, gone.code, gone.source
            FROM run, gone LEFT JOIN page ON page.url = gone.url LEFT JOIN page source ON source.url = gone.source
            LEFT JOIN resources resource ON resource.url = gone.url
        ) WHERE change IS NOT NULL
    """
