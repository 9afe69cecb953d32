"""Where the tables of each run are kept, and for how long.

`state/results/RUN.EDITION` holds the tables of one run. A folder gets that name only when it is whole, and no file in
it changes afterwards: `build` writes the next edition. The latest run has every table. Earlier runs keep only what
`diff --since` reads: the last 30 of them, and before those one a month for two years.
"""

import os
import re
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from crawler import limits
from crawler.errors import JobError
from crawler.web.scope import Rules

INFO = "run.json"
SUMMARY = "summary.json"
_KEPT_FILES = (INFO, "pages.parquet", "findings.parquet", "ignored.parquet", "changes.parquet")
_NAME = re.compile(r"(\d+)\.(\d+)")


class RunInfo(Struct, frozen=True, kw_only=True):
    """What the tables alone do not say about a run. Part of the state format: add fields with defaults."""

    run: int
    ended: int
    rules: Rules
    drop_params: tuple[str, ...]
    sitemaps: tuple[str, ...]  # the existing sitemap files, in the order in which they were read
    version: int = 1  # of the tables; see `crawler.tables.schema`
    columns: dict[str, tuple[str, ...]] = {}  # by table: those that it filled
    cut: bool  # a limit or --only-listed left URLs unfetched
    uncheckable: tuple[str, ...] = ()  # the finding codes that this run lacked the means to check again
    baseline: int | None = None  # the run that its changes are counted from
    first: bool = True  # no sitemaps had been published before it
    published: bool = False  # by the crawl, or by a later `build`


class Kept(NamedTuple):
    run: int
    edition: int
    folder: Path

    def info(self) -> RunInfo:
        path = self.folder / INFO
        try:
            return json.decode(path.read_bytes(), type=RunInfo)
        except (OSError, DecodeError) as error:
            raise JobError(f"{path} is damaged ({error}). `sitechart build` writes the last run's anew") from None


def _root(state: Path) -> Path:
    return state.absolute() / "results"


def _editions(state: Path) -> list[Kept]:
    names = ((_NAME.fullmatch(folder.name), folder) for folder in _root(state).glob("*"))
    return sorted(Kept(int(name[1]), int(name[2]), folder) for name, folder in names if name)


def kept_runs(state: Path) -> dict[int, Kept]:
    """The newest edition of each run, oldest run first."""
    return {kept.run: kept for kept in _editions(state)}


def latest(state: Path) -> Kept | None:
    return max(_editions(state), default=None)


def new_folder(state: Path) -> Path:
    """An empty folder to write tables into. Only the holder of the state's lock may call this."""
    folder = _root(state) / "new"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def share(table: Path, folder: Path) -> None:
    """Give another folder a table's file. It never changes, so one file can serve both where the disk allows that."""
    try:
        os.link(table, folder / table.name)
    except OSError:
        shutil.copyfile(table, folder / table.name)


def seal(folder: Path, info: RunInfo, summary: bytes) -> None:
    """The last writes, so that `commit` needs no room on the disk."""
    (folder / INFO).write_bytes(json.encode(info))
    (folder / SUMMARY).write_bytes(summary)


def commit(state: Path, folder: Path, info: RunInfo) -> None:
    """Make the sealed tables in `folder` the latest, and drop what is no longer kept."""
    editions = [kept.edition for kept in _editions(state) if kept.run == info.run]
    newest = folder.rename(folder.with_name(f"{info.run}.{max(editions, default=0) + 1}"))
    earlier = {run: kept for run, kept in kept_runs(state).items() if run < info.run}
    ended = {info.run: info.ended}
    for run, kept in earlier.items():
        try:
            ended[run] = kept.info().ended
        except JobError:
            continue  # nothing can be compared with it, so it goes
    wanted = runs_to_keep(ended, info.ended) | {info.baseline}
    for kept in _editions(state):
        if kept.run in wanted and kept == earlier.get(kept.run):
            _keep_only(kept.folder, _KEPT_FILES)
        elif kept.folder != newest:
            shutil.rmtree(kept.folder, ignore_errors=True)
    for spill in state.glob("spill-*"):
        with suppress(OSError):  # a reader may be removing its own
            if abs(time.time() - spill.stat().st_mtime) > limits.DAY:  # left by a command that was killed
                shutil.rmtree(spill)


def runs_to_keep(ended: Mapping[int, int], now: int) -> set[int]:
    """`ended` has the time of each run. The clock may be wrong in any one, so the run before this one must agree."""
    runs = sorted(ended)
    last_two = [now, *(ended[run] for run in runs[-2:])]
    first_of_month: dict[str, int] = {}
    for run in runs:
        if min(last_two) - limits.KEPT_MONTHLY <= ended[run] <= max(last_two):
            first_of_month.setdefault(f"{datetime.fromtimestamp(ended[run], UTC):%Y-%m}", run)
    return {*runs[-limits.KEPT_RUNS :], *first_of_month.values()}


def _keep_only(folder: Path, names: Collection[str]) -> None:
    for path in folder.iterdir():
        if path.name not in names:
            with suppress(OSError):  # Windows refuses while a reader has it open; the next run tries again
                path.unlink()
