"""Search Console's exports as they are downloaded, in any language of its interface.

Names of files and columns are translated, so tables are told by their content and columns by their place:

| Export        | The table of URLs                                      | Beside it                                 |
|---------------|--------------------------------------------------------|-------------------------------------------|
| Performance   | URL, clicks, impressions, CTR, position                | queries, countries and so on: passed over |
| Page indexing | URL, last crawled                                      | metadata: the sitemap, and then the issue |

An export that compares two periods has each number twice, the later period first.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from crawler.codec import BROKEN_CHARACTER
from crawler.crawl.sources.saved_files import ListError, content_of, sheets_in
from crawler.errors import UsageError
from crawler.sitemap.text_lists import Row, is_address

INDEXED = "Indexed"  # the export of indexed pages names no issue
EXPORT_ROWS = 1_000  # Search Console cuts a table at this many rows
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".zip")
_NUMBER_COLUMNS = (4, 8, 12)  # four numbers for one period, for two, or for two and their differences
_METADATA_ROWS = 5  # the metadata has a heading and two or three rows, so a longer table is something else
_MOST_COLUMNS = 50  # that are searched for the URLs, which bounds the work for a very wide sheet
_is_metadata_name = re.compile(r"m[eé]\u0301?ta|мета|メタ|元|中繼|메타", re.I).match
_names_clicks = re.compile(r"\bcli[ckq]|kli[ck]|kattint|tıklama|клик|клік|クリック|点击|點擊|클릭", re.I).search
_names_impressions = re.compile(
    r"impres|vertoning|wyświetl|visning|gösterim|показ|表示回数|展示|曝光|노출", re.I
).search
_names_a_rate = re.compile(r"ctr|rate|taux|taxa|tasa|率|diff", re.I).search
# Anything that looks like a number in any language: 1,234 or 3,5% or 1.2K or <10.
_NUMERIC = re.compile(r"[<+-]?[\d.,'’\s]*\d[\d.,\s]*(?:e[+-]?\d+|%|[kmb]|tsd\.?|mio\.?)?", re.I)
# A whole number with marks between thousands: 1,234 or 1.234 or 1 234 or India's 12,34,567. Groups 2 and 3 are the
# marks, which must be equal.
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:([.,'’\s])[0-9]{2,3})*?([.,'’\s])[0-9]{3})(?:[.,]0{1,2})?")
_PLAIN = re.compile(r"[0-9]{1,15}(?:[.,]0+)?|[0-9](?:[.,][0-9]{1,15})?[eE]\+?[01]?[0-9]")  # 1234, 1234.0 or 1.234E+3
_OTHER_REPORT = "it is an export of another report than Performance or Page indexing"
_DATE = re.compile(r"\d{4}|\d+[./-]\d+[./-]\d")
_NO_VALUE = ("", "-", "–", "n/a")


class ExportRow(NamedTuple):
    address: str
    clicks: int | None = None
    impressions: int | None = None
    index_status: str | None = None


class Export(NamedTuple):
    path: str
    rows: list[ExportRow]


class _LoadedSheet(NamedTuple):
    name: str
    rows: list[Row]


def read_export(path: str) -> Export:
    """`path` is a file, or the folder into which a browser unpacked the download. Raises `UsageError`."""
    try:
        sheets = list(_sheets(Path(path)))
        tables = [(sheet, position) for sheet in sheets if (position := _url_column(sheet.rows)) is not None]
        # One query that is a URL does not make the queries a table of pages.
        tables = [table for table in tables if _page_share(table[0].rows, table[1]) > 0.5] or tables
        if not tables and not _is_metadata_name(Path(path).name):
            raise ListError(
                "it has no table of URLs. Export the Performance report, or one reason of the Page indexing report"
            )
        rows = [row for sheet, position in tables for row in _read_table(sheet, position, sheets, Path(path))]
    except ListError as error:
        raise UsageError(f"--search-console {path}: {error}") from None
    return Export(path, rows)


def _sheets(path: Path) -> Iterator[_LoadedSheet]:
    if not path.is_dir():
        yield from (_LoadedSheet(name, list(rows)) for name, rows in sheets_in(content_of(path), path.name))
        return
    for file in _files_in(path):
        if content := content_of(file):
            yield from (_LoadedSheet(name or file.name, list(rows)) for name, rows in sheets_in(content, file.name))


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.~]*") if file.suffix.lower() in _SUFFIXES and file.is_file())


def _is_page(cell: str) -> bool:
    """Search Console writes URLs in full. People search for addresses too, but without a scheme."""
    return cell[:8].lower().startswith(("http://", "https://", "/")) and is_address(cell)


def _url_column(rows: list[Row]) -> int | None:
    """The column in which most rows hold a page. In the metadata and the filters, a URL follows a label."""
    for position in range(min(max((len(row.cells) for row in rows), default=0), _MOST_COLUMNS)):
        if _page_share(rows, position) >= 0.5 and not (position == 1 and _is_key_value(rows)):
            return position
    return None


def _page_share(rows: list[Row], column: int) -> float:
    data = list(dropwhile(_is_heading, (row for row in rows if row.cell(column))))
    return sum(_is_page(row.cell(column)) for row in data) / len(data) if data else 0.0


def _is_heading(row: Row) -> bool:
    return not any(_is_page(cell) or _NUMERIC.fullmatch(cell) for cell in row.cells)


def _is_key_value(rows: list[Row]) -> bool:
    """Whether a table is like the metadata: a few rows, each with a label and a value."""
    pairs = _pairs(rows)
    return 0 < len(pairs) <= _METADATA_ROWS and all(
        len(pair) == 2 and not _NUMERIC.fullmatch(pair[0]) and not pair[0][0].isdigit() and not _is_page(pair[0])
        for pair in pairs
    )


def _pairs(rows: list[Row]) -> list[list[str]]:
    return [cells for row in rows if len(cells := list(filter(None, row.cells))) > 1]


def _read_table(sheet: _LoadedSheet, position: int, sheets: list[_LoadedSheet], path: Path) -> Iterator[ExportRow]:
    rows = [row for row in sheet.rows if _is_page(row.cell(position))]
    above = [row for row in sheet.rows if row.line < rows[0].line]
    headings = max(reversed(above), key=lambda row: sum(map(bool, row.cells)), default=Row(0, []))
    for row in rows:
        if BROKEN_CHARACTER in row.cell(position):
            raise ListError(f"line {row.line} has a broken character. Give the export as it was downloaded")
    clicks, impressions = _count_columns(headings, rows, position)
    if clicks is None and impressions is None:
        if not _is_of_page_indexing(rows, position):
            raise ListError(f"{_OTHER_REPORT}. To check its URLs, give it with --seed")
        status = _index_status(sheets, path)
        yield from (ExportRow(row.cell(position), index_status=status) for row in rows)
        return
    place = f"{sheet.name}, " if sheet.name else ""
    for row in rows:
        found = ExportRow(row.cell(position), _count(row, clicks, place), _count(row, impressions, place))
        if headings.line and len(row.cells) > len(headings.cells) and any(row.cells[len(headings.cells) :]):
            raise ListError(f"{place}line {row.line} has more cells than the headings. A comma in a cell needs quotes")
        yield found


def _count_columns(headings: Row, rows: list[Row], url_column: int) -> tuple[int | None, int | None]:
    """The columns of clicks and of impressions, by their headings in the common languages, or else by their place."""
    names = {column: name for column, name in enumerate(headings.cells) if not _names_a_rate(name)}
    names.pop(url_column, None)
    clicks = next((column for column, name in names.items() if _names_clicks(name)), None)
    impressions = next((column for column, name in names.items() if _names_impressions(name)), None)
    if clicks is not None and impressions is not None:
        return clicks, impressions
    numeric = [
        column
        for column in range(max(len(row.cells) for row in rows))
        if sum(bool(_NUMERIC.fullmatch(row.cell(column))) for row in rows) * 2 > len(rows)
    ]
    if len(numeric) not in _NUMBER_COLUMNS:
        return clicks, impressions
    periods = len(numeric) // 4
    by_place = numeric[0], numeric[periods]
    # No page has more clicks than impressions.
    if any((_count(row, by_place[0], "") or 0) > (_count(row, by_place[1], "") or 0) for row in rows):
        raise ListError(f"{_OTHER_REPORT}, or its columns are out of order and not named Clicks and Impressions")
    return by_place


def _count(row: Row, column: int | None, place: str) -> int | None:
    """The number in a cell. A count is whole, so a mark before three digits divides thousands, whichever mark it is."""
    if column is None or (text := row.cell(column).lstrip("'")).lower() in _NO_VALUE:
        return None
    if len(text) < 25 and (grouped := _GROUPED.fullmatch(text)) and grouped[2] in (None, grouped[3]):
        return int(re.sub(r"\D", "", grouped[1]))
    if _PLAIN.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number) and number < 10**15:
        return int(number)
    raise ListError(
        f"{place}line {row.line}: {text[:30]!r} is not a whole number. Give the export as it was downloaded"
    )


def _is_of_page_indexing(rows: list[Row], url_column: int) -> bool:
    """In that report the date of the last crawl follows each URL. Other reports have a name or numbers there."""
    others = [[cell for column, cell in enumerate(row.cells) if column != url_column and cell] for row in rows]
    wide = [cells for cells in others if len(cells) > 1]
    return not wide or any(_DATE.match(first) and not _NUMERIC.fullmatch(second) for first, second, *_ in wide)


def _index_status(sheets: list[_LoadedSheet], path: Path) -> str:
    """The status of every URL in a Page indexing export. It is the issue that the export's metadata names."""
    if len(sheets) == 1:
        beside = [file for file in _files_in(path.parent) if _is_metadata_name(file.name)]
        sheets = list(_sheets(beside[0])) if len(beside) == 1 else []
    metadata = [sheet for sheet in sheets if _is_key_value(sheet.rows) and _url_column(sheet.rows) is None]
    metadata.sort(key=lambda sheet: not _is_metadata_name(sheet.name.rpartition("/")[2]))
    if not metadata or len(pairs := _pairs(metadata[0].rows)) < 2:
        raise ListError(
            "it has neither clicks nor the Metadata table of a Page indexing export. Give the whole download, "
            "or give a plain list with --seed"
        )
    if len(pairs) > 2:
        return pairs[2][1]
    return pairs[1][1] if pairs[1][0].lower() == "issue" else INDEXED
