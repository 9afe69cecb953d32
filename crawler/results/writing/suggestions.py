"""The table `suggestions`: for each orphan and weakly linked page, the pages from which to link to it."""

from itertools import islice
from pathlib import Path

from crawler.audit.result import Audit
from crawler.results.database import Database
from crawler.results.tables import add_views
from crawler.store.state import Store

_CHUNK_ROWS = 20_000


def write_suggestions(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    db.run("CREATE TABLE loaded (url TEXT, source TEXT, rank INTEGER)")
    rows = (
        (url_id, source, rank)
        for url_id, sources in audit.suggestions.items()
        for rank, source in enumerate(sources, 1)
    )
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        urls, sources, ranks = zip(*chunk)
        db.append("loaded", {"url": store.urls.texts(urls), "source": store.urls.texts(sources), "rank": ranks})
    db.save("FROM loaded ORDER BY url, rank", folder / "suggestions.parquet")
    db.run("DROP TABLE loaded")
    add_views(db, folder, "suggestions")
