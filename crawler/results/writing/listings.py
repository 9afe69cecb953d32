"""The table `listings`: every entry of every existing sitemap that names a URL of the site."""

from collections.abc import Iterator
from pathlib import Path

from crawler.results.database import Database, Row
from crawler.results.writing.rows import Rows, save_table
from crawler.store.state import Store
from crawler.web import dates

_COLUMNS = {"url": "TEXT", "sitemap": "TEXT", "lastmod": "TEXT", "generated": "BOOLEAN", "url_id": "UINTEGER"}


def write_listings(db: Database, store: Store, folder: Path) -> tuple[str, ...]:
    """Returns the sitemap files, including those that list nothing."""
    sources = []

    def entries() -> Iterator[Row]:
        for file in store.listed.files():
            sources.append(file.source)
            for (url_id, url), date in zip(store.urls.each(file.ids), file.dates):
                yield url, file.source, dates.w3c(date) if date else None, file.ours, url_id

    rows = Rows(db, folder, "entries", _COLUMNS)
    rows.add(entries())
    db.later(save_table, folder, "listings", "FROM entries", rows)
    return tuple(sources)
