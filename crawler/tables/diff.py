"""`diff`: the changes of the last run, or those between any two runs, as records."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct, json

from crawler.model.verdicts import Reason
from crawler.tables.archive import Kept
from crawler.tables.compare import LASTMOD_MOVED, TEXT_DIFFERS, Comparison
from crawler.tables.database import Database, literal
from crawler.tables.reading import Tables

T = TypeVar("T")


class Removal(Struct, frozen=True, gc=False):
    url: str
    reason: Reason


class Mention(Struct, frozen=True, gc=False):
    code: str
    url: str


class FieldChange(Struct, frozen=True):
    url: str
    field: str
    before: Any
    after: Any


class Diff(Struct, frozen=True):
    published: bool  # False if the run was refused or a dry run, or has been rolled back
    added: list[str]
    changed: list[str]
    removed: list[Removal]
    new_findings: list[Mention]
    fixed_findings: list[Mention]
    fields: list[FieldChange]  # empty unless they were asked for
    since: int | None  # the run that it is compared with, if there is one


class Stream(Generic[T]):
    """The changes of one kind. They are read from the table as they are needed, since there can be millions."""

    def __init__(self, db: Database, table: str, change: str, columns: str, make: Callable[..., T]) -> None:
        self._db = db
        self._rows = f"FROM {table} WHERE change = {literal(change)}"
        self._columns = columns
        self._make = make

    def __len__(self) -> int:
        return int(self._db.value(f"SELECT count(*) {self._rows}"))

    def __iter__(self) -> Iterator[T]:
        return starmap(self._make, self._db.rows(f"SELECT {self._columns} {self._rows}"))


class StreamedDiff(NamedTuple):
    """A `Diff` that can be read only while its tables are open."""

    published: bool
    added: Stream[str]
    changed: Stream[str]
    removed: Stream[Removal]
    new_findings: Stream[Mention]
    fixed_findings: Stream[Mention]
    fields: Iterable[FieldChange]
    since: int | None

    def in_memory(self) -> Diff:
        return Diff(
            self.published,
            list(self.added),
            list(self.changed),
            list(self.removed),
            list(self.new_findings),
            list(self.fixed_findings),
            list(self.fields),
            self.since,
        )


def recorded_differences(tables: Tables, baseline: Kept | None, *, fields: bool, published: bool) -> StreamedDiff:
    """What the run itself recorded. Only the fields need the baseline's tables."""
    compares_fields = bool(fields and baseline)
    if fields and baseline:
        _keep(
            tables.db, f"FROM ({Comparison(tables.of_run(baseline), tables).pages(fields=True)}) WHERE change = 'field'"
        )
    return _diff(tables.db, "changes", published, tables.info.baseline, fields=compares_fields)


def differences(tables: Tables, other: Kept, *, same_folder: bool, fields: bool, published: bool) -> StreamedDiff:
    """From another run to this one."""
    comparison = Comparison(tables.of_run(other), tables)
    pages = comparison.pages(LASTMOD_MOVED if same_folder else TEXT_DIFFERS, fields=fields)
    _keep(tables.db, f"{pages} UNION ALL BY NAME ({comparison.findings(to_latest=True)})")
    return _diff(tables.db, "compared", published, other.run, fields=fields)


def _keep(db: Database, rows: str) -> None:
    db.run(f"CREATE TABLE compared AS FROM ({rows}) ORDER BY change, url, position, detail")


def _diff(db: Database, table: str, published: bool, since: int | None, *, fields: bool) -> StreamedDiff:
    """`table` has the changes of the sitemaps and the findings. Those of the fields are in `compared`."""

    def mention(code: str, url: str) -> Mention:
        return Mention(sys.intern(code), url)

    def field(url: str, name: str, *values: str | None) -> FieldChange:
        return FieldChange(url, name, *(json.decode(value or "null") for value in values))

    return StreamedDiff(
        published,
        Stream(db, table, "added", "url", str),
        Stream(db, table, "changed", "url", str),
        Stream(db, table, "removed", "url, detail", lambda url, reason: Removal(url, Reason(reason))),
        Stream(db, table, "new", "detail, url", mention),
        Stream(db, table, "fixed", "detail, url", mention),
        Stream(db, "compared", "field", "url, detail, before, after", field) if fields else (),
        since,
    )
