"""Which kinds of finding a run lacked the means to check. Their absence proves nothing, so none counts as fixed."""

from crawler.audit.result import Audit
from crawler.findings import FindingCode
from crawler.store.sources import SitemapImport
from crawler.store.state import Store

# Prefixes of codes, by what their check needs.
_SITEMAP_FILES = ("sitemap-",)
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


def uncheckable(store: Store, audit: Audit, *, has_migration: bool, rebuilt: bool) -> tuple[str, ...]:
    options = audit.options
    listing = audit.crawl.listing or SitemapImport()
    logs = store.traffic.logs.get()
    lacking = (
        (listing.unfetched, _SITEMAP_FILES),
        (listing.unfetched or listing.damaged or not listing.roots, _SITEMAP_ENTRIES),
        (audit.unfetched > 0 or options.only_listed, _OTHER_PAGES),
        (not has_migration, ("moved-",)),
        (not options.hreflang, ("hreflang-",)),
        (not options.videos, ("video-",)),
        (not options.news, ("news-invalid",)),
        (not audit.crawl.recipe.fragments, ("broken-fragment",)),
        (not audit.crawl.recipe.sketches, ("near-duplicate",)),
        (not store.traffic.console.exists(), ("traffic-",)),
        (not (logs and logs.hits), ("never-crawled",)),
        (rebuilt, ("lastmod-untrue", "lastmod-churn")),  # these compare two crawls
    )
    prefixes = tuple(prefix for lacks, kinds in lacking if lacks for prefix in kinds)
    return tuple(code.value for code in FindingCode if code.startswith(prefixes))
