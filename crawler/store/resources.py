"""What pages load and link to besides the site's pages, and what came of checking it.

These URLs are *targets*. They have ids of their own, so that a million images add nothing to the arrays that the crawl
and the audit keep for each page.
"""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum

from msgspec import msgpack
from msgspec.structs import replace

from crawler.model import Record
from crawler.model.failure import Failure
from crawler.model.pages import Fragments, LinkKind, OutLinks
from crawler.store.slot import Slot
from crawler.store.urls import Urls, id_list


class Health(StrEnum):
    OK = "ok"
    BROKEN = "broken"
    UNKNOWN = "unknown"  # it could not be checked: the host refused us, or did not respond in time


class LinkCheck(Record, frozen=True):
    """The response of a target, after its redirects."""

    health: Health
    checked: int
    status: int | None = None
    error: Failure | None = None
    detail: str = ""
    content_type: str = ""
    size: int | None = None
    final_url: str | None = None  # if it redirects
    crawl: int = 0  # the number of the crawl that requested it

    @property
    def answer(self) -> str:
        what = self.error.value if self.error else f"HTTP {self.status}"
        return f"{what} ({self.detail})" if self.detail else what


SheetLinks = list[tuple[int, LinkKind]]  # the target ids of what a style sheet loads

_PAGES_AT_A_TIME = 20_000  # only the targets of this many pages are in memory
_encode = msgpack.Encoder().encode
_decode_links = msgpack.Decoder(OutLinks).decode
_decode_fragments = msgpack.Decoder(Fragments).decode
_decode_check = msgpack.Decoder(LinkCheck).decode


def loaded_sheets(sheets: dict[int, SheetLinks], is_used: Callable[[int], object]) -> Iterator[tuple[int, SheetLinks]]:
    """The style sheets that pages use, and then those that they import, each once and with what it loads."""
    waiting = [sheet_id for sheet_id in sheets if is_used(sheet_id)]
    seen = set(waiting)
    for sheet_id in waiting:
        yield sheet_id, sheets[sheet_id]
        imported = [target_id for target_id, _ in sheets[sheet_id] if target_id in sheets and target_id not in seen]
        seen.update(imported)
        waiting += imported


class Resources:
    """A page's rows are written and deleted with the page. A check counts only for the crawl that its row names."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.targets = Urls(db, "target")
        self.style_sheets = Slot(db, "style sheets", dict[int, SheetLinks])  # by target id, if they load anything

    def save(self, page_id: int, links: OutLinks | None, fragments: Fragments | None, *, replaces: bool) -> None:
        if links:
            target_ids = array("I", self.targets.intern(links.urls))
            data = _encode(replace(links, urls=[]))
            self._db.execute("REPLACE INTO outlink VALUES (?, ?, ?)", (page_id, target_ids, data))
        elif replaces:
            self._db.execute("DELETE FROM outlink WHERE id = ?", (page_id,))
        if fragments:
            self._db.execute("REPLACE INTO fragment VALUES (?, ?)", (page_id, _encode(fragments)))
        elif replaces:
            self._db.execute("DELETE FROM fragment WHERE id = ?", (page_id,))

    def links(self) -> Iterator[tuple[int, "array[int]", OutLinks]]:
        """Each page's id, its targets' ids, and what else is known of those links, in the same order."""
        for page_id, targets, data in self._db.execute("SELECT id, targets, data FROM outlink"):
            yield page_id, array("I", targets), _decode_links(data)

    def fragments(self) -> Iterator[tuple[int, Fragments]]:
        return ((page_id, _decode_fragments(data)) for page_id, data in self._db.execute("SELECT * FROM fragment"))

    def fragments_of(self, page_id: int) -> Fragments | None:
        row = self._db.execute("SELECT data FROM fragment WHERE id = ?", (page_id,)).fetchone()
        return _decode_fragments(row[0]) if row else None

    def save_check(self, target_id: int, crawl_id: int, check: LinkCheck) -> None:
        self._db.execute("REPLACE INTO target_check VALUES (?, ?, ?)", (target_id, crawl_id, _encode(check)))

    def last_check(self, target_id: int) -> tuple[int, LinkCheck] | None:
        """A target's latest check, after the number of the crawl that it counts for."""
        row = self._db.execute("SELECT crawl, data FROM target_check WHERE id = ?", (target_id,)).fetchone()
        return (row[0], _decode_check(row[1])) if row else None

    def checks(self, crawl_id: int) -> Iterator[tuple[int, LinkCheck]]:
        rows = self._db.execute("SELECT id, data FROM target_check WHERE crawl = ?", (crawl_id,))
        return ((target_id, _decode_check(data)) for target_id, data in rows)

    def last_checks(self) -> Iterator[tuple[int, LinkCheck]]:
        rows = self._db.execute("SELECT id, data FROM target_check")
        return ((target_id, _decode_check(data)) for target_id, data in rows)

    def let_stand(self, target_ids: Iterable[int], crawl_id: int) -> None:
        """Make the last checks of these targets count for this crawl too, without a new request."""
        query = "UPDATE target_check SET crawl = ? WHERE id IN (SELECT value FROM json_each(?))"
        self._db.execute(query, (crawl_id, id_list(target_ids)))

    def check_of(self, url: str, crawl_id: int) -> LinkCheck | None:
        last = self.last_check(self.targets.find(url))
        return last[1] if last and last[0] == crawl_id else None

    def is_broken(self, url: str, crawl_id: int) -> bool:
        check = self.check_of(url, crawl_id)
        return check is not None and check.health is Health.BROKEN

    def prune(self) -> None:
        """Forget the targets that no stored page links to or loads, itself or through a style sheet."""
        if self.targets.size == 1:  # ids start at 1, so there is no target
            return
        import numpy as np

        is_linked = np.zeros(self.targets.size, np.bool_)
        rows = self._db.execute("SELECT targets FROM outlink")
        while chunk := rows.fetchmany(_PAGES_AT_A_TIME):
            is_linked[np.frombuffer(b"".join([targets for (targets,) in chunk]), np.uint32)] = True
        sheets = self.style_sheets.get() or {}
        loaded = dict(loaded_sheets(sheets, is_linked.__getitem__))
        is_linked[[target_id for links in loaded.values() for target_id, _ in links]] = True
        if len(loaded) < len(sheets):
            self.style_sheets.put(loaded)
        unlinked = id_list(np.flatnonzero(~is_linked).tolist())
        for table in ("target", "target_check"):
            self._db.execute(f"DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))", (unlinked,))
        self.targets = Urls(self._db, "target")
