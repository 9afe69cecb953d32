"""From an audit to its tables. Rows go to DuckDB in chunks, so a million pages need no more memory than a few."""

from pathlib import Path

from crawler.audit.result import Audit
from crawler.results.archive import RunInfo
from crawler.results.database import Database
from crawler.results.tables import add_views
from crawler.results.writing.links import linking_pages, write_links
from crawler.results.writing.listings import write_listings
from crawler.results.writing.resources import write_resources
from crawler.results.writing.reuse import LINK_TABLES, checksum, reuse_link_tables
from crawler.results.writing.suggestions import write_suggestions
from crawler.results.writing.traffic import write_traffic
from crawler.results.writing.urls import write_urls
from crawler.store.memory import release_memory
from crawler.store.state import Store


def write_site_tables(db: Database, store: Store, audit: Audit, run: int, folder: Path, *, rebuilt: bool) -> RunInfo:
    """Write the tables that the checks read, and define their views.

    Only this thread can read the store. So the other tables go first, and are saved while it loads the URLs.
    """
    if reused := rebuilt and reuse_link_tables(store.folder, audit.crawl, folder):
        add_views(db, folder, *LINK_TABLES)
    else:
        sources = linking_pages(store, audit)
        write_links(db, store, sources, folder)
        write_resources(db, store, audit, sources, folder)
    write_traffic(db, store, folder)
    write_suggestions(db, store, audit, folder)
    sitemaps = write_listings(db, store, folder)
    release_memory(store)
    write_urls(db, store, audit, folder)
    db.wait()
    return RunInfo(
        run=run,
        ended=audit.crawl.ended,
        rules=audit.rules,
        drop_params=tuple(audit.crawl.recipe.drop_params),
        sitemaps=sitemaps,
        links_checksum=reused or checksum(folder, audit.crawl),
        cut=audit.unfetched > 0 or audit.options.only_listed,
    )
