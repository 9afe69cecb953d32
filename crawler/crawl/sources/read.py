"""Reads every source of URLs into the store, before the links are followed."""

from collections.abc import Callable

from msgspec.structs import replace

from crawler.config import Options
from crawler.crawl.sources.migration import Migration
from crawler.crawl.sources.sitemaps import ExistingSitemaps
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.model.progress import Progress
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.scope import Scope


async def read_sources(
    store: Store, dispatcher: Dispatcher, scope: Scope, options: Options, progress: Callable[[Progress], None]
) -> SitemapImport:
    existing = ExistingSitemaps(store, dispatcher, scope, options)
    migration = Migration(options, scope.site)
    listing = await existing.read(
        store.manifest.exists(), migration.claim, lambda total: progress(Progress("reading sitemaps", total))
    )
    faults = await migration.read_old_sitemaps(existing.load)
    await migration.follow(dispatcher, store)
    return replace(listing, findings=(*listing.findings, *faults))
