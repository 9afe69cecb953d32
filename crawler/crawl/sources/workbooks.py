"""The sheets of a workbook of any format, at a cost in proportion to the size of its file.

calamine makes room for every cell up to the farthest one, and writes out whatever a file says is repeated or shared. So
a few hundred bytes can ask for gigabytes, in a different way in each format, and a failed allocation ends the process.
Each workbook is therefore read by a child process, whose memory and time the operating system limits.
"""

import math
import os
import subprocess
import sys
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby

from msgspec import DecodeError, json

from crawler import limits
from crawler.crawl.sources import workbook_child
from crawler.sitemap.text_lists import Row, trimmed

# Each allowance is a base, and so much for each byte of the file that the user gave. Large exports took about 25
# bytes of memory, 15 bytes of text and up to 3 microseconds for each of theirs.
_BASE_MEMORY, _MEMORY_PER_BYTE = 256 * limits.MIB, 128
_BASE_TEXT, _TEXT_PER_BYTE = 4 * limits.MIB, 64
_BASE_SECONDS, _SECONDS_PER_BYTE = 3, 10e-6

_decode_name = json.Decoder(str).decode
_decode_row = json.Decoder(tuple[int, list[str]]).decode


class WorkbookError(Exception):
    """Its message is a clause about the file."""


class Workbooks:
    """Reads the workbooks of one given file. Those in a ZIP share one allowance, set by the ZIP's packed size."""

    def __init__(self, file_bytes: int) -> None:
        self._file_bytes = file_bytes
        self._memory = min(_BASE_MEMORY + _MEMORY_PER_BYTE * file_bytes, limits.WORKBOOK_MEMORY)
        self._text = min(_BASE_TEXT + _TEXT_PER_BYTE * file_bytes, limits.LIST_BYTES)
        self._seconds = _BASE_SECONDS + _SECONDS_PER_BYTE * file_bytes

    def sheets(self, content: bytes) -> Iterator[tuple[str, Iterator[Row]]]:
        """The name and the filled rows of each visible sheet. Its rows must be read before the next sheet."""
        name = ""
        for is_name, lines in groupby(BytesIO(self._read(content)), _is_name):
            if is_name:
                *_, name = map(_decode_name, lines)  # a sheet without rows is passed over
            else:
                rows = (Row(line, list(map(trimmed, cells))) for line, cells in map(_decode_row, lines))
                yield name, (row for row in rows if any(row.cells))

    def _read(self, content: bytes) -> bytes:
        if self._seconds <= 0:
            raise self._too_costly(b"")
        allowance = map(str, (self._memory, math.ceil(self._seconds), self._text))
        command = [sys.executable, "-P", workbook_child.__file__, *allowance]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "RUST_BACKTRACE": "0"}
        before = _seconds_of_children()
        try:
            child = subprocess.run(command, input=content, capture_output=True, env=environment, check=False)
        except OSError as error:
            raise WorkbookError(f"the process that reads workbooks did not start ({error})") from None
        self._seconds -= _seconds_of_children() - before
        self._text -= len(child.stdout)
        if child.returncode == workbook_child.TOO_COSTLY or child.returncode < 0:  # a signal: out of memory or time
            raise self._too_costly(child.stdout)
        if child.returncode:
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkbookError(f"it is a workbook that cannot be read ({cause[:200]})")
        return child.stdout

    def _too_costly(self, output: bytes) -> WorkbookError:
        if self._memory == limits.WORKBOOK_MEMORY:
            cost = f"is past sitechart's limit of {limits.WORKBOOK_MEMORY // limits.MIB:,} MB of memory for a workbook"
        else:
            cost = f"takes far more memory or time than a file of {self._file_bytes:,} bytes should"
        return WorkbookError(
            f"{_last_sheet(output)} {cost}. The usual cause is a stray cell far from the others, or cells that are "
            "repeated very often. Delete them, or save the sheet as CSV"
        )


def _is_name(line: bytes) -> bool:
    return line.startswith(b'"')


def _last_sheet(output: bytes) -> str:
    """Words for the sheet that the child was reading when it ended, or for the workbook if it reached none."""
    line = output[output.rfind(b'\n"') + 1 :].partition(b"\n")[0]
    try:
        return f"its sheet {_decode_name(line)[:50]!r}"
    except DecodeError:
        return "the workbook"


def _seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
