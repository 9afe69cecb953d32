"""The tables of one run, as views in a database. Everything that shows results reads through these."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, NamedTuple

import duckdb
from msgspec import convert

from crawler.errors import JobError
from crawler.model.results import Finding, Page
from crawler.tables.archive import Kept, RunInfo
from crawler.tables.database import Database, P, Row, T, connect, is_damage, parquet

PAGE_KEYS = ", ".join(Page.__struct_fields__)
FINDING_KEYS = ", ".join(Finding.__struct_fields__)
_READER_MEGABYTES = 320
_LINKS = """
    SELECT source.url AS source, target.url AS target, anchor, nofollow, kind
    FROM link_ids JOIN urls source ON source.id = source_id JOIN urls target ON target.id = target_id
    UNION ALL SELECT urls.url, resources.url, anchor, nofollow, outlink_ids.kind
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
# Each view, the file that it needs, and its SQL, in which {} stands for that file.
_VIEWS = (
    ("urls", "urls", "FROM {}"),
    ("pages", "pages", f"SELECT {PAGE_KEYS} FROM {{}}"),
    ("link_ids", "links", "FROM {}"),
    ("outlink_ids", "outlinks", "FROM {}"),
    ("resources", "resources", "FROM {}"),
    ("findings", "findings", f"SELECT {FINDING_KEYS} FROM {{}}"),
    ("listings", "listings", "FROM {}"),
    ("redirects", "redirects", "FROM {}"),
    ("extracted", "extracted", "FROM {}"),
    ("suggestions", "suggestions", "FROM {}"),
    ("broken_fragments", "broken_fragments", "FROM {}"),
    ("traffic", "traffic", "FROM {}"),
    ("changes", "changes", "SELECT change, url, detail FROM {}"),
)
FILES = tuple(dict.fromkeys(f"{file}.parquet" for _, file, _ in _VIEWS))


class Tables(NamedTuple):
    db: Database
    folder: Path
    info: RunInfo

    def later(self, job: Callable[Concatenate["Tables", P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """As `Database.later`."""
        return self.db.later(lambda db: job(self._replace(db=db), *args, **kwargs))


def add_views(db: Database, folder: Path, *files: str) -> None:
    """Define the views that these files give, or all of them."""
    for view, file, sql in _VIEWS:
        if file in files or not files:
            db.run(f"CREATE VIEW {view} AS {sql.format(parquet(folder / f'{file}.parquet'))}")


def require(db: Database, folder: Path, *files: str) -> None:
    """Raise `JobError` unless these tables of a run can be read."""
    with _damage_named(folder):
        for file in files:
            db.run(f"DESCRIBE FROM {parquet(folder / f'{file}.parquet')}")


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
    with _damage_named(kept.folder):
        add_views(db, kept.folder)
        db.run(f"CREATE VIEW links AS {_LINKS}")
    try:
        yield Tables(db, kept.folder, kept.info())
    except duckdb.Error as error:
        if not is_damage(error):
            raise
        raise _damaged(kept.folder.parent, error) from None  # it may be in an earlier run's tables


def finding_of(row: Row) -> Finding:
    """From the values of FINDING_KEYS."""
    return convert(dict(zip(Finding.__struct_fields__, row)), Finding)
