"""A workbook costs no more than its size warrants, whatever its format and whichever option names it."""

import io
import re
import struct
import sys
import zipfile

import pytest

from crawler import api
from crawler.crawl.sources.lists import read_lists
from crawler.crawl.sources.saved_files import ListError, sheets_in
from test_lists import PAGES, SITE, A, B, archive, workbook

needs_limits = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on a process's memory")
LAST_ROW = 1_048_575


def ods(rows):
    prefixes = ("office", "table", "text", "manifest")
    names = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in prefixes)
    sheet = f'<office:spreadsheet><table:table table:name="Pages">{rows}</table:table></office:spreadsheet>'
    return archive({
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f"<manifest:manifest {names}/>",
        "content.xml": f"<office:document-content {names}><office:body>{sheet}</office:body></office:document-content>",
    })  # fmt: skip


def row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def cell(text="", times=1):
    repeated = f'<table:table-cell table:number-columns-repeated="{times}"'
    return (
        f'{repeated} office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else repeated + "/>"
    )


def with_dimension(content, dimension):
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return archive({name: re.sub(rb"<dimension [^>]*>", dimension, book.read(name)) for name in book.namelist()})


def xlsb(*places):
    """A number in each place. Records are a type and a length, both in 7-bit groups, and then their data."""

    def record(kind, data=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    cells = b"".join(
        record(0, struct.pack("<I", line) + bytes(21)) + record(5, struct.pack("<IId", column, 0, 7))
        for line, column in places
    )
    sheet = record(0x9C, struct.pack("<II", 0, 1) + text("rId1") + text("Pages"))
    return archive({
        "xl/_rels/workbook.bin.rels": '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>',  # noqa: E501
        "xl/workbook.bin": record(0x83) + sheet + record(0x90) + record(0x84),
        "xl/worksheets/sheet1.bin": record(0x81) + record(0x94, bytes(16)) + record(0x91) + cells + record(0x92),
    })  # fmt: skip


STRAY = workbook(Pages=[*PAGES, *[[]] * 5000, [*[None] * 16_000, "stray"]])
STRAY_ODS = ods(row(cell(A)) + row(cell(times=78), times=1_048_000) + row(cell(times=77), cell("x")))
COSTLY = {
    "a stray cell": STRAY,
    "no dimension": with_dimension(STRAY, b""),
    "a false dimension": with_dimension(STRAY, b'<dimension ref="A1:B3"/>'),
    "a shared string": workbook(Pages=[["x" * 30_000] * 20] * 1000),
    "ods": STRAY_ODS,
    "repeated rows": ods(row(cell(A), times=LAST_ROW)),
    "repeated cells": ods(row(cell(A, times=16_000), times=5000)),
    "repeated spaces": ods(row(*[cell(A + '<text:s text:c="30000"/>x')] * 16_000)),
    "xlsb": xlsb((0, 0), (LAST_ROW, 50)),
    "the last cell": xlsb((0, 0), (LAST_ROW, 16_383)),
    "in a ZIP": archive({"export/pages.ods": STRAY_ODS}),
    "many in a ZIP": archive({f"{n}.ods": ods(row(cell(A * 50), times=3000)) for n in range(5)}),
}


def rows_of(content):
    return [(sheet.name, *each) for sheet in sheets_in(content, "") for each in sheet.rows]


@needs_limits
@pytest.mark.parametrize("kind", COSTLY)
def test_a_small_file_that_asks_for_much_is_refused(kind):
    with pytest.raises(ListError, match=r"far more memory or time .* stray cell"):
        rows_of(COSTLY[kind])


@needs_limits
@pytest.mark.parametrize("option", ["seed", "moved_from", "search_console"])
def test_the_refusal_names_the_option_and_the_sheet(tmp_path, option):
    (tmp_path / "book.xlsx").write_bytes(STRAY)
    with pytest.raises(api.UsageError, match=rf"--{option.replace('_', '-')} .*book.xlsx: its sheet 'Pages'"):
        read_lists(SITE, api.Options(**{option: str(tmp_path / "book.xlsx")}))


def test_cells_keep_their_places():
    content = workbook(Empty=[], Pages=[[], [None, None, A, None, 3], [None, None, " "], [None, None, B]])
    assert rows_of(content) == [("Pages", 2, ["", "", A, "", "3.0"]), ("Pages", 4, ["", "", B])]
    assert rows_of(xlsb((1, 1))) == [("Pages", 2, ["", "7.0"])]


def test_the_empty_rows_that_libreoffice_adds_cost_nothing():
    content = ods(row(cell(A), cell(times=16_383)) + row(cell(times=16_384), times=LAST_ROW))
    assert rows_of(content) == [("Pages", 1, [A])]


def test_a_large_workbook_is_allowed_more_than_a_small_one(monkeypatch):
    monkeypatch.setattr("crawler.crawl.sources.workbooks._BASE_TEXT", 0)
    assert len(rows_of(workbook(Pages=[[f"{A}/{n}", n, "Indexable"] for n in range(5000)]))) == 5000
