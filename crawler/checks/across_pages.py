"""The findings that no condition on one row can state: they compare pages, or come from parsing or from the audit."""

from collections.abc import Iterator
from itertools import chain, groupby, islice

import numpy as np

from crawler import limits
from crawler.audit.result import Audit
from crawler.checks.conditions import CHECKED
from crawler.model.findings import Finding, FindingCode
from crawler.model.verdicts import REASONS, Reason, code_of
from crawler.store.state import Store
from crawler.tables.database import Database, Row

_BAD_TARGETS = (Reason.REDIRECT, Reason.GONE, Reason.UNAVAILABLE, Reason.SOFT_404, Reason.NOINDEX, Reason.BLOCKED)
_MOST_VERSIONS = 500  # of one page in other languages. Only so many of a group are searched for one that is none


def findings_across_pages(db: Database, store: Store, audit: Audit) -> Iterator[Finding]:
    return chain(_site_findings(db, audit), _notes(db, store), _canonicals(db, audit), _repeats(db, store))


def _notes(db: Database, store: Store) -> Iterator[Finding]:
    for batch in db.batches(f"SELECT id FROM {CHECKED} WHERE has_notes"):
        for _, url, stored in store.pages.stored(url_id for (url_id,) in batch):
            for note in stored.facts.notes if stored else ():
                yield Finding.of(note.code, url, note.message)


def _canonicals(db: Database, audit: Audit) -> Iterator[Finding]:
    """A page that is indexable although it names another canonical is one whose canonical redirects back to it."""
    if not (audit.columns.canonical.any() or (audit.columns.reason == code_of(Reason.CANONICALISED)).any()):
        return
    rows = db.rows(f"""
        WITH page AS (
            SELECT id, url, canonical FROM {CHECKED} WHERE canonical <> url AND (reason = 'canonicalised' OR listable)
        )
        SELECT page.*, target.canonical, target.why FROM page LEFT JOIN (
            SELECT url, canonical, why FROM urls WHERE why IS NOT NULL AND url IN (SELECT canonical FROM page)
        ) target ON target.url = page.canonical
    """)
    for url_id, url, canonical, onward, why in rows:
        if fault := _canonical_fault(audit, url_id, url, canonical, onward, why):
            code, remark = fault
            yield Finding.of(code, url, f"its canonical is {canonical}{remark}")


def _canonical_fault(
    audit: Audit, url_id: int, url: str, canonical: str, onward: str | None, why: str | None
) -> tuple[FindingCode, str] | None:
    """`onward` is the canonical that the target names, and `why` says why the target is left out."""
    site = audit.scope.site
    if url.startswith("https:") and canonical.startswith("http:"):
        return FindingCode.CANONICAL_INSECURE, ""
    if not site.contains(canonical):
        is_spelling = site.to_internal(canonical)
        return (FindingCode.CANONICAL_BAD_TARGET, ", another spelling of the site") if is_spelling else None
    step = target = audit.columns.canonical[url_id]
    for _ in range(limits.HOPS):
        step = audit.columns.canonical[step]
        if step == url_id:
            return FindingCode.CANONICAL_LOOP, ", which leads back to it"
        if not step:
            break
    reason = REASONS[audit.columns.reason[target]]
    if reason is Reason.CANONICALISED:
        return FindingCode.CANONICAL_CHAIN, f", which names {onward}"
    if reason in _BAD_TARGETS:
        return FindingCode.CANONICAL_BAD_TARGET, f", and {why}"
    return None


def _repeats(db: Database, store: Store) -> Iterator[Finding]:
    """Pages with the content of another, and then those that only share its title or description."""
    has_versions = np.zeros(store.urls.size, np.bool_)
    has_versions[np.fromiter(store.pages.with_extras(), np.uint32)] = True
    reported = np.zeros(store.urls.size, np.bool_)

    def others(key: str, condition: str, text: str = "title") -> Iterator[tuple[Row, str]]:
        """Each page whose key another has, with the first such page that is not a language version of it."""
        pages = f"urls WHERE listable AND html AND {condition}"
        repeated = f"SELECT {key} FROM {pages} GROUP BY ALL HAVING count(*) > 1"
        rows = db.rows(f"SELECT {key}, id, url, {text} FROM {pages} AND {key} IN ({repeated}) ORDER BY 1, url")
        for _, group in groupby(rows, lambda row: row[0]):
            first = list(islice(group, _MOST_VERSIONS))
            for _, url_id, url, shared in chain(first, group):
                versions = declared_versions(store, url_id) if has_versions[url_id] else set()
                if other := next((row[2] for row in first if row[1] != url_id and row[2] not in versions), None):
                    yield (url_id, url, shared), other

    for (url_id, url, _), other in others("duplicate_key", "duplicate_key <> 0"):
        reported[url_id] = True
        yield Finding.of(FindingCode.DUPLICATE_CONTENT, url, f"it has the same content as {other}")
    for (url_id, url, title), other in others("hash(title)", "title <> ''"):
        if not reported[url_id]:
            yield Finding.of(FindingCode.TITLE_REPEATED, url, f"{title!r} is also the title of {other}")
    for (url_id, url, _), other in others("hash(description)", "description <> ''", "NULL"):
        if not reported[url_id]:
            yield Finding.of(FindingCode.DESCRIPTION_REPEATED, url, f"it has the same description as {other}")


def declared_versions(store: Store, url_id: int) -> set[str]:
    """The URLs that a page, or its entry in a sitemap, names with hreflang."""
    declared = (store.pages.extras(url_id), store.listed.carried(url_id))
    return {url for extensions in declared if extensions for _, url in extensions.alternates}


def _site_findings(db: Database, audit: Audit) -> Iterator[Finding]:
    if audit.crawl.listing:
        yield from audit.crawl.listing.findings
    for group in audit.left_out:
        if group.reason is Reason.TRAP:
            message = f"{group.count:,} URLs like {group.pattern} have nothing of their own, and lead on and on"
            if group.unfetched:
                message += f"; {group.unfetched:,} of them were not fetched"
            yield Finding.of(FindingCode.TRAP, group.example, message)
    if audit.churn:
        message = f"{audit.churn:,} pages changed in one run, which is most of them"
        yield Finding.of(FindingCode.LASTMOD_CHURN, audit.scope.site.roots[0], message)
    if url := db.value("SELECT url FROM urls WHERE hash_routes ORDER BY depth, url LIMIT 1"):
        yield Finding.of(FindingCode.HASH_ROUTES, url, "it links to views by hash routes, such as #/about")
