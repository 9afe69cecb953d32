"""A temporary table of validated sitemap extensions and their findings. The audit fills it for the stages after it."""

import sqlite3
from collections.abc import Iterator

from msgspec import msgpack

from crawler.model.extensions import SitemapExtensions
from crawler.model.results import Finding

_encode = msgpack.Encoder().encode
_decode_extensions = msgpack.Decoder(SitemapExtensions).decode
_decode_findings = msgpack.Decoder(list[Finding]).decode


class ExtensionTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reset(self) -> None:
        self._db.execute(
            "CREATE TEMP TABLE IF NOT EXISTS validated (id INTEGER PRIMARY KEY, extensions BLOB, findings BLOB)"
        )
        self._db.execute("DELETE FROM validated")

    def add(self, url_id: int, extensions: SitemapExtensions, findings: list[Finding]) -> None:
        row = (url_id, _encode(extensions), _encode(findings) if findings else None)
        self._db.execute("INSERT INTO validated VALUES (?, ?, ?)", row)

    def of(self, url_id: int) -> SitemapExtensions:
        (data,) = self._db.execute("SELECT extensions FROM validated WHERE id = ?", (url_id,)).fetchone()
        return _decode_extensions(data)

    def findings(self) -> Iterator[Finding]:
        for (data,) in self._db.execute("SELECT findings FROM validated WHERE findings IS NOT NULL ORDER BY id"):
            yield from _decode_findings(data)
