"""From an audit to its tables. Rows go to DuckDB in chunks, so a million pages need no more memory than a few."""

from pathlib import Path

from crawler.audit.result import Audit
from crawler.errors import JobError
from crawler.store.crawl import Crawl
from crawler.store.memory import release_memory
from crawler.store.reuse import files_key
from crawler.store.state import Store
from crawler.tables import archive, schema
from crawler.tables.archive import RunInfo
from crawler.tables.database import Database
from crawler.tables.reading import add_views
from crawler.tables.writing.link_tables import linking_pages, write_links, write_suggestions
from crawler.tables.writing.resource_tables import write_resources
from crawler.tables.writing.source_tables import write_listings, write_traffic
from crawler.tables.writing.template_tables import write_templates
from crawler.tables.writing.url_table import write_urls

# These hold most of a large site's rows, and no option of `build` changes them.
_LINK_TABLES = ("links", "outlinks", "resources")
_REUSED_AS = "link tables"


def write_site_tables(db: Database, store: Store, audit: Audit, run: int, folder: Path, *, rebuilt: bool) -> RunInfo:
    """Write the tables that the checks read, and define their views.

    Only this thread can read the store. So the other tables go first, and are saved while it loads the URLs.
    """
    if reused := rebuilt and _reuse_link_tables(store, audit.crawl, folder):
        add_views(db, folder, *_LINK_TABLES)
    else:
        sources = linking_pages(store, audit)
        write_links(db, store, audit, sources, folder)
        write_resources(db, store, audit, sources, folder)
    write_traffic(db, store, folder)
    write_suggestions(db, store, audit, folder)
    sitemaps = write_listings(db, store, folder)
    release_memory(store)
    write_urls(db, store, audit, folder)
    write_templates(db, audit, folder)
    db.wait()
    if not reused:
        store.reusable.note(_REUSED_AS, files_key(audit.crawl, _link_files(folder)))
    return RunInfo(
        run=run,
        ended=audit.crawl.ended,
        rules=audit.rules,
        drop_params=tuple(audit.crawl.recipe.drop_params),
        sitemaps=sitemaps,
        version=schema.VERSION,
        columns=schema.columns_without(audit.crawl.recipe.unread_facts),
        cut=audit.unfetched > 0 or audit.options.only_listed,
    )


def _link_files(folder: Path) -> list[Path]:
    return [folder / f"{table}.parquet" for table in _LINK_TABLES]


def _reuse_link_tables(store: Store, crawl: Crawl, folder: Path) -> bool:
    """Put those of the latest run into `folder`, if they are of this crawl, undamaged, and have today's columns."""
    latest = archive.latest(store.folder)
    try:
        if not latest or store.reusable.key_of(_REUSED_AS) != files_key(crawl, _link_files(latest.folder)):
            return False
        if any(latest.info().columns.get(table) != tuple(schema.TABLES[table].columns) for table in _LINK_TABLES):
            return False
    except (JobError, OSError):
        return False
    for path in _link_files(latest.folder):
        archive.share(path, folder)
    return True
