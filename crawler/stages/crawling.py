"""A whole run: crawl, conclude, and tell the world."""

import gc
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from crawler import loop
from crawler.config import Options, is_url
from crawler.crawl.coordinator import Coordinator, pool_for, require_extras
from crawler.crawl.start import site_of
from crawler.errors import UsageError
from crawler.fetch.config import access_for, typed_url
from crawler.model.progress import Progress
from crawler.publish import indexnow, swap
from crawler.publish.hosting import homes
from crawler.publish.verify import verify
from crawler.store.crawl import Crawl
from crawler.store.state import Store, open_store
from crawler.web.scope import Scope

if TYPE_CHECKING:
    from crawler.report.summary import Summary


def _check(url: str, options: Options) -> None:
    """Refuse now what would otherwise be refused after the crawl."""
    require_extras(options)
    start = typed_url(url)
    homes(site_of(start, start, options).roots, options.sitemap_url)
    for source in options.sitemap:
        if not is_url(source) and not Path(source).is_file():
            raise UsageError(f"--sitemap {source}: there is no such file")
    for flag, folder in (("--out", options.out), ("--publish-dir", options.publish_dir)):
        if folder and Path(folder).exists() and not Path(folder).is_dir():
            raise UsageError(f"{flag} {folder}: it is not a folder")


def run(url: str, options: Options, progress: Callable[[Progress], None], stop: threading.Event | None) -> "Summary":
    _check(url, options)
    with open_store(options.out, create=True) as store:
        coordinator = Coordinator(url, options, store, progress)
        if swap.recover(store):
            progress(Progress("starting", message="Finished publishing the set of the interrupted run."))
        with pool_for(options) as pool:
            crawl = loop.run(coordinator.run(pool), stop)
        del coordinator, pool
        gc.collect()  # the frontier's arrays are held in cycles, and the audit needs the room
        from crawler.stages.publishing import audit_and_publish

        summary = audit_and_publish(store, crawl, options, progress)
        if summary.published and (options.indexnow_key or (options.publish_dir and not crawl.rules.site.staging)):
            loop.run(_tell(url, options, store, crawl, summary), stop)
    return summary


async def _tell(url: str, options: Options, store: Store, crawl: Crawl, summary: "Summary") -> None:
    from crawler.fetch.client import Client

    site = crawl.rules.site
    access = await access_for(url, options, [options.indexnow_endpoint, options.sitemap_url or ""])
    for origin in crawl.rules.robots:
        access = access.trusting(origin, typed_url(url))
    async with Client(access) as client:
        if options.publish_dir and not site.staging:
            places = homes(site.roots, options.sitemap_url)
            summary.warnings += await verify(client, Scope(crawl.rules), places, Path(summary.publish_dir))
        if options.indexnow_key:
            sent = await indexnow.send(store, client, site.roots, options.indexnow_key, options.indexnow_endpoint)
            summary.announced, summary.warnings = sent[0], summary.warnings + sent[1]
