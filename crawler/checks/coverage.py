"""What a run was able to check. The absence of any other finding proves nothing, so it does not count as fixed."""

from collections.abc import Iterator
from pathlib import Path

from crawler.audit.result import Audit
from crawler.audit.site_move import judged_codes
from crawler.checks.across_pages import declared_versions
from crawler.model.finding_traits import Need
from crawler.model.findings import FindingCode
from crawler.model.verdicts import Reason, code_of
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.tables.fixed import EXCLUDED_VERSION, WHOLE_SITEMAP
from crawler.tables.schema import TABLES
from crawler.tables.writing.rows import Rows, save_table


def write_judged(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    """What the table `urls` cannot tell: which sitemap files, old URLs and hreflang targets were checked."""
    rows = Rows(db, folder, "judging", TABLES["judged"].columns)
    rows.add((url, " ".join(codes)) for url, codes in judged_codes(store, audit))
    rows.add((file, WHOLE_SITEMAP) for file in (audit.crawl.listing or SitemapImport()).whole)
    rows.add((url, EXCLUDED_VERSION) for url in _with_excluded_versions(store, audit))
    save_table(db, folder, "judged", "FROM judging", rows)


def _with_excluded_versions(store: Store, audit: Audit) -> Iterator[str]:
    excluded = audit.columns.reason == code_of(Reason.EXCLUDED)
    for url_id in store.pages.with_extras() if excluded.any() else ():
        if any(excluded[store.urls.find(url)] for url in declared_versions(store, url_id)):
            yield store.urls.text(url_id)


def uncheckable(store: Store, audit: Audit, *, rebuilt: bool) -> list[FindingCode]:
    """The codes that need something which this run lacked."""
    options = audit.options
    recipe = audit.crawl.recipe
    listing = audit.crawl.listing or SitemapImport()
    logs = store.traffic.logs.get()
    has = {
        Need.SITEMAPS: listing.roots and not (listing.unfetched or listing.damaged),
        Need.WHOLE_SITE: not (audit.unfetched or options.only_listed),
        Need.RENDERING: recipe.render,
        Need.HREFLANG: options.hreflang,
        Need.VIDEOS: options.videos,
        Need.NEWS: options.news,
        Need.FRAGMENTS: recipe.fragments,
        Need.NEAR_DUPLICATES: recipe.sketches,
        Need.LOGS: logs and logs.hits,
        Need.NEW_CRAWL: not rebuilt,
    }
    return [code for code in FindingCode if not all(has[need] for need in code.needs)]
