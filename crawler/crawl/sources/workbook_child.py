"""The process that reads one workbook, within the memory, time and output that `workbooks` allows it.

It takes the file on its standard input, and writes JSON lines: the name of each visible sheet, and then its rows as
`[line, cells]`. It imports nothing else of sitechart, so that it starts in a moment.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

UNREADABLE, TOO_COSTLY = 3, 4  # exit codes. The cause of the first is on standard error


def _limit(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError):  # the user's own limit is lower
                resource.setrlimit(kind, (most, most))


def _records(content: bytes) -> Iterator[object]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    for name in [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]:
        yield name
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is not None:
            margin = [""] * sheet.start[1]  # calamine gives the empty rows above the cells, but not the columns
            for line, row in enumerate(sheet.iter_rows(), 1):
                if row.count("") < len(row):
                    while row[-1] == "":
                        row.pop()
                    yield line, [*margin, *map(str, row)]
        del sheet  # before the next is loaded


def main(memory: int, seconds: int, output: int) -> int:
    from python_calamine import CalamineError

    content = sys.stdin.buffer.read()
    _limit(memory, seconds)
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    try:
        with os.fdopen(sys.stdout.fileno(), "wb") as out:  # buffered, whatever PYTHONUNBUFFERED says
            for record in _records(content):
                line = f"{encode(record)}\n".encode()
                if (output := output - len(line)) < 0:
                    return TOO_COSTLY
                out.write(line)
                if isinstance(record, str):  # so that the sheet can be named if it ends this process
                    out.flush()
    except MemoryError:
        return TOO_COSTLY
    except CalamineError as error:
        print(error, file=sys.stderr)
        return TOO_COSTLY if "limit exceeded" in str(error) else UNREADABLE  # its own limits have no type of error
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
