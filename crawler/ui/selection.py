"""From what the user chose in a list (filters, search and order) to SQL.

Names are checked against the list's columns and values become literals, so nothing that a browser sends is read as
SQL. `assets/memory.js` gives the same choices the same meaning for the rows inside the mailed report.
"""

import math
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from crawler.errors import UsageError
from crawler.tables.database import Database, Row, literal
from crawler.ui.lists import Column, Kind, Lists, Lookup

_FIRST_URLS = 2_000  # their links nearly always fill a screen; if they do not, all are joined
_ALWAYS_SORTED = (
    5_000_000  # rows. Sorting a longer download would spill to disk for long, only to keep the list's order
)


class Test(StrEnum):
    IS = "is"  # any of the values; an empty one stands for no value
    NOT = "not"
    HAS = "has"  # this text, in lower case
    MIN = "min"
    MAX = "max"
    UNDER = "under"  # this URL, or below it as a folder
    AT = "at"  # this URL, with or without a last slash and a query


class Filter(Struct, frozen=True):
    column: str
    test: Test
    values: tuple[str, ...]


class Choices(Struct, frozen=True):
    filters: tuple[Filter, ...] = ()
    terms: tuple[str, ...] = ()  # decoded and in lower case; a row must have each of them
    sort: str = ""
    descending: bool = False


class Selection:
    """The rows of one list that some choices select."""

    def __init__(self, lists: Lists, name: str, choices: Choices) -> None:
        if name not in lists:
            raise UsageError(f"there is no list named {name!r}")
        self._lists = lists
        self.list = lists[name]
        self._choices = choices

    def column(self, name: str) -> Column:
        if column := self.list.column(name):
            return column
        raise UsageError(f"the list of {self.list.name} has no column {name!r}")

    def count(self) -> str:
        return f"SELECT count(*) FROM {self._rows()}"

    def grouped(self, columns: Sequence[Column], totals: str = "count(*)") -> str:
        """The totals of each combination of values, which may use the `columns` that are not grouped by."""
        names = ", ".join(f'"{column.name}"' for column in columns if column.kind is not Kind.NUMBER)
        return f"SELECT {names}, {totals} FROM ({self._joined(columns, self._rows())}) GROUP BY ALL"

    def window(self, db: Database, columns: Sequence[Column], offset: int, limit: int) -> list[Row]:
        """Some rows in order. Their numbers are picked first, so that only their own texts are read and looked up."""
        picked = self._picked(db, offset, limit)
        if not picked:
            return []
        keys = (column.lookup.key if column.lookup else column.name for column in columns)
        own = ", ".join(f'"{name}"' for name in dict.fromkeys(["row", *keys]))
        rows = f"SELECT {own} FROM {self.list.relation()} WHERE row IN ({', '.join(map(str, picked))})"
        joined = self._joined(columns, "picked", only="picked")
        return db.all(f"WITH picked AS MATERIALIZED ({rows}) {joined} ORDER BY list_position({picked}, row)")

    def everything(self, columns: Sequence[Column], count: int) -> str:
        """All `count` rows. Tens of millions of links are sorted only on request."""
        rows, order = self._ordered()
        is_unsorted = not self._choices.sort and count > _ALWAYS_SORTED
        return self._joined(columns, rows) + ("" if is_unsorted else f" ORDER BY {order}")

    def _picked(self, db: Database, offset: int, limit: int) -> list[int]:
        """The numbers of the rows in a window.

        Links that are sorted by URL are first looked for among those of the first URLs, which spares a join of them
        all: 0.07 s of CPU for 5 million links, against 0.5 s.
        """
        column = self.list.column(self._choices.sort)
        has_shortcut = column and column.lookup and column.kind is Kind.URL and not self._choices.filters
        for first_urls in (offset + _FIRST_URLS, None) if has_shortcut else (None,):
            rows, order = self._ordered(first_urls)
            picked = db.column(f"SELECT row FROM {rows} ORDER BY {order} LIMIT {limit} OFFSET {offset}")
            if len(picked) == limit:
                break
        return picked

    def _rows(self) -> str:
        filters = [self._filter(each) for each in self._choices.filters if each.values]
        searched = [column for column in self.list.columns if column.searched]
        terms = [
            "(" + " OR ".join(self._test(column, Test.HAS, (term,)) for column in searched) + ")"
            for term in self._choices.terms
        ]
        return f"(FROM {self.list.relation()} WHERE {' AND '.join(['belongs', *filters, *terms])})"

    def _ordered(self, first_urls: int | None = None) -> tuple[str, str]:
        """SQL for the rows, and for their order."""
        if not self._choices.sort:
            return self._rows(), self.list.order
        column = self.column(self._choices.sort)
        direction = "DESC NULLS LAST" if self._choices.descending else "NULLS LAST"
        if not column.lookup:
            return self._rows(), f"{_sortable(column, column.name)} {direction}, row"
        key = column.lookup.key
        value = _sortable(column, column.lookup.column)
        keys = f"SELECT id AS {key}, {value} AS sorted FROM {self._looked_up(column.lookup)}"
        if first_urls:
            keys += f" ORDER BY sorted {direction} LIMIT {first_urls}"
        return f"(FROM {self._rows()} JOIN ({keys}) USING ({key}))", f"sorted {direction}, row"

    def _joined(self, columns: Sequence[Column], rows: str, only: str = "") -> str:
        """The values of these columns. `only` names a table with all the ids that are needed."""
        joins = ""
        for key in dict.fromkeys(column.lookup.key for column in columns if column.lookup):
            wanted = {each.name: each.lookup for each in columns if each.lookup and each.lookup.key == key}
            values = ", ".join(f'"{lookup.column}" AS "{name}"' for name, lookup in wanted.items())
            other = self._looked_up(next(iter(wanted.values())))
            needed = f"WHERE id IN (SELECT {key} FROM {only})" if only else ""
            joins += f" JOIN (SELECT id AS {key}, {values} FROM {other} {needed}) USING ({key})"
        names = ", ".join(f'"{column.name}"' for column in columns)
        return f"SELECT {names} FROM {rows}{joins}"

    def _looked_up(self, lookup: Lookup) -> str:
        return self._lists[lookup.list].relation()

    def _filter(self, chosen: Filter) -> str:
        return self._test(self.column(chosen.column), chosen.test, chosen.values)

    def _test(self, column: Column, test: Test, values: Sequence[str]) -> str:
        if lookup := column.lookup:
            condition = _condition(lookup.column, column.kind, test, values)
            return f"{lookup.key} IN (SELECT id FROM {self._looked_up(lookup)} WHERE {condition})"
        return _condition(column.name, column.kind, test, values)


def _sortable(column: Column, name: str) -> str:
    if column.kind in (Kind.FINDING, Kind.PLACES):
        raise UsageError(f"a list cannot be sorted by {column.name}")
    return f"""nullif(lower("{name}"), '')""" if column.kind is Kind.TEXT else f'"{name}"'


def _condition(name: str, kind: Kind, test: Test, values: Sequence[str]) -> str:
    value = f'"{name}"'
    text = literal(values[0].replace("\0", ""))
    match test:
        case Test.IS:
            return _is_among(value, kind, values)
        case Test.NOT:
            return f"({_is_among(value, kind, values)}) IS NOT TRUE"
        case Test.HAS:
            return f"contains(lower({_decoded(value) if kind is Kind.URL else f'{value}::TEXT'}), {text})"
        case Test.MIN | Test.MAX if kind is Kind.NUMBER:
            return f"{value} {'>=' if test is Test.MIN else '<='} {_number(values[0])}"
        case Test.UNDER if kind is Kind.URL:
            return f"(starts_with({value}, {text} || '/') OR {value} = {text} OR starts_with({value}, {text} || '?'))"
        case Test.AT if kind is Kind.URL:
            return f"starts_with({value}, {text}) AND split_part({value}, '?', 1) IN ({text}, {text} || '/')"
    raise UsageError(f"the column {name} has no filter {test}")


def _is_among(value: str, kind: Kind, values: Sequence[str]) -> str:
    if kind is Kind.FLAG:
        return f"{value} IN ({', '.join(str(each == 'true') for each in values)})"
    spelt = [_number(each) if kind is Kind.NUMBER else literal(each.replace("\0", "")) for each in values if each]
    among = f"IN ({', '.join(spelt) or 'NULL'})"
    if kind is Kind.FINDING:
        return f"url IN (SELECT url FROM findings WHERE code {among})"
    return f"({value} {among} OR coalesce({value}::TEXT, '') = '')" if "" in values else f"{value} {among}"


def _decoded(url: str) -> str:
    return f"if(contains({url}, '%'), coalesce(try(url_decode({url})), {url}), {url})"


def _number(text: str) -> str:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"{text!r} is not a number")
    return repr(number)
