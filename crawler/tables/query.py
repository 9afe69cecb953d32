"""`query`: the user's own SQL. It can read the run's tables and nothing else, and it can write nothing."""

import math
import re
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from msgspec import inspect

from crawler import limits
from crawler.errors import JobError, UsageError
from crawler.model.runs import Run
from crawler.tables.archive import Kept
from crawler.tables.database import ROWS_AT_ONCE, Database, connect
from crawler.tables.reading import FILES, tables_in

_ADVICE = "Filter or count the rows, or read report/data with a program of your own"
_SQL_TYPES = {inspect.IntType: "INTEGER", inspect.BoolType: "BOOLEAN", inspect.FloatType: "DOUBLE"}


class Bounds(NamedTuple):
    """In bytes."""

    memory: int
    disk: int


class Question(NamedTuple):
    state: Path
    kept: Kept | None  # without one, the only table is `runs`
    runs: Sequence[Run]
    sql: str
    parameters: Sequence[object]
    spill: Path
    bounds: Bounds


def bounds_for(urls: int, free_disk: int) -> Bounds:
    """Half of the free disk is left for the web server and for a crawl that is under way."""
    scale = max(1, math.ceil(urls / limits.QUERY_URLS))
    return Bounds(limits.QUERY_MEMORY * scale, min(limits.QUERY_DISK * scale, free_disk // 2))


def past_limit(what: str, limit: int) -> JobError:
    return JobError(f"the query was stopped: it needs more than {limit // limits.MIB:,} MiB of {what}. {_ADVICE}")


def add_runs(db: Database, runs: Sequence[Run]) -> None:
    """The table `runs` has the fields of the run log, whatever those are."""
    record = inspect.type_info(Run)
    assert isinstance(record, inspect.StructType)
    types = {}
    for field in record.fields:
        kind = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        types[field.name] = _SQL_TYPES.get(type(kind), "TEXT")
    db.run(f"CREATE TABLE runs ({', '.join(f'{name} {kind}' for name, kind in types.items())})")
    db.append("runs", {name: [getattr(run, name) for run in runs] for name in types})


def answer(question: Question) -> Generator[list[Any]]:
    """The names of the columns, then batches of rows, then an empty one. Wrong SQL raises `UsageError` at any point."""
    # The rest of the memory is for Python, and for what DuckDB does not count.
    megabytes = question.bounds.memory * 2 // 3 // 1_000_000
    with connect(question.state, megabytes=megabytes, threads=2, spill=question.spill) as db:
        db.run(f"SET max_temp_directory_size = '{question.bounds.disk}B'")
        add_runs(db, question.runs)
        with tables_in(db, question.kept) if question.kept else nullcontext():
            files = [str(question.kept.folder / name) for name in FILES] if question.kept else []
            db.run("SET allowed_paths = $files", files=files)
            db.run("SET TimeZone = 'UTC'; SET enable_external_access = false")
            try:
                if not _only_reads(db, question.sql):
                    raise UsageError(
                        "query takes one statement that only reads, such as SELECT, DESCRIBE or SHOW TABLES"
                    )
                cursor = db.connection.execute(question.sql, question.parameters)  # never again with more memory
                yield _distinct([column[0] for column in cursor.description])
                while batch := cursor.fetchmany(ROWS_AT_ONCE):
                    yield batch
            except duckdb.Error as error:
                raise _explained(error, question.bounds) from None
    yield []


def _explained(error: duckdb.Error, bounds: Bounds) -> Exception:
    """The error as a limit that was passed, as the user's mistake, or unchanged if a file is damaged.

    Only DuckDB's message tells these apart. It has one type for running out of memory and of disk, and wraps even that
    in another while rows are fetched. Each mistake in SQL has a type of its own; a damaged file has none, or is named.
    """
    message = str(error)
    if "Out of Memory Error" in message or "bad_alloc" in message:
        is_disk = "max_temp_directory_size" in message
        return past_limit("temporary files", bounds.disk) if is_disk else past_limit("memory", bounds.memory)
    return error if type(error) is duckdb.Error or "Failed to read file" in message else UsageError(message)


def _only_reads(db: Database, sql: str) -> bool:
    statements = db.connection.extract_statements(sql)
    if len(statements) != 1:
        return False
    kind = statements[0].type
    if kind == duckdb.StatementType.EXPLAIN:  # EXPLAIN ANALYZE runs its statement
        explained = re.match(r"\s*explain\s+(?:analy[sz]e\s+)?(.*)", sql, re.I | re.S)
        return bool(explained and _only_reads(db, explained[1]))
    if kind == duckdb.StatementType.MULTI:  # any statement with a PIVOT in it; only a query can be a subquery
        try:
            return len(db.connection.extract_statements(f"FROM (\n{sql.strip().rstrip(';')}\n)")) == 1
        except duckdb.ParserException:
            return False
    return kind == duckdb.StatementType.SELECT


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and as keys of an object the second would replace the first."""
    taken: list[str] = []
    for name in names:
        candidates = (f"{name}_{number}" if number else name for number in range(len(names)))
        taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return taken
