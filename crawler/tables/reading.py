"""The tables of one run, as views in a database. Everything that shows results reads through these."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, NamedTuple

import duckdb
from msgspec import convert

from crawler.errors import JobError
from crawler.model.facts import FACTS
from crawler.model.findings import Finding
from crawler.tables.archive import Kept, RunInfo
from crawler.tables.database import Database, P, Row, T, connect, is_damage, parquet
from crawler.tables.schema import TABLES, VERSION

PAGE_KEYS = ", ".join(f'"{name}"' for name in FACTS)
FINDING_KEYS = ", ".join(Finding.__struct_fields__)
_READER_MEGABYTES = 320  # for DuckDB, so that a command on a million pages stays within 500 MB
_LINKS = """
    SELECT source.url AS source, target.url AS target, anchor, nofollow, kind, position
    FROM link_ids JOIN urls source ON source.id = source_id JOIN urls target ON target.id = target_id
    UNION ALL SELECT urls.url, resources.url, anchor, nofollow, outlink_ids.kind, position
    FROM outlink_ids JOIN urls ON urls.id = source_id JOIN resources ON resources.id = resource_id
"""
# The traffic at stake for each URL: its own, and that of the URLs that redirect to it.
STAKES = """
    SELECT url, sum(clicks)::BIGINT AS clicks, sum(impressions) AS impressions, sum(bot_hits) AS bot_hits FROM (
        SELECT url, clicks, impressions, bot_hits FROM traffic
        UNION ALL SELECT final_url, clicks, impressions, bot_hits FROM traffic JOIN redirects USING (url)
        WHERE final_url <> url
    ) GROUP BY url
"""
# A table has a view of its own name with all its columns, except for these. Those with None have no view.
_VIEWS: dict[str, tuple[str, str] | None] = {
    "pages": ("pages", PAGE_KEYS),
    "links": ("link_ids", "*"),
    "outlinks": ("outlink_ids", "*"),
    "findings": ("findings", FINDING_KEYS),
    "changes": ("changes", "change, url, detail"),
    "ignored": None,
    "judged": None,
}
_WITH_VIEWS = tuple(name for name in TABLES if _VIEWS.get(name, True))
FILES = tuple(f"{name}.parquet" for name in _WITH_VIEWS)


class Tables(NamedTuple):
    """The tables of one run. The database has views only for those of the latest."""

    db: Database
    folder: Path
    info: RunInfo

    def later(self, job: Callable[Concatenate["Tables", P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """As `Database.later`."""
        return self.db.later(lambda db: job(self._replace(db=db), *args, **kwargs))

    def read(self, name: str, *, numbered: bool = False) -> str:
        """SQL for a table with today's columns. `numbered` adds `row`, the place of each row in it."""
        if self.info.version < TABLES[name].since and not (self.folder / f"{name}.parquet").exists():
            return f"(SELECT {TABLES[name].select(())}{', 0 AS row' * numbered} WHERE false)"
        return _file(self.folder, name, self.filled(name), numbered)

    def filled(self, name: str) -> Collection[str]:
        """The columns of a table that this run gave values to. Where it has no record of that, its file tells."""
        if name in self.info.columns:
            return self.info.columns[name]
        table = TABLES[name]
        with _damage_named(self.folder):
            in_file = self.db.column(f"DESCRIBE FROM {parquet(self.folder / f'{name}.parquet')}")
        return [column for column in table.columns if table.stored_as.get(column, column) in in_file]

    def of_run(self, kept: Kept) -> "Tables":
        """Those of another run, to compare with. Raises `JobError` if they cannot be read."""
        other = _tables_of(self.db, kept)
        with _damage_named(kept.folder):
            for name in ("pages", "findings", "changes"):
                self.db.run(f"DESCRIBE FROM {other.read(name)}")
        return other


def _file(folder: Path, name: str, filled: Collection[str], numbered: bool = False) -> str:
    columns = TABLES[name].select(filled) + ", file_row_number AS row" * numbered
    return f"(SELECT {columns} FROM {parquet(folder / f'{name}.parquet')})"


def _add_view(db: Database, name: str, rows: str) -> None:
    if view := _VIEWS.get(name, (name, "*")):
        db.run(f"CREATE VIEW {view[0]} AS SELECT {view[1]} FROM {rows}")


def add_views(db: Database, folder: Path, *names: str) -> None:
    """Define the views of these tables, which have just been written."""
    for name in names:
        _add_view(db, name, _file(folder, name, TABLES[name].columns))


def _tables_of(db: Database, kept: Kept) -> Tables:
    info = kept.info()
    if info.version > VERSION:
        raise JobError(
            f"{kept.folder} was written by a newer sitechart (tables of version {info.version}; this one reads up to "
            f"{VERSION}). Upgrade sitechart"
        )
    return Tables(db, kept.folder, info)


@contextmanager
def _damage_named(folder: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise _damaged(folder, error) from None


def _damaged(folder: Path, error: duckdb.Error) -> JobError:
    cause = str(error).splitlines()[0]
    return JobError(f"{folder} is damaged ({cause}). `sitechart build` writes the last run's tables anew")


@contextmanager
def open_tables(kept: Kept, *, threads: int = 2) -> Iterator[Tables]:
    """With one thread, a join keeps the order of its larger table."""
    with (
        connect(kept.folder.parents[1], megabytes=_READER_MEGABYTES, threads=threads) as db,
        tables_in(db, kept) as tables,
    ):
        yield tables


@contextmanager
def tables_in(db: Database, kept: Kept) -> Iterator[Tables]:
    tables = _tables_of(db, kept)
    with _damage_named(kept.folder):
        for name in _WITH_VIEWS:
            _add_view(db, name, tables.read(name))
        db.run(f"CREATE VIEW links AS {_LINKS}")
    try:
        yield tables
    except duckdb.Error as error:
        if not is_damage(error):
            raise
        raise _damaged(kept.folder.parent, error) from None  # it may be in an earlier run's tables


def finding_of(row: Row) -> Finding:
    """From the values of FINDING_KEYS."""
    return convert(dict(zip(Finding.__struct_fields__, row)), Finding)
