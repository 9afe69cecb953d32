"""The tables in a file that somebody saved: text, CSV, a workbook, a sitemap, or a ZIP of those.

A file is judged by its content, so a workbook named urls.csv is read as a workbook. One that cannot be read raises
`ListError` with the cause.
"""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from crawler import limits
from crawler.codec import decode
from crawler.crawl.sources.workbooks import WorkbookError, Workbooks
from crawler.fetch import files
from crawler.model.findings import FindingCode
from crawler.sitemap import text_lists
from crawler.sitemap.columns import AddressColumn, Heading, address_columns
from crawler.sitemap.protocol import is_unbroken
from crawler.sitemap.read import ARCHIVE_MAGIC, SitemapFormat, open_sitemap
from crawler.sitemap.text_lists import Row

_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "content.xml"})  # xlsx, xlsb and ods
_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".xml", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LOST_DATA = (FindingCode.SITEMAP_TRUNCATED, FindingCode.SITEMAP_PAST_OUR_LIMIT)
# RuntimeError: a password, or a method of compression that Python lacks.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class ListError(Exception):
    """Its message is a clause about the file, whose name and option the caller adds."""


class SavedSheet(NamedTuple):
    name: str  # in the workbook or the archive; empty for a file that can hold only one
    rows: Iterator[Row]


class Table(NamedTuple):
    name: str
    columns: list[AddressColumn]  # those that have addresses in the first rows
    head: list[Row]  # the first rows
    rows: Iterator[Row]  # all rows, from the first


def content_of(path: str | Path) -> bytes:
    file = files.read(path)
    if file.facts.error:
        raise ListError(file.facts.detail or f"it is larger than {limits.SITEMAP_BYTES // limits.MIB} MB")
    return file.body


def sheets_in(content: bytes, name: str) -> Iterator[SavedSheet]:
    """The sheets of a file. Each sheet's rows must be read before the next sheet."""
    if not content.startswith(ARCHIVE_MAGIC):
        yield SavedSheet("", _rows_of_file(content, name))
    elif not content.startswith(b"PK"):
        yield from _sheets(content, Workbooks(len(content)))
    else:
        yield from _in_zip(content, Workbooks(len(content)), nested=False)


def tables_in(content: bytes, name: str) -> Iterator[Table]:
    """The sheets that list addresses."""
    for sheet in sheets_in(content, name):
        if table := _with_addresses(sheet.name, sheet.rows):
            yield table


def _with_addresses(name: str, rows: Iterator[Row]) -> Table | None:
    head = list(islice(rows, text_lists.HEAD_ROWS))
    columns = address_columns(head)
    if name:
        # Search Console's download has a table of queries, some of which look like addresses, and one of its filters.
        columns = [column for column in columns if _is_a_list(column, head)]
    elif not columns:  # the addresses of a plain list may begin far down
        head += rows
        columns = address_columns(
            [row for row in head if any(map(text_lists.is_address, row.cells))][: text_lists.HEAD_ROWS]
        )
    return Table(name, columns, head[: text_lists.HEAD_ROWS], chain(head, rows)) if columns else None


def _is_a_list(column: AddressColumn, rows: list[Row]) -> bool:
    """Whether a column lists pages: its heading says so, or most of its cells are addresses and no queries."""
    if column.names >= Heading.MENTIONS_PAGE:
        return True
    filled = sum(bool(row.cell(column.position)) for row in rows) - bool(column.heading)
    return len(column.addresses) * 2 > filled and not column.heading.startswith(("value", "top quer", "quer"))


def _rows_of_file(content: bytes, name: str) -> Iterator[Row]:
    document = open_sitemap(content, name)
    if document.form is SitemapFormat.INDEX:
        raise ListError("it is a sitemap index. Give it with --sitemap")
    if document.form in (SitemapFormat.URLSET, SitemapFormat.FEED):
        yield from (Row(entry.line, [entry.loc]) for entry in document.entries() if is_unbroken(entry.loc))
        if lost := [fault for fault in document.faults if fault.code is FindingCode.LOC_INVALID]:
            raise ListError(f"{lost[0].message}. Save the file as UTF-8")
        return
    if damage := [fault for fault in document.faults if fault.code in _LOST_DATA or not document.content]:
        raise ListError(damage[0].message if content else "it holds no URL: it is empty")
    text = decode(document.content)
    if "\0" in text[:1000]:
        raise ListError("it is not text in UTF-8 or in UTF-16 with a byte order mark. Save it as CSV UTF-8")
    try:
        yield from text_lists.rows(text, name.removesuffix(".gz"))
    except csv.Error as error:
        raise ListError(f"it is not a list of URLs: {error}") from None


def _in_zip(content: bytes, workbooks: Workbooks, *, nested: bool) -> Iterator[SavedSheet]:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.LIST_BYTES:
                raise ListError(f"it unpacks to more than {limits.LIST_BYTES // limits.MIB} MB")
            if not _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                yield from _sheets(content, workbooks)
            elif not nested:
                for name in sorted(filter(_may_be_a_list, archive.namelist())):
                    yield from _in_member(archive, name, workbooks)
    except _ZIP_FAULTS as error:
        raise ListError(f"it is a ZIP archive or workbook that cannot be read ({error})") from None


def _may_be_a_list(name: str) -> bool:
    """macOS adds a hidden twin of each file to an archive, and Excel a lock file that starts with ~$."""
    return name.lower().endswith(_LIST_SUFFIXES) and not name.rpartition("/")[2].startswith((".", "~$"))


def _in_member(archive: zipfile.ZipFile, name: str, workbooks: Workbooks) -> Iterator[SavedSheet]:
    with archive.open(name) as member:
        content = member.read(limits.SITEMAP_BYTES + 1)
    if len(content) > limits.SITEMAP_BYTES:
        raise ListError(f"{name} is larger than {limits.SITEMAP_BYTES // limits.MIB} MB")
    if content.startswith(b"PK") and content.startswith(ARCHIVE_MAGIC):
        yield from _in_zip(content, workbooks, nested=True)
    elif content.startswith(ARCHIVE_MAGIC):
        yield from _sheets(content, workbooks)
    elif content and open_sitemap(content).form is not SitemapFormat.INDEX:  # its children are members too
        yield SavedSheet(name, _rows_of_file(content, name))


def _sheets(content: bytes, workbooks: Workbooks) -> Iterator[SavedSheet]:
    try:
        yield from map(SavedSheet._make, workbooks.sheets(content))
    except WorkbookError as error:
        raise ListError(str(error)) from None
