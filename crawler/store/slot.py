"""One named record in the database, with its type."""

import sqlite3
from typing import Generic, TypeVar

from msgspec import msgpack

T = TypeVar("T")


class Slot(Generic[T]):
    """The name is part of the state format."""

    def __init__(self, db: sqlite3.Connection, name: str, kind: type[T]) -> None:
        self._db = db
        self._name = name
        self._kind = kind

    def get(self) -> T | None:
        row = self._db.execute("SELECT data FROM record WHERE name = ?", (self._name,)).fetchone()
        return None if row is None else msgpack.decode(row[0], type=self._kind)

    def exists(self) -> bool:
        return self._db.execute("SELECT 1 FROM record WHERE name = ?", (self._name,)).fetchone() is not None

    def put(self, record: T) -> None:
        """A record can be large, and SQLite would copy a bound value twice, so it is written as a blob.

        Storing 40 MB peaks at 54 MB that way, and at 130 MB as a bound value.
        """
        data = msgpack.encode(record)
        row = self._db.execute("REPLACE INTO record VALUES (?, zeroblob(?))", (self._name, len(data))).lastrowid
        with self._db.blobopen("record", "data", row or 0) as blob:
            blob.write(data)

    def drop(self) -> None:
        self._db.execute("DELETE FROM record WHERE name = ?", (self._name,))

    def move_to(self, other: "Slot[T]") -> None:
        other.drop()
        self._db.execute("UPDATE record SET name = ? WHERE name = ?", (other._name, self._name))
