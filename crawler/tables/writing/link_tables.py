"""The table `links`, with one row for each pair of URLs, and `suggestions`, with the links that are worth adding.

`links` holds ids, and a view shows them as URLs. Pages are written nearest to the start URL first, so the first few
links to a URL are the ones worth naming.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawler import limits
from crawler.audit.result import Audit
from crawler.columns import Codes, Flags, Numbers, flags_at, is_among
from crawler.model.pages import Position
from crawler.store.state import Store
from crawler.store.urls import EACH, ID_BYTES, id_list
from crawler.tables.database import Database, Values
from crawler.tables.schema import TABLES
from crawler.tables.writing.rows import Rows, save_table

_PAGES_AT_ONCE = 10_000  # in one query, whose parameter lists their ids
_CHUNK_LINKS = 100_000  # their anchors are Python strings, some 10 MB of them
# Positions are loaded as numbers, of which the one past the last gives null.
NO_POSITION = bytes([len(Position)])
WITH_NAMED_POSITION = f"* REPLACE ({[each.name.lower() for each in Position]}[position + 1] AS position)"
StoredLinks = tuple[Any, ...]  # a page, two arrays of its targets, and what else was asked for


def linking_pages(store: Store, audit: Audit) -> Numbers:
    """The pages whose links count, by their clicks from the start URL and then in the order of their URLs."""
    columns = audit.columns
    in_order = np.fromiter(store.urls.ids_in_order(), np.uint32)
    sources = in_order[(columns.has_links & ~columns.redirects)[in_order]]
    clicks = columns.depth[sources].astype(np.uint32)  # which turns -1, for a page that no link reaches, into the most
    return sources[np.argsort(clicks, kind="stable")]


def write_links(db: Database, store: Store, audit: Audit, sources: Numbers, folder: Path) -> None:
    named = np.zeros(store.urls.size, np.uint8)
    rows = Rows(db, folder, "linked", {name: kind for name, kind in loaded_columns("links").items() if name != "kind"})
    positions = _Positions(audit)
    for pages in stored_chunks(store, "link", "follow, nofollow, anchors, positions", sources):
        rows.add_columns(_columns(pages, named, positions))
    db.later(save_table, folder, "links", f"SELECT {WITH_NAMED_POSITION}, 'page' AS kind FROM linked", rows)


def loaded_columns(table: str) -> dict[str, str]:
    return {**TABLES[table].columns, "position": "UTINYINT"}


class _Positions:
    """Where the markup calls a link content, the frame that was learned for its page's type may know better."""

    def __init__(self, audit: Audit) -> None:
        self._types = audit.columns.page_type
        learned = sorted(
            (kind << 32 | target, position)
            for kind, links in enumerate(audit.model.frame_links)
            for target, position in links.items()
        )
        self._keys = np.array([key for key, _ in learned], np.uint64)
        self._positions = np.array([position for _, position in learned], np.uint8)
        self._in_a_frame = flags_at((key & 0xFFFF_FFFF for key, _ in learned), len(self._types))

    def of(self, sources: Numbers, targets: Numbers, stored: list[bytes], counts: list[int]) -> Codes:
        """A page that an earlier release read has no positions."""
        padded = (each[:count].ljust(count, NO_POSITION) for each, count in zip(stored, counts))
        positions = np.frombuffer(b"".join(padded), np.uint8).copy()
        doubted = np.flatnonzero((positions == Position.CONTENT) & self._in_a_frame[targets])
        keys = self._types[sources[doubted]].astype(np.uint64) << np.uint64(32) | targets[doubted]
        is_frame = is_among(keys, self._keys)
        positions[doubted[is_frame]] = self._positions[self._keys.searchsorted(keys[is_frame])]
        return positions


def stored_chunks(store: Store, table: str, columns: str, sources: Numbers) -> Iterator[list[StoredLinks]]:
    """The stored rows of these pages, still packed, in chunks with about the same number of links."""
    query = f"SELECT {table}.id, {columns} FROM {EACH} {table} ON {table}.id = each.value"
    chunk: list[StoredLinks] = []
    links = 0
    for start in range(0, len(sources), _PAGES_AT_ONCE):
        for page in store.db.execute(query, (id_list(sources[start : start + _PAGES_AT_ONCE].tolist()),)):
            if count := (len(page[1]) + len(page[2])) // ID_BYTES:
                chunk.append(page)
                links += count
            if links >= _CHUNK_LINKS:
                yield chunk
                chunk = []
                links = 0
    if chunk:
        yield chunk


def _columns(pages: list[StoredLinks], named: NDArray[np.uint8], positions: _Positions) -> dict[str, Values]:
    packed = [targets for page in pages for targets in page[1:3]]
    targets = np.frombuffer(b"".join(packed), np.uint32)
    counts = np.fromiter(map(len, packed), np.int64) // ID_BYTES  # followed, nofollow, followed, ...
    page_counts = counts[::2] + counts[1::2]
    sources = np.repeat(np.array([page[0] for page in pages], np.uint32), page_counts)
    return {
        "source_id": sources,
        "target_id": targets,
        "anchor": link_texts([page[3] for page in pages], page_counts.tolist()),
        "nofollow": np.repeat(np.tile([False, True], len(pages)), counts),
        "nearest": first_few(targets, named),
        "position": positions.of(sources, targets, [page[4] for page in pages], page_counts.tolist()),
    }


def link_texts(joined: list[str], counts: list[int]) -> list[str]:
    """One text for each link, with its white space collapsed as a browser does."""
    texts = []
    for anchors, count in zip(joined, counts):
        if anchors.count("\0") + 1 != count:  # one page must never shift the texts of those after it
            anchors = "\0".join((anchors.split("\0") + [""] * count)[:count])
        texts.append(anchors)
    return list(map(str.strip, " ".join("\0".join(texts).split()).split("\0")))


def first_few(targets: Numbers, named: NDArray[np.uint8]) -> Flags:
    """Mark the links that are among the first few to their target. `named` counts those of earlier chunks too."""
    candidates = np.flatnonzero(named[targets] < limits.NAMED_SOURCES)
    candidates = candidates[np.argsort(targets[candidates], kind="stable")]
    grouped = targets[candidates]
    earlier = np.arange(len(grouped)) - np.searchsorted(grouped, grouped) + named[grouped]
    chosen = candidates[earlier < limits.NAMED_SOURCES]
    np.add.at(named, targets[chosen], np.uint8(1))
    marks = np.zeros(len(targets), np.bool_)
    marks[chosen] = True
    return marks


def write_suggestions(db: Database, store: Store, audit: Audit, folder: Path) -> None:
    rows = Rows(db, folder, "suggested", TABLES["suggestions"].columns)
    by_id = [
        (url_id, source, rank)
        for url_id, sources in audit.suggestions.items()
        for rank, source in enumerate(sources, 1)
    ]
    if by_id:
        urls, sources, ranks = zip(*by_id)
        rows.add(zip(store.urls.texts(urls), store.urls.texts(sources), ranks))
    db.later(save_table, folder, "suggestions", "FROM suggested ORDER BY url, rank", rows)
