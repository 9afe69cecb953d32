"""The table `redirects`: each URL of an old site and each redirecting URL of this one, followed to its end."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import json

from crawler.audit.redirects import RedirectChain, chain_of_move
from crawler.audit.result import Audit
from crawler.model.verdicts import Reason
from crawler.store.state import Store
from crawler.tables.database import Database
from crawler.tables.schema import TABLES
from crawler.tables.writing.rows import Rows, save_table

_COLUMNS = {**TABLES["redirects"].columns, "steps": "TEXT"}
_STEPS = """from_json(steps, '[{"url": "TEXT", "status": "INTEGER"}]')"""


class Redirects:
    """The URLs of the old site come first. One that is on this site too needs no second row."""

    def __init__(self, db: Database, store: Store, audit: Audit, folder: Path) -> None:
        self._db = db
        self._folder = folder
        self._rows = Rows(db, folder, "chains", _COLUMNS)
        self._rows.add(_row(chain_of_move(store, audit.columns, move), move.expected) for move in store.listed.moves())
        self._moved = {move.url for move in store.listed.moves() if audit.scope.site.contains(move.url)}

    def add(self, chains: Iterable[RedirectChain]) -> None:
        self._rows.add(_row(chain, "") for chain in chains if chain.url not in self._moved)

    def save(self) -> None:
        sql = f"SELECT * REPLACE ({_STEPS} AS steps) FROM chains ORDER BY url"
        self._db.later(save_table, self._folder, "redirects", sql, self._rows)


def _row(chain: RedirectChain, expected: str) -> tuple[object, ...]:
    """`expected` is the URL at which the user's list wants the chain to end, if any."""
    last = chain.hops[-1]
    return (
        chain.url,
        chain.hops[0].status,
        chain.redirects,
        last.url,
        last.status,
        chain.reason in (None, Reason.OMITTED),
        _why_not_indexable(chain),
        chain.temporary,
        str(chain),
        expected or None,
        json.encode([{"url": hop.url, "status": hop.status} for hop in chain.hops]).decode(),
    )


def _why_not_indexable(chain: RedirectChain) -> str | None:
    if chain.loops:
        return "redirect-loop"
    if chain.end or chain.reason is Reason.BLOCKED:
        return chain.reason
    last = chain.hops[-1]
    if last.error:
        return last.error
    if len(chain.hops) == 1 and last.status is None:
        return "unchecked"
    if (last.status or 0) >= 400:
        return Reason.GONE if (last.status or 0) < 500 else Reason.UNAVAILABLE
    return "off-site"
