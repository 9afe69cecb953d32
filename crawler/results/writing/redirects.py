"""The table `redirects`: each URL of an old site and each redirecting URL of this one, followed to its end."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import json

from crawler.audit.redirects import RedirectChain, chain_of_move
from crawler.audit.result import Audit
from crawler.model.verdicts import Reason
from crawler.results.database import Database
from crawler.store.state import Store

_CHUNK_ROWS = 20_000
_COLUMNS = {
    "url": "TEXT",
    "status": "INTEGER",
    "hops": "INTEGER",
    "final_url": "TEXT",
    "final_status": "INTEGER",
    "indexable": "BOOLEAN",
    "reason": "TEXT",
    "temporary": "BOOLEAN",
    "chain": "TEXT",
    "expected": "TEXT",
    "steps": "TEXT",
}
_STEPS = """from_json(steps, '[{"url": "TEXT", "status": "INTEGER"}]')"""


def start(db: Database, store: Store, audit: Audit) -> set[str]:
    """Begin with the URLs of the old site. Returns those that are on this site too, and so need no second row."""
    db.run(f"CREATE TABLE chains ({', '.join(f'{name} {kind}' for name, kind in _COLUMNS.items())})")
    on_site: set[str] = set()
    moves = store.listed.moves()
    while chunk := list(islice(moves, _CHUNK_ROWS)):
        add(db, [(chain_of_move(store, audit.columns, move), move.expected) for move in chunk])
        on_site.update(move.url for move in chunk if audit.scope.site.contains(move.url))
    return on_site


def add(db: Database, chains: Sequence[tuple[RedirectChain, str]]) -> None:
    """Each chain comes with the URL at which the user's list expects it to end, if any."""
    if chains:
        db.append("chains", dict(zip(_COLUMNS, zip(*(_row(chain, expected) for chain, expected in chains)))))


def _row(chain: RedirectChain, expected: str) -> tuple[object, ...]:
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


def finish(db: Database, folder: Path) -> None:
    db.save(f"SELECT * REPLACE ({_STEPS} AS steps) FROM chains ORDER BY url", folder / "redirects.parquet")
    db.run("DROP TABLE chains")
