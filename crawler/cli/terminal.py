"""Writing to a terminal or a log. A site's text is escaped here, so it can never act as a control sequence."""

import io
import logging
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Self, TextIO

from crawler.model.runs import Progress
from crawler.text import printable

_COLOURS = {"bold": "1", "dim": "2", "error": "1;31", "warning": "33", "notice": "34", "good": "32"}
_LOG_SECONDS = 30
Piece = str | tuple[str, str]  # text, or a style and text


def _is_live(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _line(stream: TextIO, pieces: tuple[Piece, ...]) -> str:
    coloured = _is_live(stream) and not os.environ.get("NO_COLOR")
    styled = (("", piece) if isinstance(piece, str) else piece for piece in pieces)
    return "".join(
        f"\x1b[{_COLOURS[style]}m{printable(text)}\x1b[0m" if style and coloured else printable(text)
        for style, text in styled
    )


def open_streams() -> None:
    """A stream that was closed at the start, as by `2>&-`, discards its text. Results are always UTF-8."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", write_through=False)


def discard(stream: TextIO) -> None:
    """Give up on a stream. Python would otherwise flush it again at exit, fail, and change the exit code to 120."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """Print a result. A reader that stops early, as `head` does, ends the printing and changes no exit code."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        discard(sys.stdout)


def _tell(text: str) -> None:
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:  # a log that cannot be written is no reason to stop a crawl
        discard(sys.stderr)


def say(*pieces: Piece) -> None:
    """A message, on standard error."""
    _tell(_line(sys.stderr, pieces) + "\n")


def show(*pieces: Piece) -> None:
    """A line of a result, on standard output."""
    print(_line(sys.stdout, pieces))


def show_each(mark: Piece, texts: Iterable[str]) -> None:
    """Lines by the million."""
    prefix = _line(sys.stdout, (mark,))
    remaining = iter(texts)
    while batch := list(islice(remaining, 2000)):
        sys.stdout.write(prefix + f"\n{prefix}".join(map(printable, batch)) + "\n")


class _LogLines(logging.Handler):
    """Writes each record to standard error, in place of the progress line, which is then drawn again below it."""

    def emit(self, record: logging.LogRecord) -> None:
        if _is_live(sys.stderr):
            _tell("\r\x1b[K")
        say(("dim", time.strftime("%H:%M:%S ", time.localtime(record.created))), record.getMessage())
        if record.exc_info:
            for line in logging.Formatter().formatException(record.exc_info).split("\n"):
                say("  ", line)


@contextmanager
def logging_to_stderr(verbose: bool) -> Iterator[None]:
    """The log is shown only with --verbose. Without it, what the user must know is in the summary."""
    logger = logging.getLogger("crawler")
    handler = _LogLines() if verbose else logging.NullHandler()
    level = logger.level
    logger.addHandler(handler)
    if verbose:
        logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class Display:
    """One line that rewrites itself on a terminal; under cron, a plain line now and then."""

    def __init__(self) -> None:
        self._live = _is_live(sys.stderr)
        self.started = self._logged = time.monotonic()
        self._samples: list[tuple[float, int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._rewrite("")

    def _rewrite(self, text: str) -> None:
        if self._live:
            _tell("\r\x1b[K" + text[: shutil.get_terminal_size().columns - 1])

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.message:
            self._rewrite("")
            return say(progress.message)
        minutes, seconds = divmod(int(now - self.started), 60)
        text = f"{minutes}:{seconds:02} {progress.stage}"
        if progress.stage == "crawling":
            self._samples = [*self._samples[-49:], (now, progress.done)]
            then, done = self._samples[0]
            rate = (progress.done - done) / max(now - then, 0.1)
            text += f": {progress.done:,} done, {progress.queued:,} queued, {rate:,.0f}/s, {progress.errors:,} errors"
        elif progress.done:
            text += f": {progress.done:,} URLs"
        if not self._live and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            say(text)
        return self._rewrite(text)
