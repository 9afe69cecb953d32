"""What only state format 1 wrote: its last audit, and the findings of that audit and of the one before."""

import sqlite3
from collections.abc import Iterator

from msgspec import json

from crawler.model import Record
from crawler.model.results import Finding
from crawler.web.scope import Rules


class PackedVerdicts(Record, frozen=True):
    """The last audit. Each array has one value for each URL id."""

    arrays: dict[str, memoryview]
    sections: tuple[str, ...]
    twins: dict[int, int]
    omit: tuple[str, ...]
    rules: Rules


def findings(db: sqlite3.Connection) -> Iterator[Finding]:
    decode = json.Decoder(Finding).decode
    return (decode(data) for (data,) in db.execute("SELECT data FROM finding"))


def changed_findings(db: sqlite3.Connection) -> Iterator[tuple[str, str, str]]:
    """`new` or `fixed`, the code and the URL."""
    for change, only_in, other in (("new", "finding", "earlier_finding"), ("fixed", "earlier_finding", "finding")):
        for code, url in db.execute(f"SELECT code, url FROM {only_in} EXCEPT SELECT code, url FROM {other}"):
            yield change, code, url


def clear_findings(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM finding")
    db.execute("DELETE FROM earlier_finding")
