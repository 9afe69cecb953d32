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
_LOG_SECONDS = 30  # between progress lines in a log: it shows that a crawl is alive, and does not fill the log
_RATE_SAMPLES = 50  # the rate that is shown is over this many updates, so that it is recent and does not flicker
_LINES_AT_ONCE = 2_000  # 300,000 URLs are printed in 0.06 s so, and in 0.09 s one by one
_CLEAR_LINE = "\r\x1b[K"
Piece = str | tuple[str, str]  # text, or a style and text


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _line(stream: TextIO, pieces: tuple[Piece, ...]) -> str:
    coloured = _is_terminal(stream) and not os.environ.get("NO_COLOR")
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


def _write_to_stderr(text: str) -> None:
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:  # a log that cannot be written is no reason to stop a crawl
        discard(sys.stderr)


def say(*pieces: Piece) -> None:
    """A message, on standard error."""
    _write_to_stderr(_line(sys.stderr, pieces) + "\n")


def show(*pieces: Piece) -> None:
    """A line of a result, on standard output."""
    print(_line(sys.stdout, pieces))


def show_each(mark: Piece, texts: Iterable[str]) -> None:
    """Print each text on a line of its own, after `mark`. There may be millions."""
    prefix = _line(sys.stdout, (mark,))
    remaining = iter(texts)
    while batch := list(islice(remaining, _LINES_AT_ONCE)):
        sys.stdout.write(prefix + f"\n{prefix}".join(map(printable, batch)) + "\n")


class _LogLines(logging.Handler):
    """Writes each record to standard error, in place of the progress line, which is then drawn again below it."""

    def emit(self, record: logging.LogRecord) -> None:
        if _is_terminal(sys.stderr):
            _write_to_stderr(_CLEAR_LINE)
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
        self._on_terminal = _is_terminal(sys.stderr)
        self.started = self._logged = time.monotonic()
        self._samples: list[tuple[float, int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._rewrite("")

    def _rewrite(self, text: str) -> None:
        if self._on_terminal:
            _write_to_stderr(_CLEAR_LINE + text[: shutil.get_terminal_size().columns - 1])

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.message:
            self._rewrite("")
            return say(progress.message)
        minutes, seconds = divmod(int(now - self.started), 60)
        text = f"{minutes}:{seconds:02} {progress.stage}"
        if progress.stage == "crawling":
            self._samples = [*self._samples, (now, progress.done)][-_RATE_SAMPLES:]
            then, done = self._samples[0]
            rate = (progress.done - done) / max(now - then, 0.1)
            text += f": {progress.done:,} done, {progress.queued:,} queued, {rate:,.0f}/s, {progress.errors:,} errors"
        elif progress.done:
            text += f": {progress.done:,} URLs"
        if not self._on_terminal and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            say(text)
        return self._rewrite(text)
