"""The tables `outlinks` and `resources`: what pages load, and what they link to on other sites."""

from collections.abc import Iterator
from itertools import islice, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from crawler.audit.result import Audit
from crawler.columns import Flags, Numbers
from crawler.model.pages import LinkKind, OutLinks
from crawler.store.resources import Health, LinkCheck, SheetLinks, loaded_sheets
from crawler.store.state import Store
from crawler.tables.database import CHUNK_ROWS, Database, Values
from crawler.tables.writing.link_tables import (
    NO_POSITION,
    WITH_NAMED_POSITION,
    StoredLinks,
    first_few,
    link_texts,
    loaded_columns,
    stored_chunks,
)
from crawler.tables.writing.rows import Rows, save_table
from crawler.web import dates
from crawler.web.urls import origin_of

_decode_links = msgpack.Decoder(OutLinks).decode
_KINDS = np.array([kind.name.lower() for kind in LinkKind], object)
_VERDICTS = {Health.OK: "ok", Health.BROKEN: "broken", Health.UNKNOWN: "unverified"}
_TARGETS = {
    "id": "UINTEGER", "url": "TEXT", "kind": "TEXT", "external": "BOOL", "blocked": "TEXT", "inlinks": "INT",
    "other_size": "BOOL",
}  # fmt: skip
_CHECKS = {
    "id": "UINTEGER", "verdict": "TEXT", "status": "INT", "error": "TEXT", "content_type": "TEXT", "size": "BIGINT",
    "detail": "TEXT", "checked": "TEXT",
}  # fmt: skip
_RESOURCES = """
    SELECT url, kind, status, error, content_type, size, external, coalesce(verdict, 'unchecked') AS verdict, detail,
        checked, blocked, inlinks, id, other_size
    FROM targets LEFT JOIN checks USING (id) ORDER BY url
"""


class _Uses(NamedTuple):
    """For each resource id."""

    inlinks: NDArray[np.int64]
    kind: NDArray[np.uint8]  # a URL that is both loaded and linked to counts as loaded
    named: NDArray[np.uint8]
    is_main: Flags  # some page uses it otherwise than as another size of a picture
    nearest: Numbers  # the first page that uses it


def write_resources(db: Database, store: Store, audit: Audit, sources: Numbers, folder: Path) -> None:
    """`sources` are the pages whose links count, nearest to the start URL first."""
    size = store.resources.targets.size
    uses = _Uses(*(np.zeros(size, kind) for kind in (np.int64, np.uint8, np.uint8, np.bool_, np.uint32)))  # type: ignore[arg-type]
    outlinks = Rows(db, folder, "used", loaded_columns("outlinks"))
    for pages in stored_chunks(store, "outlink", "targets, x'', data", sources):
        outlinks.add_columns(_outlinks(pages, uses))
    for sheet_id, links in loaded_sheets(store.resources.style_sheets.get() or {}, uses.inlinks.__getitem__):
        outlinks.add_columns(_outlinks([_as_links_of_a_page(store, uses, sheet_id, links)], uses))
    db.later(save_table, folder, "outlinks", f"SELECT {WITH_NAMED_POSITION} FROM used", outlinks)
    targets = Rows(db, folder, "targets", _TARGETS)
    for chunk in _targets(store, audit, uses):
        targets.add_columns(chunk)
    checks = Rows(db, folder, "checks", _CHECKS)
    checks.add(starmap(_check_row, store.resources.checks(audit.crawl.number)))
    db.later(save_table, folder, "resources", _RESOURCES, targets, checks)


def _as_links_of_a_page(store: Store, uses: _Uses, sheet_id: int, links: SheetLinks) -> StoredLinks:
    """What a style sheet loads counts for the nearest page that uses it. A row for each page would say no more."""
    target_ids, kinds = zip(*links)
    texts = "\0".join([f"in {store.resources.targets.text(sheet_id)}"] * len(links))
    details = msgpack.encode(OutLinks([], bytes(kinds), texts))
    return int(uses.nearest[sheet_id]), np.array(target_ids, np.uint32).tobytes(), b"", details


def _outlinks(pages: list[StoredLinks], uses: _Uses) -> dict[str, Values]:
    targets = np.frombuffer(b"".join([page[1] for page in pages]), np.uint32)
    details = [_decode_links(page[3]) for page in pages]
    counts = [len(links.kinds) for links in details]
    kinds = np.frombuffer(b"".join([links.kinds for links in details]), np.uint8)
    nofollow = np.zeros(len(targets), np.bool_)
    start = 0
    for links, count in zip(details, counts):
        for position in links.nofollow:
            nofollow[start + position] = True
        start += count
    np.add.at(uses.inlinks, targets, 1)
    np.maximum.at(uses.kind, targets, kinds)
    other_sizes = b"".join([links.other_sizes or bytes(len(links.kinds)) for links in details])
    uses.is_main[targets[~np.frombuffer(other_sizes, np.bool_)]] = True
    positions = b"".join([links.positions.ljust(len(links.kinds), NO_POSITION) for links in details])
    sources = np.repeat([page[0] for page in pages], counts)
    firsts = np.flatnonzero(uses.nearest[targets] == 0)[::-1]  # backwards, since the last assignment stays
    uses.nearest[targets[firsts]] = sources[firsts]
    return {
        "source_id": sources,
        "resource_id": targets,
        "anchor": link_texts([links.texts for links in details], counts),
        "nofollow": nofollow,
        "nearest": first_few(targets, uses.named),
        "kind": _KINDS[kinds],
        "position": np.frombuffer(positions, np.uint8),
    }


def _targets(store: Store, audit: Audit, uses: _Uses) -> Iterator[dict[str, Values]]:
    scope = audit.scope
    hosts = {origin_of(root) for root in scope.site.roots}
    linked = ((target_id, url) for target_id, url in store.resources.targets.all() if uses.inlinks[target_id])
    while chunk := list(islice(linked, CHUNK_ROWS)):
        ids = np.array([target_id for target_id, _ in chunk], np.uint32)
        urls = [url for _, url in chunk]
        external = [origin_of(url) not in hosts for url in urls]
        yield {
            "id": ids,
            "url": urls,
            "kind": _KINDS[uses.kind[ids]],
            "external": np.array(external),
            "blocked": [None if elsewhere else scope.forbids_google(url) for url, elsewhere in zip(urls, external)],
            "inlinks": uses.inlinks[ids],
            "other_size": ~uses.is_main[ids],
        }


def _check_row(target_id: int, check: LinkCheck) -> tuple[object, ...]:
    detail = f"fails: {check.answer}" if check.error else f"responds with {check.answer}"
    if check.final_url:
        detail = f"redirects to {check.final_url}, which {detail}"
    return (
        target_id,
        _VERDICTS[check.health],
        check.status,
        check.error,
        check.content_type or None,
        check.size,
        f"it {detail}",
        dates.w3c(check.checked),
    )
