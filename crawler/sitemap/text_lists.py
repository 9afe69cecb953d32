"""The rows of a list of URLs in text: a text sitemap, or CSV that was saved from a spreadsheet or Search Console.

Commas and semicolons are legal in URLs, so they divide cells only where the file shows that they do: by its name, a
heading, or a second URL in every row. In urls.txt, "https://a.example/x,y" is one cell, and in urls.csv it is two.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from crawler import limits

# A full URL, one without its scheme, or a path.
_ADDRESS = re.compile(
    r"https?://\S|/[^/]|/$|//\w[\w.:-]*/|(?:[a-z0-9-]+\.)+(?:[a-z]{2,}|\d+:\d+)(?::\d+)?/|www\.\S+$", re.I
)
# Whether a line has an address in any cell. The look-ahead leaves out a date such as 1/5/2024.
_HAS_ADDRESS = re.compile(r"""https?://|www\.|(?:^|[,;\t|])["' ]*(?:[a-z0-9.:-]+\.[a-z0-9:]+)?/(?!\d+/\d)""", re.I)
_IS_PROSE = re.compile(r"[:<]|/\S")  # such a line is a title, a script's warning or a damaged address, and not headings
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_DELIMITERS = "\t;,|"
# With the no-break space, zero-width space and byte order mark that copying leaves.
_PADDING = " \t\r\n\u00a0\u200b\ufeff"
_LONGEST_LINE = limits.MIB  # far more than any row of URLs, so a longer line shows a file of another kind
_JUDGED_LENGTH = 4_000  # of each line, in judging the delimiter. It holds the longest URL and the cells after it
HEAD_ROWS = 200  # the delimiter and the columns are judged by this many rows, so that the rest can be streamed


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class TooManyLinesError(csv.Error):
    pass


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def trimmed(cell: str) -> str:
    return cell.strip(_PADDING)


def _lines(text: str) -> Iterator[str]:
    for number, match in enumerate(_LINE.finditer(text), 1):
        if number > limits.SITEMAP_ENTRIES and match[0]:
            raise TooManyLinesError(f"it is past sitechart's limit of {limits.SITEMAP_ENTRIES:,} lines")
        if match.end() - match.start() > _LONGEST_LINE:
            raise csv.Error(f"line {number} is over {_LONGEST_LINE:,} characters long")
        yield match[1] + "\n"


def _delimiter(lines: list[str], is_table: bool) -> str | None:
    """The mark that divides the cells of these first lines, or None. `is_table`: the file's name says CSV or TSV."""
    if lines and (declared := re.match(r'"?sep=([^\w"\n])', lines[0])):  # Excel's first line, sep=;
        return declared[1]
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    rows = [line for line in filled if _HAS_ADDRESS.search(line)]
    if not rows:
        return max(_DELIMITERS, key=lambda mark: sum(mark in line for line in filled))
    above = filled[: filled.index(rows[-1])]
    headers = [line for line in above if not _HAS_ADDRESS.search(line)]
    # A mark that the last line of headings has is tried first, and it must be in more than half of the rows.
    for mark in sorted(_DELIMITERS, key=lambda mark: not (headers and mark in headers[-1])):
        if sum(mark in row for row in rows) * 2 > len(rows):
            outside_urls = all(_divides(mark, row) for row in rows)
            in_heading = any(mark in header and not _IS_PROSE.search(header) for header in headers)
            if is_table or mark == "\t" or outside_urls or in_heading:
                return mark
    return None


def _divides(mark: str, row: str) -> bool:
    """Whether a mark in a row is not simply part of its one address."""
    if row.count('"') == 1:  # a stray quote hides the address, and is no sign of a cell
        row = row.replace('"', "")
    first, _, rest = row.partition(mark)
    return not is_address(first) or not rest or rest.lstrip().lower().startswith(("http://", "https://", "/"))


def rows(text: str, name: str, *, by_line: bool = False) -> Iterator[Row]:
    """The rows that hold anything but a comment. Raises `csv.Error` for text that cannot be a list.

    With `by_line`, text without columns is not read as CSV, so that a stray quote or tab costs only its own line.
    """
    head = [line[:_JUDGED_LENGTH].rstrip("\n") for line in islice(_lines(text), HEAD_ROWS)]
    delimiter = _delimiter(head, name.lower().endswith((".csv", ".tsv")))
    if by_line and not delimiter:
        for line, whole in enumerate(_lines(text), 1):
            cell = whole.strip(_PADDING)
            if cell and cell[0] != "#":
                yield Row(line, [cell[1:-1] if cell[0] == cell[-1] == '"' else cell])
        return
    reader = csv.reader(_lines(text), delimiter=delimiter or "\t", skipinitialspace=True)
    line = 1
    for row in reader:
        cells = [cell.strip(_PADDING) for cell in row]
        if reader.line_num > line and any("\n" in cell and is_address(cell) for cell in row):
            raise csv.Error(f"a quote in line {line} does not close")
        if any(cells) and not (cells[0].startswith("#") and not any(map(is_address, cells))):
            yield Row(line, cells)
        line = reader.line_num + 1
