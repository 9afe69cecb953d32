"""Writes files so that neither a reader nor a power cut meets half of one: write aside, `sync`, then `rename_over`."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_WINDOWS_WAITS = (0.05, 0.2, 0.5, 1, 2)  # seconds between tries, and so under four in all


def sync(path: Path) -> None:
    """Wait until a file, or the list of names in a folder, is on the disk."""
    is_folder = path.is_dir()
    if is_folder and sys.platform == "win32":  # it cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # there, fsync leaves the data in the drive's cache
            import fcntl

            with suppress(OSError):  # network file systems do not support it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def rename_over(source: Path, target: Path) -> None:
    """Replace a file. Windows refuses while a web server or a virus scanner has it open, so there this tries again."""
    for wait in _WINDOWS_WAITS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


def write_even_if_full(path: Path, lines: bytes, spare: int = 0) -> None:
    """Replace a small text file whole or, on a full disk, write over it in the room that it has.

    The file is padded with `spare` spaces before its last line break, so that it has room to grow when the disk is
    full.
    """
    text = lines.removesuffix(b"\n")
    aside = path.with_name(f".{path.name}.new")
    try:
        aside.write_bytes(text + b" " * spare + b"\n")
        sync(aside)
        rename_over(aside, path)
    except OSError:
        with suppress(OSError):
            aside.unlink()
        _write_over(path, text)


def _write_over(path: Path, text: bytes) -> None:
    """The file grows first, so that it is still whole if there is no room for that."""
    with path.open("ab") as file:
        file.write(b" " * (len(text) + 1 - file.tell()))
    with path.open("r+b") as file:
        file.write(text.ljust(path.stat().st_size - 1) + b"\n")
    sync(path)
