"""The Python API. Each function is one command; docs/api.md shows them in use.

They raise `UsageError` for wrong options and `JobError` when the job cannot be done. Sitemaps that were refused,
or findings that reached `fail_on`, are results and not errors.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from crawler import loop
from crawler.config import OPTIONS, Options, from_file, suggest
from crawler.errors import JobError, SitechartError, UsageError
from crawler.model.findings import Finding
from crawler.model.runs import Progress, Run

# Each job imports only its own stages, which keeps the short commands short.
if TYPE_CHECKING:
    from crawler.stages.reading import Validation
    from crawler.summary.record import Summary
    from crawler.tables.diff import Diff
    from crawler.tables.explain import Explanation

__all__ = [
    "Finding", "JobError", "Options", "Progress", "Run", "SitechartError", "UsageError", "build", "crawl",
    "crawl_async", "diff", "explain", "export_links", "export_xlsx", "history", "load_options", "query", "rollback",
    "urls", "validate", "validate_async",
]  # fmt: skip

OnProgress = Callable[[Progress], None]


def _quiet(_: object) -> None:
    pass


def _outside_a_loop(name: str) -> None:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise UsageError(f"{name}() would block the running event loop. Use its async form, or asyncio.to_thread")


def load_options(path: str | Path) -> Options:
    """The options in a TOML file, without its `url`."""
    return Options(**{name: value for name, value in from_file(path).items() if name != "url"})


def crawl(url: str, options: Options | None = None, *, on_progress: OnProgress = _quiet) -> "Summary":
    """Crawl a site, write the report, and publish the sitemaps."""
    from crawler.stages import crawling

    _outside_a_loop("crawl")
    return crawling.run(url, options or Options(), on_progress, None)


async def crawl_async(url: str, options: Options | None = None, *, on_progress: OnProgress = _quiet) -> "Summary":
    """`crawl` in a thread, so that the audit never blocks your loop. A cancelled crawl can be resumed."""
    from crawler.stages import crawling

    stop = threading.Event()
    own_loop = asyncio.get_running_loop()

    def relay(progress: Progress) -> None:
        if stop.is_set():
            raise asyncio.CancelledError
        own_loop.call_soon_threadsafe(on_progress, progress)

    job = asyncio.ensure_future(asyncio.to_thread(crawling.run, url, options or Options(), relay, stop))
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(job, return_exceptions=True)  # so that the folder is free when we return
        raise


def build(out: str | Path, *, on_progress: OnProgress = _quiet, **changes: Any) -> "Summary":
    """Write the sitemaps and the report again from the stored crawl, with these of its options changed."""
    from crawler.stages import building

    for name in changes.keys() - OPTIONS.keys():
        raise UsageError(f"unknown option {name!r}{suggest(name, OPTIONS)}")
    return building.build({**changes, "out": out}, on_progress)


async def validate_async(source: str | Path, options: Options | None = None) -> "Validation":
    from crawler.stages import reading

    return await reading.validate(str(source), options or Options())


def validate(source: str | Path, options: Options | None = None) -> "Validation":
    """Check a sitemap and its children. `source` is a file, a sitemap's URL or a site's root."""
    _outside_a_loop("validate")
    return loop.run(validate_async(source, options))


def urls(
    source: str | Path, options: Options | None = None, *, on_damage: Callable[[Finding], None] = _quiet
) -> Iterator[str]:
    """Every page URL that can be recovered from a sitemap tree, as it is written there."""
    from crawler.stages import reading

    _outside_a_loop("urls")
    for item in loop.iterate(reading.urls(str(source), options or Options())):
        if isinstance(item, Finding):
            on_damage(item)
        else:
            yield from item


def explain(url: str, out: str | Path, *, all_links: bool = False) -> "Explanation":
    """Why a URL is in the generated sitemaps or left out. It names five linking pages, or all of them."""
    from crawler.stages import stored

    return stored.explain(Path(out), url, all_links=all_links)


def query(sql: str, out: str | Path, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
    """The rows that a SELECT on the last run's tables gives. Each `?` in it takes one of the parameters."""
    from crawler.stages import stored

    with stored.query(Path(out), sql, parameters) as answer:
        return answer.in_memory()


def history(out: str | Path) -> list[Run]:
    """Every run, failed ones too, oldest first."""
    from crawler.stages import stored

    return stored.history(Path(out))


def diff(
    out: str | Path, other: str | Path | None = None, *, since: int | str | date | None = None, fields: bool = False
) -> "Diff":
    """What the last run added, changed and removed; or all since an earlier run; or from `out` to `other`."""
    from crawler.stages import stored

    with stored.diff(Path(out), Path(other) if other else None, since, fields=fields) as streamed:
        return streamed.in_memory()


def export_links(out: str | Path, file: TextIO) -> None:
    """Write the link graph as CSV."""
    from crawler.stages import stored

    stored.export_links(Path(out), file)


def export_xlsx(out: str | Path, to: str | Path) -> list[str]:
    """Write a workbook. Returns a sentence for each sheet that Excel's row limit cut short."""
    from crawler.stages import stored

    return stored.export_xlsx(Path(out), Path(to))


def rollback(out: str | Path, to: int | None = None, *, after_publish: str | None = None) -> Path:
    """Put back the previous sitemaps, or those of run `to`. Returns the folder that they are in."""
    from crawler.stages import rollback as stage

    restored = stage.rollback(out, to, after_publish)
    if restored.after_publish_error:
        raise JobError(f"the earlier sitemaps are back in {restored.folder}. {restored.after_publish_error}")
    return restored.folder
