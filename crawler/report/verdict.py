"""What CI shows of a run that failed. Left alone, summary.md and junit.xml would still give the last run's verdict."""

from contextlib import suppress
from pathlib import Path

from crawler.report import ci


def report_failure(out: Path, message: str) -> None:
    """Never raises, since the failure itself must still be told. A folder with no report gets none."""
    for name, content in (("summary.md", ci.failure_markdown(message)), ("junit.xml", ci.failure_junit(message))):
        path = out / "report" / name
        with suppress(OSError):
            path.unlink(missing_ok=True)  # which works on a full disk too
            path.write_bytes(content)
