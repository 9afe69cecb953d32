"""From an audit to its tables. Rows go to DuckDB in chunks, so a million pages need no more memory than a few."""

from pathlib import Path

from crawler.audit.result import Audit
from crawler.store.memory import release_memory
from crawler.store.state import Store
from crawler.tables import schema
from crawler.tables.archive import RunInfo
from crawler.tables.database import Database
from crawler.tables.reading import add_views
from crawler.tables.writing.link_tables import linking_pages, write_links, write_suggestions
from crawler.tables.writing.resource_tables import write_resources
from crawler.tables.writing.reuse import LINK_TABLES, checksum, reuse_link_tables
from crawler.tables.writing.source_tables import write_listings, write_traffic
from crawler.tables.writing.url_table import write_urls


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
        version=schema.VERSION,
        columns=schema.columns_without(audit.crawl.recipe.unread_facts),
        links_checksum=reused or checksum(folder, audit.crawl),
        cut=audit.unfetched > 0 or audit.options.only_listed,
    )
