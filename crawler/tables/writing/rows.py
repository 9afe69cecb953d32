"""Rows on their way from Python into a Parquet file, a chunk at a time."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from crawler.tables.database import Database, Values, in_chunks, literal, parquet
from crawler.tables.reading import add_views
from crawler.tables.schema import TABLES

_QUICKLY = "FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 0"


class Rows:
    """The last chunk stays in memory, and the earlier ones wait in files of their own.

    So a small site's rows go straight into their table. For a large site, the files spare DuckDB a working table that
    it would compress and spill: 10 million links take 2.8 s of CPU, against 3.3 s.
    """

    def __init__(self, db: Database, folder: Path, name: str, types: Mapping[str, str]) -> None:
        """`name` is what SQL calls the rows, and `types` has the type of each column."""
        self.name = name
        self._db = db
        self._folder = folder
        self._types = types
        self._last: Mapping[str, Values] = {}
        self._files: list[Path] = []

    def add_columns(self, chunk: Mapping[str, Values]) -> None:
        if self._last:
            self._files.append(self._folder / f"{self.name}.{len(self._files)}.part")
            with self._taking_last(self._db) as last:
                self._db.run(f"COPY ({last}) TO {literal(self._files[-1])} ({_QUICKLY})")
        self._last = chunk

    def add(self, rows: Iterable[Iterable[object]]) -> None:
        for chunk in in_chunks(self._types, rows):
            self.add_columns(chunk)

    @contextmanager
    def taking(self, db: Database) -> Iterator[str]:
        """SQL for all the rows in their order, on any connection. Afterwards they are gone."""
        with self._taking_last(db) as last:
            yield f"FROM {parquet(*self._files)} UNION ALL {last}" if self._files else last
        for path in self._files:
            path.unlink()

    @contextmanager
    def _taking_last(self, db: Database) -> Iterator[str]:
        chunk, self._last = self._last, {}
        values = ", ".join(
            f'"{name}"::{kind} AS "{name}"' if chunk else f'NULL::{kind} AS "{name}"'
            for name, kind in self._types.items()
        )
        if chunk:
            with db.reading(f"{self.name}_chunk", chunk):
                yield f"SELECT {values} FROM {self.name}_chunk"
        else:
            yield f"SELECT {values} WHERE false"


def save_table(db: Database, folder: Path, table: str, sql: str, *sources: Rows) -> None:
    """Write a table of the run and define its view. `sql` gives the table's columns, and may name these rows."""
    declared = TABLES[table]
    columns = ", ".join(
        f'"{name}"::{kind} AS "{declared.stored_as.get(name, name)}"' for name, kind in declared.columns.items()
    )
    with ExitStack() as stack:
        named = ", ".join(
            f"{rows.name} AS NOT MATERIALIZED ({stack.enter_context(rows.taking(db))})" for rows in sources
        )
        db.save(f"{f'WITH {named} ' if named else ''}SELECT {columns} FROM ({sql})", folder / f"{table}.parquet")
    add_views(db, folder, table)
