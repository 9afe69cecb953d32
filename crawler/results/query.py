"""`query`: the user's own SQL. It can read the run's tables and nothing else, and it can write nothing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb
from msgspec import inspect

from crawler.errors import UsageError
from crawler.model.runs import Run
from crawler.results.database import Database, Row
from crawler.results.tables import FILES

_ROWS_AT_ONCE = 2_000
_SQL_TYPES = {inspect.IntType: "INTEGER", inspect.BoolType: "BOOLEAN", inspect.FloatType: "DOUBLE"}


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterator[Row]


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


def ask(db: Database, folder: Path, sql: str, parameters: Sequence[object] = ()) -> Answer:
    """`folder` holds the tables. Wrong SQL raises `UsageError`, and so may a later row, as when a cast fails."""
    db.run("SET allowed_paths = $files", files=[str(folder / name) for name in FILES])
    db.run("SET TimeZone = 'UTC'; SET enable_external_access = false")
    try:
        if not _only_reads(db, sql):
            raise UsageError("query takes one statement that only reads, such as SELECT, DESCRIBE or SHOW TABLES")
        cursor = db.execute(sql, parameters)
    except duckdb.Error as error:
        raise _blamed(error) from None
    return Answer(_distinct([column[0] for column in cursor.description]), _rows(cursor))


def _blamed(error: duckdb.Error) -> Exception:
    """Each mistake in SQL has a type of its own. A damaged file has none, or is named."""
    return error if type(error) is duckdb.Error or "Failed to read file" in str(error) else UsageError(str(error))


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


def _rows(cursor: duckdb.DuckDBPyConnection) -> Iterator[Row]:
    try:
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            yield from batch
    except duckdb.Error as error:
        raise _blamed(error) from None


def _distinct(names: list[str]) -> list[str]:
    """A join can give two columns one name, and as keys of an object the second would replace the first."""
    taken: list[str] = []
    for name in names:
        candidates = (f"{name}_{number}" if number else name for number in range(len(names)))
        taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return taken
