"""The files that give a run's verdict: status.json, and summary.md and junit.xml for CI.

None may go on giving an earlier run's, not even on a full disk. Where one cannot be written at all, it is removed.
"""

from contextlib import suppress
from pathlib import Path

from msgspec import json, to_builtins

from crawler.model.runs import Run
from crawler.store.disk import write_even_if_full

_FOR_CI = ("summary.md", "junit.xml")


def status_of(site: str, row: Run, problems: list[str]) -> dict[str, object]:
    return {"site": site, **to_builtins(row), "problems": problems}


def write_status(out: Path, status: dict[str, object]) -> None:
    _write_or_remove(out / "status.json", json.format(json.encode(status)) + b"\n")


def withdraw_report(out: Path) -> None:
    """The files are set aside and not deleted, so that their room on the disk is still ours if the run fills it."""
    for name in _FOR_CI:
        with suppress(OSError):
            (out / "report" / name).replace(_aside(out, name))


def forget_withdrawn(out: Path) -> None:
    for name in _FOR_CI:
        with suppress(OSError):
            _aside(out, name).unlink()


def report_failure(out: Path, message: str) -> None:
    """A folder with no report gets none."""
    from crawler.exports import ci

    withdraw_report(out)
    for name, content in zip(_FOR_CI, (ci.failure_markdown(message), ci.failure_junit(message))):
        _write_or_remove(_aside(out, name), content)
        with suppress(OSError):
            _aside(out, name).replace(out / "report" / name)


def _aside(out: Path, name: str) -> Path:
    return out / "report" / f".{name}.old"


def _write_or_remove(path: Path, content: bytes) -> None:
    """Never raises, since that would change the outcome that it is to tell, or hide the error."""
    try:
        write_even_if_full(path, content)
    except OSError:
        with suppress(OSError):
            path.unlink()
