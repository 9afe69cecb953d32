"""The table `listings`: every entry of every existing sitemap that names a URL of the site."""

from itertools import repeat
from pathlib import Path

import numpy as np

from crawler.results.database import Database
from crawler.results.tables import add_views
from crawler.store.state import Store
from crawler.web import dates

_CHUNK_ROWS = 20_000


def write_listings(db: Database, store: Store, folder: Path) -> tuple[str, ...]:
    """Returns the sitemap files, including those that list nothing."""
    db.run("CREATE TABLE loaded (url TEXT, sitemap TEXT, lastmod TEXT, generated BOOLEAN, url_id UINTEGER)")
    sources = []
    entries: list[tuple[object, ...]] = []
    for file in store.listed.files():
        sources.append(file.source)
        for start in range(0, len(file.ids), _CHUNK_ROWS):
            ids = file.ids[start : start + _CHUNK_ROWS]
            lastmods = (dates.w3c(date) if date else None for date in file.dates[start : start + _CHUNK_ROWS])
            entries += zip(store.urls.texts(ids), repeat(file.source), lastmods, repeat(file.ours), ids)
            if len(entries) >= _CHUNK_ROWS:
                _append(db, entries)
                entries = []
    _append(db, entries)
    db.save("FROM loaded", folder / "listings.parquet")
    db.run("DROP TABLE loaded")
    add_views(db, folder, "listings")
    return tuple(sources)


def _append(db: Database, entries: list[tuple[object, ...]]) -> None:
    if entries:
        urls, sitemaps, lastmods, generated, ids = zip(*entries)
        columns = {"url": urls, "sitemap": sitemaps, "lastmod": lastmods}
        db.append("loaded", {**columns, "generated": np.array(generated), "url_id": np.array(ids)})
