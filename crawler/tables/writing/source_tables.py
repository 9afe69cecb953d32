"""The tables of what the sources of URLs say.

`listings` has every entry of every existing sitemap that names a URL of the site. `traffic` has the numbers of Search
Console and the logs for each URL, be it a page of this crawl or not.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawler.columns import Numbers
from crawler.model import Record
from crawler.model.traffic import BotHits, ConsoleRow
from crawler.store.state import Store
from crawler.tables.database import Database, Row
from crawler.tables.schema import TABLES
from crawler.tables.writing.rows import Rows, save_table
from crawler.web import dates

UNKNOWN = -1  # no file says, which is not zero
_JOINED = """
    SELECT url, clicks, impressions, index_status, googlebot + bingbot AS bot_hits, googlebot, bingbot,
        redirects AS bot_redirects, errors AS bot_errors,
        strftime(epoch_ms(last_visit * 1000), '%Y-%m-%dT%H:%M:%S+00:00') AS last_bot_visit
    FROM console FULL JOIN hits USING (url) ORDER BY url
"""


class TrafficColumns(Record, frozen=True, kw_only=True):
    """The same by URL id, for the table of pages."""

    clicks: NDArray[np.int64]
    impressions: NDArray[np.int64]
    index_status: NDArray[np.object_]
    bot_hits: NDArray[np.int64]
    last_bot_visit: Numbers


def write_traffic(db: Database, store: Store, folder: Path) -> None:
    console = Rows(db, folder, "console", _types(ConsoleRow._fields))
    console.add(store.traffic.console_rows())
    hits = Rows(db, folder, "hits", _types(BotHits._fields))
    hits.add(store.traffic.bot_hits())
    db.later(save_table, folder, "traffic", _JOINED, console, hits)


def _types(columns: Iterable[str]) -> dict[str, str]:
    return {name: "TEXT" if name in ("url", "index_status") else "BIGINT" for name in columns}


def traffic_columns(store: Store) -> TrafficColumns:
    logs = store.traffic.logs.get()
    has_console = store.traffic.console.exists()
    has_hits = bool(logs and logs.hits)  # logs without any bot say nothing about what bots have missed

    def column(value: object, kind: type, is_given: bool) -> NDArray[Any]:
        """A column that nothing will fill takes no memory."""
        everywhere: NDArray[Any] = np.broadcast_to(np.array(value, kind), store.urls.size)
        return everywhere.copy() if is_given else everywhere

    columns = TrafficColumns(
        clicks=column(UNKNOWN, np.int64, has_console),
        impressions=column(UNKNOWN, np.int64, has_console),
        index_status=column(None, object, has_console),
        bot_hits=column(0 if has_hits else UNKNOWN, np.int64, has_hits),
        last_bot_visit=column(0, np.uint32, has_hits),
    )
    for row in store.traffic.console_rows() if has_console else ():
        if url_id := row.url_id or store.urls.find(row.url):
            columns.clicks[url_id] = UNKNOWN if row.clicks is None else row.clicks
            columns.impressions[url_id] = UNKNOWN if row.impressions is None else row.impressions
            columns.index_status[url_id] = row.index_status and sys.intern(row.index_status)
    for hits in store.traffic.bot_hits() if has_hits else ():
        if url_id := hits.url_id or store.urls.find(hits.url):
            columns.bot_hits[url_id] = hits.googlebot + hits.bingbot
            columns.last_bot_visit[url_id] = hits.last_visit
    return columns


def write_listings(db: Database, store: Store, folder: Path) -> tuple[str, ...]:
    """Returns the sitemap files, including those that list nothing."""
    sources = []

    def entries() -> Iterator[Row]:
        for file in store.listed.files():
            sources.append(file.source)
            for (url_id, url), date in zip(store.urls.each(file.ids), file.dates):
                yield url, file.source, dates.w3c(date) if date else None, file.ours, url_id

    rows = Rows(db, folder, "entries", TABLES["listings"].columns)
    rows.add(entries())
    db.later(save_table, folder, "listings", "FROM entries", rows)
    return tuple(sources)
