"""The tables in a file that somebody saved: text, CSV, a workbook, a sitemap, or a ZIP of those.

A file is judged by its content. One that cannot be read raises `ListError` with the cause.
"""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from crawler import limits
from crawler.codec import decode
from crawler.fetch import files
from crawler.findings import FindingCode
from crawler.sitemap import lists
from crawler.sitemap.columns import Column, address_columns
from crawler.sitemap.lists import Row
from crawler.sitemap.read import ARCHIVE_MAGIC, SitemapFormat, open_sitemap

_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "content.xml"})
_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".xml", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LOST_DATA = (FindingCode.SITEMAP_TRUNCATED, FindingCode.SITEMAP_PAST_OUR_LIMIT)
_EXTENT = re.compile(r'dimension ref="(?:[A-Z]+[0-9]+:)?([A-Z]{1,3})([0-9]{1,7})"')
_MOST_EMPTY_CELLS = 3_000_000
# RuntimeError: a password, or a method of compression that Python lacks.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class ListError(Exception):
    """Its message is a clause about the file, whose name and option the caller adds."""


class Sheet(NamedTuple):
    name: str  # in the workbook or the archive; empty for a file that can hold only one
    rows: Iterator[Row]


class Table(NamedTuple):
    name: str
    columns: list[Column]  # those with addresses, by the first rows
    rows: Iterator[Row]


def content_of(path: str | Path) -> bytes:
    file = files.read(path)
    if file.facts.error:
        raise ListError(file.facts.detail or f"it is larger than {limits.SITEMAP_BYTES // limits.MIB} MB")
    return file.body


def sheets_in(content: bytes, name: str) -> Iterator[Sheet]:
    """Each sheet's rows must be read before the next sheet."""
    if not content.startswith(ARCHIVE_MAGIC):
        yield Sheet("", _rows_of_file(content, name))
    elif not content.startswith(b"PK"):
        yield from _sheets(content)
    else:
        yield from _in_zip(content, nested=False)


def tables_in(content: bytes, name: str) -> Iterator[Table]:
    """The sheets that list addresses."""
    for sheet in sheets_in(content, name):
        if table := _with_addresses(sheet.name, sheet.rows):
            yield table


def _with_addresses(name: str, rows: Iterator[Row]) -> Table | None:
    head = list(islice(rows, lists.HEAD_ROWS))
    columns = address_columns(head)
    if name:
        # Search Console's download has a table of queries, some of which look like addresses, and one of its filters.
        columns = [column for column in columns if _is_a_list(column, head)]
    elif not columns:  # the addresses of a plain list may begin far down
        head += rows
        columns = address_columns([row for row in head if any(map(lists.is_address, row.cells))][: lists.HEAD_ROWS])
    return Table(name, columns, chain(head, rows)) if columns else None


def _is_a_list(column: Column, rows: list[Row]) -> bool:
    if column.rank >= 2:
        return True
    filled = sum(bool(row.cell(column.position)) for row in rows) - bool(column.heading)
    return len(column.addresses) * 2 > filled and not column.heading.startswith(("value", "top quer", "quer"))


def _rows_of_file(content: bytes, name: str) -> Iterator[Row]:
    document = open_sitemap(content, name)
    if document.form is SitemapFormat.INDEX:
        raise ListError("it is a sitemap index. Give it with --sitemap")
    if document.form in (SitemapFormat.URLSET, SitemapFormat.FEED):
        yield from (Row(entry.line, [entry.loc]) for entry in document.entries())
        return
    if damage := [fault for fault in document.faults if fault.code in _LOST_DATA or not document.content]:
        raise ListError(damage[0].message if content else "it holds no URL: it is empty")
    text = decode(document.content)
    if "\0" in text[:1000]:
        raise ListError("it is not text in UTF-8 or in UTF-16 with a byte order mark. Save it as CSV UTF-8")
    try:
        yield from lists.rows(text, name.removesuffix(".gz"))
    except csv.Error as error:
        raise ListError(f"it is not a list of URLs: {error}") from None


def _in_zip(content: bytes, *, nested: bool) -> Iterator[Sheet]:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.LIST_BYTES:
                raise ListError(f"it unpacks to more than {limits.LIST_BYTES // limits.MIB} MB")
            if not _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                _check_extent(archive)
                yield from _sheets(content)
            elif not nested:
                for name in sorted(filter(_may_be_a_list, archive.namelist())):
                    yield from _in_member(archive, name)
    except _ZIP_FAULTS as error:
        raise ListError(f"it is a ZIP archive or workbook that cannot be read ({error})") from None


def _check_extent(workbook: zipfile.ZipFile) -> None:
    """calamine makes room for every cell up to the farthest one, so one stray cell could cost gigabytes."""
    for name in workbook.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with workbook.open(name) as sheet:
                extent = _EXTENT.search(sheet.read(4096).decode(errors="replace"))
            if not extent:
                continue
            columns = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(extent[1])))
            if columns * int(extent[2]) > max(_MOST_EMPTY_CELLS, workbook.getinfo(name).file_size):
                raise ListError(
                    f"a sheet reaches as far as cell {extent[1]}{extent[2]}. Delete the stray cells, or save it as CSV"
                )


def _may_be_a_list(name: str) -> bool:
    """macOS adds a hidden twin of each file."""
    return name.lower().endswith(_LIST_SUFFIXES) and not name.rpartition("/")[2].startswith((".", "~$"))


def _in_member(archive: zipfile.ZipFile, name: str) -> Iterator[Sheet]:
    with archive.open(name) as member:
        content = member.read(limits.SITEMAP_BYTES + 1)
    if len(content) > limits.SITEMAP_BYTES:
        raise ListError(f"{name} is larger than {limits.SITEMAP_BYTES // limits.MIB} MB")
    if content.startswith(b"PK") and content.startswith(ARCHIVE_MAGIC):
        yield from _in_zip(content, nested=True)
    elif content.startswith(ARCHIVE_MAGIC):
        yield from _sheets(content)
    elif content and open_sitemap(content).form is not SitemapFormat.INDEX:  # its children are members too
        yield Sheet(name, _rows_of_file(content, name))


def _sheets(content: bytes) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                values = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                cells = ([lists.trimmed(str(value)) for value in row] for row in values)
                rows = (Row(line, row) for line, row in enumerate(cells, 1) if any(row))
                yield Sheet(sheet.name, rows)
    except CalamineError as error:
        raise ListError(f"it is a workbook that cannot be read ({error})") from None
