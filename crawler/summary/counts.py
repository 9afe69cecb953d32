"""The counts of the summary, taken from the tables."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from crawler.model.findings import FindingCode
from crawler.model.verdicts import Reason
from crawler.summary.record import Change, Comparison, FamilyCounts
from crawler.tables.database import Row
from crawler.tables.reading import Tables

_DEEPEST = 100  # deeper pages are counted with these, or a long chain of pages would give a key for each


def sitemap_status(*, complete: bool) -> str:
    """SQL for the one field of `Comparison` in which a URL of an existing sitemap counts.

    A page in grace is never `ok`, and --omit hides nothing.
    """
    return f"""
        CASE
            WHEN NOT listed THEN NULL
            WHEN orphaned THEN '{"orphans" if complete else "unproven"}'
            WHEN reason IN ('gone', 'unavailable', 'soft-404') OR in_grace AND failing THEN 'broken'
            WHEN reason IN ('redirect', 'noindex', 'canonicalised', 'blocked') THEN reason
            WHEN reason IS NOT NULL OR in_grace THEN 'other'
            ELSE 'ok'
        END
    """


def _traits(*, complete: bool) -> str:
    unhealthy = f"""
        reason IN ('redirect', 'gone', 'unavailable', 'soft-404', 'trap', 'duplicate')
        OR in_grace AND failing OR orphaned AND {complete}
    """
    status = sitemap_status(complete=complete)
    return f"{status}, included, reach = 'indirect', {unhealthy}, bot_hits > 0, index_status, sum(clicks), count(*)"


def _comparison(name: str, rows: Iterable[Row]) -> Comparison:
    """From rows of `_traits`."""
    totals = Counter[str]()
    traffic = Counter[str]()
    statuses = Counter[str]()
    for in_sitemap, included, indirect, unhealthy, bot_crawled, index_status, clicks, count in rows:
        if bot_crawled is not None:
            traffic["bot_crawled"] += count * (bot_crawled and included)
        if clicks is not None:
            traffic["clicks"] += clicks
        if index_status:
            statuses[index_status] += count
        counted_in = {
            "urls": True,
            "included": included,
            "unhealthy": unhealthy,
            "unlisted": included and not in_sitemap,
            "indirect": included and indirect,
            "listed": in_sitemap,
        }
        totals.update({column: count for column, counts in counted_in.items() if counts})
        if in_sitemap:
            totals[in_sitemap] += count
    return Comparison(name, **totals, **traffic, index_statuses=dict(sorted(statuses.items())))


def _by_name(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        grouped.setdefault(row[0], []).append(row[1:])
    return grouped


def finding_counts(tables: Tables) -> dict[FindingCode, int]:
    """Most urgent first."""
    counts = {
        FindingCode(code): count for code, count in tables.db.all("SELECT code, count(*) FROM findings GROUP BY 1")
    }
    return dict(sorted(counts.items(), key=lambda item: item[0].urgency))


def change_counts(tables: Tables) -> Change:
    counts = tables.db.mapping("SELECT change, count(*) FROM changes GROUP BY 1")
    return Change(tables.info.first, *(counts.get(name, 0) for name in ("added", "changed", "removed", "new", "fixed")))


def page_counts(tables: Tables, *, complete: bool) -> dict[str, Any]:
    """Fields of `Summary`."""
    db = tables.db
    traits = _traits(complete=complete)
    sections = _by_name(db.all(f"SELECT assigned_section, {traits} FROM urls WHERE discovered GROUP BY ALL"))
    entries = "(SELECT DISTINCT sitemap, url_id FROM listings) JOIN urls ON id = url_id"
    files = _by_name(db.all(f"SELECT sitemap, {traits} FROM {entries} GROUP BY ALL"))
    whole = _comparison(tables.info.rules.site.roots[0], (row for rows in sections.values() for row in rows))
    reasons = Counter[Reason]()
    statuses = Counter[str]()
    depths = Counter[int]()
    in_grace = 0
    for reason, status, depth, graced, count in db.all(f"""
        SELECT reason, coalesce(error, status::TEXT, 'not fetched'), if(depth > {_DEEPEST}, {_DEEPEST}, depth),
            in_grace AND included, count(*)
        FROM urls WHERE discovered GROUP BY ALL
    """):
        statuses[status] += count
        in_grace += count * graced
        if reason:
            reasons[Reason(reason)] += count
        if depth is not None:
            depths[depth] += count
    by_section = (_comparison(name, rows) for name, rows in sections.items())
    return {
        "urls": whole.urls,
        "in_grace": in_grace,
        "excluded": dict(sorted(reasons.items(), key=lambda item: (-item[1], item[0]))),
        "statuses": dict(sorted(statuses.items())),
        "depths": dict(sorted(depths.items())),
        "comparison": whole,
        "sitemaps": [_comparison(name, files.get(name, ())) for name in tables.info.sitemaps],
        "sections": sorted(by_section, key=lambda section: (-section.urls, section.name)),
    }


def family_counts(tables: Tables) -> FamilyCounts | None:
    sql = "SELECT count_if(verdict = 'content'), count_if(verdict = 'view'), sum(unfetched) FROM url_families"
    (row,) = tables.db.all(sql)
    return FamilyCounts(*row) if any(row) else None
