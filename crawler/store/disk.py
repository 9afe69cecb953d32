"""Writing files so that neither a reader nor a power cut meets half of one."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_WINDOWS_WAITS = (0.05, 0.2, 0.5, 1, 2)  # seconds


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
    """Windows refuses while a web server or a virus scanner has the target open, which is seldom for long."""
    for wait in _WINDOWS_WAITS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


def write_whole(path: Path, content: bytes) -> None:
    aside = path.with_name(f".{path.name}.new")
    aside.write_bytes(content)
    sync(aside)
    rename_over(aside, path)
