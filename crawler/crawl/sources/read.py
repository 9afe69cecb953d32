"""Reads every source of URLs into the store, before the links are followed."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from crawler.config import Options
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.sources.lists import Lists
from crawler.crawl.sources.old_urls import Migration
from crawler.crawl.sources.sitemaps import ExistingSitemaps
from crawler.crawl.sources.traffic_import import TrafficImport
from crawler.model.runs import Progress
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.scope import Scope


async def read_sources(
    store: Store,
    dispatcher: Dispatcher,
    scope: Scope,
    options: Options,
    progress: Callable[[Progress], None],
    lists: Lists,
    linked: Sequence[str],
) -> SitemapImport:
    """`linked` are the sitemaps that the start page names. After `store.listed.clear()` this can be done again."""
    existing = ExistingSitemaps(store, dispatcher, scope, options, progress)
    migration = Migration(dispatcher, scope.site, options, lists, existing.load)
    given = await migration.take_given_sitemaps()
    await migration.take_served_sitemaps()
    if given:
        listing = await existing.read_given(given, migration.take_stray)
    elif options.only_listed and options.seed:  # the list is what is to be checked
        listing = SitemapImport()
    else:
        listing = await existing.read_discovered(linked, migration.take_stray)
    traffic = TrafficImport(store, scope.site, options, store.urls.intern, lists.old_origins.values())
    if lists.exports:
        traffic.add_exports(lists.exports)
    for lines in traffic.add_logs(options.access_log) if options.access_log else ():
        progress(Progress("reading logs", lines))
        await asyncio.sleep(0)  # for Ctrl-C, and for the workers' heartbeats
    migration.take(traffic.old_urls)
    await migration.follow(store)
    return replace(listing, findings=(*listing.findings, *migration.findings), whole=(*listing.whole, *migration.whole))
