"""The Python API. Each function is one command; docs/api.md shows them in use.

They raise `UsageError` for wrong options and `JobError` when the job cannot be done. A set that was refused, or
findings that reached `fail_on`, are results and not errors.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from crawler import loop
from crawler.config import OPTIONS, Options, from_file, suggest
from crawler.errors import JobError, SitechartError, UsageError
from crawler.model.progress import Progress
from crawler.model.results import Finding

# Each job imports only its own stages, which keeps the short commands short.
if TYPE_CHECKING:
    from crawler.audit.explain import Explanation
    from crawler.report.summary import Summary
    from crawler.stages.reading import Validation
    from crawler.stages.stored import Diff

__all__ = [
    "Finding", "JobError", "Options", "Progress", "SitechartError", "UsageError", "build", "crawl", "crawl_async",
    "diff", "explain", "export_links", "load_options", "rollback", "urls", "validate", "validate_async",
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
    """Crawl a site, write the report, and publish the set."""
    from crawler.stages import crawling

    _outside_a_loop("crawl")
    return crawling.run(url, options or Options(), on_progress, None)


async def crawl_async(url: str, options: Options | None = None, *, on_progress: OnProgress = _quiet) -> "Summary":
    """`crawl` in a thread, so that the audit never blocks your loop. A cancelled crawl can be resumed."""
    from crawler.stages import crawling

    stop, own_loop = threading.Event(), asyncio.get_running_loop()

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
    """Write the set and the report again from the stored crawl, with these of its options changed."""
    from crawler.stages import stored

    for name in changes.keys() - OPTIONS.keys():
        raise UsageError(f"unknown option {name!r}{suggest(name, OPTIONS)}")
    return stored.build({**changes, "out": out}, on_progress)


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


def explain(url: str, out: str | Path) -> "Explanation":
    """Why a URL is in the set or out of it."""
    from crawler.audit.explain import explain
    from crawler.store.state import open_store

    with open_store(out, write=False) as store:
        return explain(store, url)


def diff(out: str | Path) -> "Diff":
    """What the last run added, changed and removed."""
    from crawler.stages import stored
    from crawler.store.state import open_store

    with open_store(out, write=False) as store:
        return stored.diff(store)


def export_links(out: str | Path, file: TextIO) -> None:
    """Write the link graph as CSV."""
    from crawler.report.links import write_links
    from crawler.stages import stored
    from crawler.store.state import open_store

    with open_store(out, write=False) as store:
        stored.crawled(store)
        write_links(store, file)


def rollback(out: str | Path) -> Path:
    """Put the previous set back, and give the folder that it is in."""
    from crawler.publish import swap
    from crawler.store.state import open_store

    with open_store(out) as store:
        swap.recover(store)
        return swap.folder_of(store, swap.rollback(store).folder)
