"""The findings of the last audit, and the names of those of the one before."""

import sqlite3
from collections.abc import Iterable, Iterator

from msgspec import json

from crawler.findings import FindingCode
from crawler.model.results import Finding

_encode = json.Encoder().encode
decode_finding = json.Decoder(Finding).decode
_NEW = "SELECT code, url FROM finding EXCEPT SELECT code, url FROM earlier_finding"
_FIXED = "SELECT code, url FROM earlier_finding EXCEPT SELECT code, url FROM finding"


class Findings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def replace(self, findings: Iterable[Finding]) -> dict[FindingCode, int]:
        """Answers with the count of each kind, most urgent first."""
        self._db.execute("DELETE FROM earlier_finding")
        self._db.execute("INSERT INTO earlier_finding SELECT code, url FROM finding")
        self._db.execute("DELETE FROM finding")
        counts = dict.fromkeys(sorted(FindingCode, key=lambda code: code.urgency), 0)

        def rows() -> Iterator[tuple[str, str, bytes]]:
            for finding in findings:
                counts[finding.code] += 1
                yield finding.code.value, finding.url, _encode(finding)

        self._db.executemany("INSERT INTO finding VALUES (?, ?, ?)", rows())
        return {code: count for code, count in counts.items() if count}

    def lines(self) -> Iterator[bytes]:
        """Each as JSON, most urgent first."""
        ranked = ",".join(["", *sorted(FindingCode, key=lambda code: code.urgency), ""])
        query = "SELECT data FROM finding ORDER BY instr(?, ',' || code || ','), url, data"
        return (data for (data,) in self._db.execute(query, (ranked,)))

    def about(self, url: str) -> list[Finding]:
        return [decode_finding(data) for (data,) in self._db.execute("SELECT data FROM finding WHERE url = ?", (url,))]

    def count_new_and_fixed(self) -> tuple[int, int]:
        new, fixed = (self._db.execute(f"SELECT count(*) FROM ({query})").fetchone()[0] for query in (_NEW, _FIXED))
        return new, fixed

    def new(self) -> Iterator[tuple[str, str]]:
        return self._db.execute(_NEW)

    def fixed(self) -> Iterator[tuple[str, str]]:
        return self._db.execute(_FIXED)
