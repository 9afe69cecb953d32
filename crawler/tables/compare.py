"""`diff`: the changes of the last run, and the differences between any two runs. URLs are compared as text."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from crawler.model.verdicts import Reason
from crawler.tables.archive import Kept
from crawler.tables.database import Database, literal, parquet
from crawler.tables.fixed import compare_findings, open_findings_in
from crawler.tables.reading import Tables, require
from crawler.web.urls import origin_of

T = TypeVar("T")
# What an owner would call a change. Those of the response count only if both runs fetched the URL.
_RESPONSE_FIELDS = ("status", "error", "redirect_to", "canonical", "noindex", "title", "depth", "reach")
_CONTENT_FIELDS = ("description", "h1", "lang")  # unknown for a page without a media type
_VERDICT_FIELDS = ("listed", "included", "reason")
_URL_FIELDS = ("url", "redirect_to", "canonical")
_TEXT_DIFFERS = "before.text_hash <> after.text_hash"
# Within one folder, lastmod knows a real change from a view counter. `content_hash` also covers pictures and the page's
# own date, but that of a page which an earlier release read cannot be compared.
LASTMOD_MOVED = f"""
    before.lastmod IS DISTINCT FROM after.lastmod
    AND ({_TEXT_DIFFERS} OR before.content_hash <> after.content_hash AND before.content_type IS NOT NULL)
"""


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

    def __init__(self, db: Database, change: str, columns: str, make: Callable[..., T]) -> None:
        self._db = db
        self._rows = f"FROM compared WHERE change = {literal(change)}"
        self._columns = columns
        self._make = make

    def __len__(self) -> int:
        return int(self._db.value(f"SELECT count(*) {self._rows}"))

    def __iter__(self) -> Iterator[T]:
        return starmap(self._make, self._db.rows(f"SELECT {self._columns} {self._rows}"))


class StreamedDiff(NamedTuple):
    """A `Diff` that can be read only while its tables are open, and `fields` only once."""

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


def _diff(db: Database, fields: Iterable[FieldChange], published: bool, since: int | None) -> StreamedDiff:
    """From `compared`, which has rows of change, url and detail. The detail is the reason or the finding code."""

    def mention(code: str, url: str) -> Mention:
        return Mention(sys.intern(code), url)

    return StreamedDiff(
        published,
        Stream(db, "added", "url", str),
        Stream(db, "changed", "url", str),
        Stream(db, "removed", "url, detail", lambda url, reason: Removal(url, Reason(reason))),
        Stream(db, "new", "detail, url", mention),
        Stream(db, "fixed", "detail, url", mention),
        fields,
        since,
    )


def last_changes(tables: Tables, baseline: Kept | None, *, fields: bool, published: bool) -> StreamedDiff:
    """What the run itself recorded. Only the fields need the baseline's tables."""
    changed_fields = _fields(tables, _Earlier(tables, baseline)) if fields and baseline else ()
    tables.db.run("CREATE VIEW compared AS FROM changes")
    return _diff(tables.db, changed_fields, published, tables.info.baseline)


def differences(tables: Tables, other: Kept, *, same_folder: bool, fields: bool, published: bool) -> StreamedDiff:
    """From another run to this one."""
    earlier = _Earlier(tables, other)
    changed = LASTMOD_MOVED if same_folder else _TEXT_DIFFERS
    findings = (
        f"SELECT code, {earlier.moved('url')} AS url, {earlier.moved('source')} AS source, about_page, sole_source "
        f"FROM ({open_findings_in(other.folder)})"
    )
    tables.db.run(f"""
        CREATE TABLE compared (change, url, detail) AS
        SELECT CASE WHEN before.included IS NOT TRUE THEN 'added' WHEN after.included THEN 'changed' ELSE 'removed' END,
            if(after.included, after.url, before.own_url), coalesce(after.reason, 'not-found')
        FROM ({earlier.pages()}) before
        FULL JOIN {parquet(tables.folder / "pages.parquet")} after ON after.url = before.url
        WHERE coalesce(before.included, false) <> coalesce(after.included, false) OR after.included AND {changed}
        UNION ALL SELECT DISTINCT change, url, code FROM ({compare_findings(tables, findings)})
        ORDER BY ALL
    """)
    return _diff(tables.db, _fields(tables, earlier) if fields else (), published, other.run)


class _Earlier:
    """The tables of the run that is compared with, as if its site had the hosts of the later run."""

    def __init__(self, tables: Tables, kept: Kept) -> None:
        self._folder = kept.folder
        require(tables.db, self._folder, "pages", "findings", "changes")
        before = [origin_of(root) + "/" for root in kept.info().rules.site.roots]
        after = [origin_of(root) + "/" for root in tables.info.rules.site.roots]
        self._hosts = list(
            zip((old for old in before if old not in after), (new for new in after if new not in before))
        )

    def moved(self, column: str) -> str:
        cases = "".join(
            f"WHEN starts_with({column}, {literal(old)}) THEN {literal(new)} || {column}[{len(old) + 1}:] "
            for old, new in self._hosts
        )
        return f"CASE {cases} ELSE {column} END" if cases else column

    def pages(self) -> str:
        moved = ", ".join(f"{self.moved(name)} AS {name}" for name in _URL_FIELDS)
        own = ", ".join(f"page.{name} AS own_{name}" for name in _URL_FIELDS)
        return f"SELECT * REPLACE ({moved}), {own} FROM {parquet(self._folder / 'pages.parquet')} page"


def field_conditions() -> dict[str, str]:
    """For each field, the SQL under which it has changed between the rows `before` and `after`."""
    fetched = " AND ".join(f"({side}.status IS NOT NULL OR {side}.error IS NOT NULL)" for side in ("before", "after"))
    known = (
        dict.fromkeys(_RESPONSE_FIELDS, fetched)
        | dict.fromkeys(_CONTENT_FIELDS, "before.content_type IS NOT NULL AND after.content_type IS NOT NULL")
        | dict.fromkeys(_VERDICT_FIELDS, "true")
    )
    return {name: f"before.{name} IS DISTINCT FROM after.{name} AND {known[name]}" for name in known}


def _fields(tables: Tables, earlier: _Earlier) -> Iterator[FieldChange]:
    names, differs = zip(*field_conditions().items())
    values = ", ".join(
        f"{condition}, before.{'own_' * (name in _URL_FIELDS)}{name}, after.{name}"
        for name, condition in zip(names, differs)
    )
    rows = tables.db.rows(f"""
        SELECT after.url, {values} FROM ({earlier.pages()}) before JOIN pages after ON after.url = before.url
        WHERE {" OR ".join(differs)} ORDER BY after.url
    """)
    return (
        FieldChange(url, name, before, after)
        for url, *row in rows
        for name, differ, before, after in zip(names, row[::3], row[1::3], row[2::3])
        if differ
    )
