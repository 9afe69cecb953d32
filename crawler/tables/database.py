"""DuckDB, set up once: in memory, within a memory limit, spilling into the state folder, and never on the network."""

import logging
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from crawler.errors import StateError
from crawler.tables.jobs import Jobs

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]
Values = Sequence[object] | NDArray[Any]  # one column; a sequence holds text, numbers or None
Cursor = duckdb.DuckDBPyConnection
CHUNK_ROWS = 12_000  # in one INSERT. Fewer pay for more statements, and more are held longer as Python objects
_log = logging.getLogger(__name__)
_MORE_MEMORY = (1.5, 2.5, 5, 10, 20)  # times the limit, in turn. Small steps first, so that little more is taken
ROWS_AT_ONCE = 2_000  # in one fetch: about one of the vectors of 2,048 rows in which DuckDB works
_ROW_GROUP = 60_000  # the rows that each thread holds while it writes Parquet


def literal(text: object) -> str:
    """For the places where SQL takes no parameter, such as the file of a view."""
    return "'" + str(text).replace("'", "''") + "'"


def parquet(*paths: Path) -> str:
    """SQL that reads files, one after another. Without the flag, a folder named like `env=test` would add a column."""
    return f"read_parquet([{', '.join(map(literal, paths))}], hive_partitioning = false)"


def is_damage(error: duckdb.Error) -> bool:
    """Whether the error may mean a damaged file. DuckDB finds damage in the middle of one only as it reads there."""
    return type(error) in (duckdb.Error, duckdb.InvalidInputException)


def in_chunks(names: Collection[str], rows: Iterable[Iterable[object]]) -> Iterator[dict[str, Values]]:
    """Rows as named columns, as many at a time as are worth a statement."""
    remaining = iter(rows)
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        yield dict(zip(names, zip(*chunk)))


class Database:
    """A connection. Parameters are passed by name, and stand in the SQL as `$name`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, megabytes: int) -> None:
        self.connection = connection
        self._megabytes = megabytes
        self._is_raised = False  # the memory limit, for the last statement
        self._jobs: Jobs[Database] | None = None

    def execute(self, sql: str, parameters: object = (), cursor: Cursor | None = None) -> Cursor:
        """The memory limit makes DuckDB spill, and must never fail a run. What cannot spill is tried with more."""
        cursor = cursor or self.connection
        if self._is_raised:
            self._limit(self._megabytes)
        for factor in _MORE_MEMORY:
            try:
                return cursor.execute(sql, parameters)
            except duckdb.OutOfMemoryException:
                _log.info("a query needs more memory; trying it with %d MB", self._megabytes * factor)
                self._limit(round(self._megabytes * factor))
        return cursor.execute(sql, parameters)

    def _limit(self, megabytes: int) -> None:
        with suppress(duckdb.OutOfMemoryException):  # it cannot go down yet, while another cursor holds rows
            self.connection.execute(f"SET memory_limit = '{megabytes}MB'")
            self._is_raised = megabytes > self._megabytes

    def fork(self) -> "Database":
        """The same tables for another thread. Close its `connection` when done."""
        return Database(self.connection.cursor(), self._megabytes)

    def later(self, job: Callable[Concatenate["Database", P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Begin a job on a second connection. It must use neither the working state nor another such job.

        DuckDB releases the GIL, so the job has a core of its own. `build` on the JDK site takes 0.9 s this way, and
        1.06 s if each job is done on the spot.
        """
        self._jobs = self._jobs or Jobs(self.fork())
        return self._jobs.submit(lambda db: job(db, *args, **kwargs))

    def wait(self) -> None:
        """Until the jobs of `later` are done. This raises the error of one that has failed."""
        if self._jobs:
            self._jobs.finish(self)

    def close(self) -> None:
        """Jobs are left only after an error or Ctrl-C, and nobody wants them then."""
        if self._jobs:
            second = self._jobs.connection
            self._jobs.abandon(second.connection.interrupt)
            second.close()
        self.connection.close()

    def run(self, /, sql: str, **parameters: object) -> None:
        self.execute(sql, parameters)

    def all(self, sql: str, **parameters: object) -> list[Row]:
        return self.execute(sql, parameters).fetchall()

    def column(self, sql: str, **parameters: object) -> list[Any]:
        return [row[0] for row in self.all(sql, **parameters)]

    def mapping(self, sql: str, **parameters: object) -> dict[Any, Any]:
        """From the first column to the second."""
        return {row[0]: row[1] for row in self.all(sql, **parameters)}

    def value(self, sql: str, **parameters: object) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(sql, **parameters)), None)

    def batches(self, sql: str, **parameters: object) -> Iterator[list[Row]]:
        """Rows by the million. They come through a cursor of their own, so other statements can run meanwhile."""
        with closing(self.connection.cursor()) as cursor:
            self.execute(sql, parameters, cursor)
            while batch := cursor.fetchmany(ROWS_AT_ONCE):
                yield batch
                if len(batch) == ROWS_AT_ONCE:
                    self.wait()  # a fetch cannot be tried again with more memory, so it must not compete for it

    def rows(self, sql: str, **parameters: object) -> Iterator[Row]:
        for batch in self.batches(sql, **parameters):
            yield from batch

    @contextmanager
    def reading(self, name: str, columns: Mapping[str, Values]) -> Iterator[None]:
        """Let SQL on this connection read these columns as a table."""
        arrays = {
            column: values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
            for column, values in columns.items()
        }
        self.connection.register(name, arrays)
        yield
        self.connection.unregister(name)

    def append(self, table: str, columns: Mapping[str, Values]) -> None:
        """Add rows. Each value is cast to its column's type, and a column that is not named is null."""
        with self.reading("appended", columns):
            self.run(f"INSERT INTO {table} BY NAME FROM appended")

    def append_rows(self, table: str, names: Collection[str], rows: Iterable[Iterable[object]]) -> None:
        for chunk in in_chunks(names, rows):
            self.append(table, chunk)

    def save(self, sql: str, path: Path, **parameters: object) -> None:
        options = f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {_ROW_GROUP}"
        self.run(f"COPY ({sql}) TO {literal(path)} ({options})", **parameters)


def spill_folder(state: Path) -> Path:
    """DuckDB makes it when it is needed, and removes it."""
    return state.absolute() / f"spill-{uuid.uuid4().hex}"


def connect(
    state: Path, *, megabytes: int, threads: int, spill: Path | None = None
) -> AbstractContextManager[Database]:
    """DuckDB starts at once on another core, so a caller that enters the context after other work saves 0.03 s."""
    settings: dict[str, Any] = {
        "memory_limit": f"{megabytes}MB",
        "threads": threads,
        "temp_directory": str(spill or spill_folder(state)),
        "scheduler_process_partial": True,  # or Ctrl-C waits until DuckDB's other thread has done its whole task
        "enable_external_file_cache": False,  # the system caches files already
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,  # or a table's name could stand for a Python variable
        "pandas_analyze_sample": 0,  # Python objects are read as text, with no guess at their type
    }
    thread = ThreadPoolExecutor(1)
    opening = thread.submit(duckdb.connect, config=settings)
    thread.shutdown(wait=False)
    return _connected(opening, state, megabytes)


@contextmanager
def _connected(opening: Future[Cursor], state: Path, megabytes: int) -> Iterator[Database]:
    """Faults of the disk become `StateError`."""
    try:
        with closing(Database(opening.result(), megabytes)) as db:
            db.run("SET enable_progress_bar = false; SET GLOBAL parquet_metadata_cache = true")
            yield db
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise StateError(f"cannot use the tables in {state}: {str(error).splitlines()[0]}") from error
    except (RuntimeError, duckdb.InterruptException) as error:
        if "interrupted" in str(error).lower():  # a Ctrl-C in a query may come as a bare RuntimeError with this word
            raise KeyboardInterrupt from None
        raise
