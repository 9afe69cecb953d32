"""What a run was able to check. The absence of any other finding proves nothing, so it does not count as fixed."""

from collections.abc import Iterator
from pathlib import Path

from crawler.audit.result import Audit, code_of
from crawler.audit.site_move import judged_codes
from crawler.checks.pages import declared_versions
from crawler.findings import FindingCode
from crawler.model.verdicts import Reason
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.tables.fixed import EXCLUDED_VERSION, JUDGED, WHOLE_SITEMAP
from crawler.tables.writing.rows import Rows, save_table

# Prefixes of codes, by what their check needs.
_SITEMAP_ENTRIES = (
    "listed-", "unlisted", "orphan", "possible-orphan", "loc-", "lastmod-", "priority-", "changefreq-", "image-",
    "news-outdated",
)  # fmt: skip
_OTHER_PAGES = (
    "only-",
    "deep-page",
    "duplicate-",
    "title-repeated",
    "description-repeated",
    "near-duplicate",
    "trap",
    "hreflang-",
    "canonical-",
    "redirect-",
)


def write_judged(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    """What the table `urls` cannot tell: which sitemap files, old URLs and hreflang targets were checked."""
    rows = Rows(db, folder, "judging", {"url": "TEXT", "codes": "TEXT"})
    rows.add((url, " ".join(codes)) for url, codes in judged_codes(store, audit))
    rows.add((file, WHOLE_SITEMAP) for file in (audit.crawl.listing or SitemapImport()).whole)
    rows.add((url, EXCLUDED_VERSION) for url in _with_excluded_versions(store, audit))
    save_table(db, folder, JUDGED, "FROM judging", rows)


def _with_excluded_versions(store: Store, audit: Audit) -> Iterator[str]:
    excluded = audit.columns.reason == code_of(Reason.EXCLUDED)
    for url_id in store.pages.with_extras() if excluded.any() else ():
        if any(excluded[store.urls.find(url)] for url in declared_versions(store, url_id)):
            yield store.urls.text(url_id)


def uncheckable(store: Store, audit: Audit, *, rebuilt: bool) -> tuple[str, ...]:
    """The codes that it lacked the means to check anywhere."""
    options = audit.options
    listing = audit.crawl.listing or SitemapImport()
    logs = store.traffic.logs.get()
    lacking = (
        (listing.unfetched or listing.damaged or not listing.roots, _SITEMAP_ENTRIES),
        (audit.unfetched > 0 or options.only_listed, _OTHER_PAGES),
        (not audit.crawl.recipe.render, ("render-mismatch",)),
        (not options.hreflang, ("hreflang-",)),
        (not options.videos, ("video-",)),
        (not options.news, ("news-invalid",)),
        (not audit.crawl.recipe.fragments, ("broken-fragment",)),
        (not audit.crawl.recipe.sketches, ("near-duplicate",)),
        (not (logs and logs.hits), ("never-crawled",)),
        (rebuilt, ("lastmod-untrue", "lastmod-churn")),  # these compare two crawls
    )
    prefixes = tuple(prefix for lacks, kinds in lacking if lacks for prefix in kinds)
    return tuple(code.value for code in FindingCode if code.startswith(prefixes))
