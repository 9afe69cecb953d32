"""Columns that an audit has worked out. They can always be worked out again."""

import sqlite3
from collections.abc import Sequence

from crawler.model import Record
from crawler.store.slot import Slot


class _Contents(Record, frozen=True):
    key: int
    dtypes: dict[str, str]  # by column


class KeptColumns:
    """Each group holds one version, under the key of what it was made from. A column is a name, a dtype and data."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, group: str, key: int) -> list[tuple[str, str, bytearray]] | None:
        contents = self._contents(group).get()
        if not contents or contents.key != key:
            return None
        return [
            (name, dtype, Slot(self._db, f"column {group}.{name}", bytearray).get() or bytearray())
            for name, dtype in contents.dtypes.items()
        ]

    def put(self, group: str, key: int, columns: Sequence[tuple[str, str, memoryview]]) -> None:
        """One record for each column, so that only one is copied at a time."""
        for name, _, data in columns:
            Slot(self._db, f"column {group}.{name}", memoryview).put(data)
        self._contents(group).put(_Contents(key, {name: dtype for name, dtype, _ in columns}))

    def clear(self) -> None:
        self._db.execute("DELETE FROM record WHERE name LIKE 'column%'")

    def _contents(self, group: str) -> Slot[_Contents]:
        return Slot(self._db, f"columns {group}", _Contents)
