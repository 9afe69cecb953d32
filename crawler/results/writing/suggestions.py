"""The table `suggestions`: for each orphan and weakly linked page, the pages from which to link to it."""

from pathlib import Path

from crawler.audit.result import Audit
from crawler.results.database import Database
from crawler.results.writing.rows import Rows, save_table
from crawler.store.state import Store

_COLUMNS = {"url": "TEXT", "source": "TEXT", "rank": "INTEGER"}


def write_suggestions(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    rows = Rows(db, folder, "suggested", _COLUMNS)
    by_id = [
        (url_id, source, rank)
        for url_id, sources in audit.suggestions.items()
        for rank, source in enumerate(sources, 1)
    ]
    if by_id:
        urls, sources, ranks = zip(*by_id)
        rows.add(zip(store.urls.texts(urls), store.urls.texts(sources), ranks))
    db.later(save_table, folder, "suggestions", "FROM suggested ORDER BY url, rank", rows)
