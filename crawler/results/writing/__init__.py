"""From an audit to its tables. Rows go to DuckDB in chunks, so a million pages need no more memory than a few."""

from pathlib import Path

from crawler.audit.result import Audit
from crawler.results.archive import RunInfo
from crawler.results.database import Database
from crawler.results.writing.links import write_links
from crawler.results.writing.listings import write_listings
from crawler.results.writing.urls import write_urls
from crawler.store.state import Store


def write_site_tables(db: Database, store: Store, audit: Audit, run: int, folder: Path) -> RunInfo:
    """Write the tables that the checks read, and define their views."""
    in_order = write_urls(db, store, audit, folder)
    write_links(db, store, audit, in_order, folder)
    return RunInfo(
        run=run,
        ended=audit.crawl.ended,
        rules=audit.rules,
        drop_params=tuple(audit.crawl.recipe.drop_params),
        sitemaps=write_listings(db, store, folder),
        cut=audit.unfetched > 0 or audit.options.only_listed,
    )
