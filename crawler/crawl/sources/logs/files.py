"""Log files, plain or gzip, read a block at a time so that memory does not grow with them."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from w3lib.encoding import read_bom

from crawler.codec import GZIP_MAGIC
from crawler.crawl.sources.logs.combined import read_combined
from crawler.crawl.sources.logs.hits import Lines
from crawler.crawl.sources.logs.json_lines import read_json_lines
from crawler.errors import UsageError

_BLOCK = 1 << 22  # characters. Some 20,000 lines share the cost of each numpy call, and their columns stay small
_LONGEST_LINE = 1 << 16  # by which a block may grow to end on a whole line. A file may have no line breaks at all
_BLANK_LINE = re.compile(r"\n(?=\n)")


class Block(NamedTuple):
    lines: int  # that are not empty
    good: Lines


def blocks(path: str) -> Iterator[Block]:
    """Raises `UsageError` for a file that cannot be read, or that has lines and no good one."""
    lines = good_lines = 0
    for text in _texts(path):
        for block in _read_block(text):
            lines += block.lines
            good_lines += block.good.number
            yield block
    if lines and not good_lines:
        raise UsageError(
            f"--access-log {path}: no line is in the combined format, or JSON with a request, a status and a user agent"
        )


def is_pipe(path: str) -> bool:
    """Whether it can be read only once."""
    return Path(path).is_fifo() or Path(path).is_char_device()


def without_copies(paths: Iterable[str]) -> list[str]:
    """Leave out each file whose text is that of another, or its beginning: a log may have grown since it was copied."""
    kept: dict[str, str | None] = {}  # the first line of each
    for path in paths:
        first_line = None if is_pipe(path) else next(_texts(path), "").partition("\n")[0]
        alike = [other for other, line in kept.items() if first_line and line == first_line]
        if not any(_begins_with(other, path) for other in alike):
            for other in alike:
                if _begins_with(path, other):
                    del kept[other]
            kept[path] = first_line
    return list(kept)


def _begins_with(path: str, other: str) -> bool:
    """Whether one file's text begins with the other's. Equal texts are cut into blocks at the same places."""
    texts = _texts(path)
    return all(next(texts, "").startswith(text) for text in _texts(other))


def _texts(path: str) -> Iterator[str]:
    """Whole lines, a block at a time."""
    try:
        with ExitStack() as stack:
            file: io.BufferedReader | gzip.GzipFile = stack.enter_context(Path(path).open("rb"))
            if file.peek(2).startswith(GZIP_MAGIC):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            encoding, mark = read_bom(file.peek(4)[:4] or b" ")
            file.read(len(mark or b""))
            reader = io.TextIOWrapper(file, encoding or "utf-8", errors="replace")
            while text := reader.read(_BLOCK):
                yield text + reader.readline(_LONGEST_LINE)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"--access-log {path}: its gzip data is damaged or ends early") from None
    except OSError as error:
        raise UsageError(f"--access-log {path}: cannot read it: {error.strerror}") from None


def _read_block(text: str) -> Iterator[Block]:
    """A server can change its format within one file, so the lines that one format leaves are tried as the other."""
    text = text.strip("\n")
    lines = text.count("\n") + 1 if text else 0
    readers = (read_json_lines, read_combined) if text.startswith("{") else (read_combined, read_json_lines)
    good = readers[0](text)
    if good.number < lines:
        lines -= len(_BLANK_LINE.findall(text))
    yield Block(lines, good)
    if good.number < lines and (text.startswith("{") or "\n{" in text) and (others := readers[1](text)).number:
        yield Block(0, others)
