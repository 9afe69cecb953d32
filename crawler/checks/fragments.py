"""`--check-fragments`: links whose fragment names nothing on the page at which they arrive."""

from itertools import groupby
from pathlib import Path

from crawler import limits
from crawler.audit.result import Audit
from crawler.model.findings import FindingCode
from crawler.model.pages import ContentKind
from crawler.model.verdicts import REASONS, Reason
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.tables.writing.rows import save_table
from crawler.web.fragments import resolves

_BROKEN = """
    SELECT urls.url AS source, page || '#' || fragment AS target
    FROM linked SEMI JOIN missing USING (page, fragment) JOIN urls ON id = source_id
    GROUP BY ALL ORDER BY target, source
"""
_FINDINGS = f"""
    INSERT INTO found BY NAME
    SELECT '{FindingCode.BROKEN_FRAGMENT}' AS code, target AS url, count(*) AS source_count,
        'no element of the page has that id or name' AS message,
        to_json(list_transform(min(source, {limits.NAMED_SOURCES}), lambda u: {{'url': u, 'anchor': ''}})) AS sources
    FROM broken_fragments GROUP BY target
"""


def check_fragments(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    """Write the table `broken_fragments`, and add a finding for each of its targets."""
    if not audit.crawl.recipe.fragments:
        save_table(db, folder, "broken_fragments", "SELECT '' AS source, '' AS target WHERE false")
        return
    _load_links(db, store, audit)
    db.run("CREATE TABLE missing (page TEXT, fragment TEXT)")
    wanted = groupby(db.rows("SELECT DISTINCT page, fragment FROM linked ORDER BY page"), lambda row: row[0])
    missing = (
        (url, fragment)
        for url, rows in wanted
        if (anchors := _anchors(store, audit, url)) is not None
        for _, fragment in rows
        if not resolves(fragment, anchors)
    )
    db.append_rows("missing", ("page", "fragment"), missing)
    save_table(db, folder, "broken_fragments", _BROKEN)
    db.run("DROP TABLE linked; DROP TABLE missing")
    db.run(_FINDINGS)


def _load_links(db: Database, store: Store, audit: Audit) -> None:
    db.run("CREATE TABLE linked (source_id UINTEGER, page TEXT, fragment TEXT)")
    counts = audit.columns.fetched & ~audit.columns.failing & ~audit.columns.redirects
    pages = (page for page in store.resources.fragments() if counts[page[0]])
    links = ((page_id, *link) for page_id, fragments in pages for link in fragments.links)
    db.append_rows("linked", ("source_id", "page", "fragment"), links)


def _anchors(store: Store, audit: Audit, url: str) -> set[str] | None:
    """Those of the page at which a link arrives, since a fragment survives redirects. None if they are not known."""
    columns = audit.columns
    url_id = store.urls.find(url)
    for _ in range(limits.HOPS):
        if not columns.redirects[url_id]:
            break
        url_id = int(columns.redirect_target[url_id])
    if not columns.fetched[url_id] or REASONS[columns.reason[url_id]] is Reason.SOFT_404:
        return None
    page = store.pages.facts(url_id)
    if page.status != 200 or page.error or page.kind is not ContentKind.HTML or page.shell or page.redirect_to:
        return None
    fragments = store.resources.fragments_of(url_id)
    return set(fragments.anchors if fragments else ())
