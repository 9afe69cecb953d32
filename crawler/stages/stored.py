"""Jobs on stored results. None of them makes a request or takes the lock, so each works while a crawl runs."""

import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TextIO

from msgspec import DecodeError

from crawler import limits, migrations
from crawler.errors import JobError, StateError, UsageError
from crawler.exports.files import write_links
from crawler.model.runs import Run
from crawler.store.runs import read_runs
from crawler.store.state import last_changes
from crawler.summary.record import Summary
from crawler.tables import archive
from crawler.tables import explain as explaining
from crawler.tables.archive import Kept
from crawler.tables.database import spill_folder
from crawler.tables.diff import StreamedDiff, differences, recorded_differences
from crawler.tables.query import Question, bounds_for
from crawler.tables.query_process import Answer, asked
from crawler.tables.reading import open_tables


def latest(out: Path) -> Kept:
    """The results of the last finished run."""
    migrations.prepare_to_read(out)
    if kept := archive.latest(out / "state"):
        return kept
    raise JobError(f"no crawl into {out} has finished yet. Run the same crawl again to resume it")


def summary_of(kept: Kept) -> Summary:
    path = kept.folder / archive.SUMMARY
    try:
        return migrations.stored_summary(path.read_bytes())
    except (OSError, DecodeError) as error:
        raise JobError(f"{path} is damaged ({error}). `sitechart build` writes it anew") from None


def history(out: Path) -> list[Run]:
    migrations.prepare_to_read(out)
    return read_runs(out)


def explain(out: Path, url: str, *, all_links: bool) -> explaining.Explanation:
    with open_tables(latest(out)) as tables:
        return explaining.explain(tables, url, all_links=all_links)


@contextmanager
def query(
    out: Path,
    sql: str,
    parameters: Sequence[object] = (),
    ask: Callable[[Question], AbstractContextManager[Answer]] = asked,
) -> Iterator[Answer]:
    runs = history(out)
    state = out / "state"
    kept = archive.latest(state) if runs else latest(out)
    bounds = bounds_for(max((run.urls or 0 for run in runs), default=0), shutil.disk_usage(state).free)
    try:
        with ask(Question(state, kept, runs, sql, parameters, spill_folder(state), bounds)) as answer:
            yield answer
    except UsageError as error:
        if kept:
            raise
        raise JobError(f"no crawl into {out} has finished yet, so the only table is runs. {error}") from None


def export_links(out: Path, file: TextIO) -> None:
    with open_tables(latest(out), threads=1) as tables:
        write_links(tables, file)


def export_xlsx(out: Path, path: Path) -> list[str]:
    from crawler.exports.workbook import write_workbook

    kept = latest(out)
    with open_tables(kept) as tables:
        return write_workbook(tables, summary_of(kept), path)


@contextmanager
def diff(out: Path, other: Path | None, since: int | str | date | None, *, fields: bool) -> Iterator[StreamedDiff]:
    """With `other`, from the last run in `out` to the last run there."""
    if other and since is not None:
        raise UsageError("--since compares the runs of one folder, so it does not go with two folders")
    for folder in (out, other) if other else ():
        if not (folder / "state").is_dir():
            raise UsageError(f"{folder} holds no crawl. diff takes two folders that were given to --out")
    later = latest(other or out)
    earlier = latest(out) if other else None
    kept = archive.kept_runs(later.folder.parents[1])
    published = _is_published(other or out, later)
    with open_tables(later) as tables:
        if since is not None:
            earlier = _run_since(since, kept, out)
        if earlier:
            yield differences(tables, earlier, same_folder=not other, fields=fields, published=published)
        else:
            yield recorded_differences(tables, kept.get(tables.info.baseline or 0), fields=fields, published=published)


def _is_published(out: Path, kept: Kept) -> bool:
    """A rollback changes this after the tables were written, and a refused `build` leaves its run published."""
    with suppress(StateError):
        if changes := last_changes(out):
            return changes.published
    return kept.info().published


def _run_since(since: int | str | date, kept: dict[int, Kept], out: Path) -> Kept:
    """A date means the last run before that day, in UTC, or else the oldest that is kept."""
    text = str(since).strip()
    if re.fullmatch(r"[0-9]{1,7}", text):
        if int(text) not in kept:
            runs = ", ".join(map(str, kept))
            raise UsageError(f"--since {text}: {out} has no results of that run. It has those of the runs {runs}")
        return kept[int(text)]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(f"--since {text}: expected a run's number, or a date such as 2026-03-05") from None
    start = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if start > time.time() + limits.DAY:
        raise UsageError(f"--since {text}: that is in the future")
    before = [run for run in kept.values() if run.info().ended < start]
    return before[-1] if before else next(iter(kept.values()))
