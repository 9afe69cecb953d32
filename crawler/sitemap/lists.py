"""Lists of URLs: text sitemaps, and what people save from a spreadsheet or Search Console."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

# A full URL, one without its scheme, or a path.
_ADDRESS = re.compile(r"https?://\S|/[^/]|/$|(?:[a-z0-9-]+\.)+(?:[a-z]{2,}|\d+:\d+)(?::\d+)?/|www\.\S+$", re.I)
_HAS_ADDRESS = re.compile(r"""https?://|www\.|(?:^|[,;\t|])["' ]*(?:[a-z0-9.:-]+\.[a-z0-9:]+)?/(?!\d+/\d)""", re.I)
_HEADING = re.compile(r"\b(?:urls?|address|pages?|loc|location|links?|path)\b", re.I)
_DELIMITERS = "\t;,|"
_PADDING = " \t\u00a0\u200b\ufeff"


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def _delimiter(lines: list[str], is_table: bool) -> str:
    """Commas and semicolons are legal in URLs, so they divide cells only where the file shows that they do."""
    if lines and (declared := re.match(r'"?sep=(.)', lines[0])):
        return declared[1]
    filled = [line for line in lines[:200] if line.strip() and not line.startswith("#")]
    rows = [line for line in filled if _HAS_ADDRESS.search(line)]
    above = filled[: filled.index(rows[-1])] if rows else []
    headers = [line for line in above if not _HAS_ADDRESS.search(line)]
    for mark in sorted(_DELIMITERS, key=lambda mark: not (headers and mark in headers[-1])):
        if sum(mark in row for row in rows) * 2 > len(rows):
            outside_urls = all(row.endswith(mark) or not row.lower().startswith("http") for row in rows)
            if is_table or mark == "\t" or outside_urls or any(mark in header for header in headers):
                return mark
    return "\t"


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if not (row and row[0].startswith("#") and not any(map(is_address, row))):
            yield reader.line_num, [cell.strip(_PADDING) for cell in row]


def cells(text: str, name: str) -> Iterator[tuple[int, str, bool]]:
    """Line number, text, and whether the line holds more, for each filled cell of the column with the addresses.

    Raises `csv.Error` for a quote that never closes.
    """
    lines = re.split(r"\r\n?|\n", text)
    delimiter = _delimiter(lines, name.lower().endswith((".csv", ".tsv")))
    counts: Counter[int] = Counter()
    headed: list[int] = []
    for _, row in _rows(lines[:200], delimiter):
        found = [column for column, cell in enumerate(row) if is_address(cell)]
        counts.update(found)
        if not counts:
            headed = [column for column, cell in enumerate(row) if _HEADING.search(cell)] or headed
    column = next((each for each in headed if counts[each]), max(sorted(counts), key=counts.__getitem__, default=0))
    for number, row in _rows(lines, delimiter):
        if column < len(row) and row[column]:
            yield number, row[column], len(row) > 1
