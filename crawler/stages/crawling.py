"""A whole run: crawl, audit, publish, and announce."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from crawler import loop
from crawler.config import Options, is_url
from crawler.crawl.coordinator import Coordinator, pool_for, require_extras
from crawler.crawl.start import site_of
from crawler.errors import UsageError
from crawler.fetch.config import typed_url
from crawler.fetch.credentials import signature_warning
from crawler.model.runs import Progress
from crawler.publish.locations import check_folders, locations_of
from crawler.reporting.history import history
from crawler.stages import announcing
from crawler.stages.runs import Recorder, finish_swap, holding, notifying, with_scheme
from crawler.store.memory import release_memory
from crawler.summary.record import Summary


def _check(url: str, options: Options) -> None:
    """Refuse now what would otherwise be refused after the crawl."""
    require_extras(options)
    start = typed_url(url)
    locations_of(site_of(start, start, options).roots, options.sitemap_url)
    for source in options.sitemap:
        if not is_url(source) and not Path(source).is_file():
            raise UsageError(f"--sitemap {source}: there is no such file")
    if options.folder and not Path(options.folder).is_dir():
        raise UsageError(f"--folder {options.folder}: there is no such folder")
    if options.host and not options.folder:
        raise UsageError("--host says how a built folder will be served, so it needs --folder")
    check_folders(options)


def run(url: str, options: Options, progress: Callable[[Progress], None], stop: threading.Event | None) -> Summary:
    recorder = Recorder(with_scheme(url), options, is_build=False)
    with notifying(recorder, progress):
        try:
            _check(url, options)
        except UsageError as error:
            recorder.fail_to_start(error)
            raise
        if expiry := signature_warning(options, time.time()):  # said first too, as it may be why the crawl fails
            progress(Progress("starting", message=expiry))
        with holding(options.out, recorder, create=True) as store:
            coordinator = Coordinator(url, options, store, progress)  # it refuses the folder of another site
            finish_swap(store, progress)
            number = recorder.begin(history(store))
            with pool_for(options) as pool, ThreadPoolExecutor(1) as background:
                # numpy and DuckDB take 0.12 s to import on an idle machine, which a crawl has to spare while it waits.
                background.map(import_module, ["crawler.stages.publishing", "numpy.ma"])
                crawl = loop.run(coordinator.run(pool), stop)
            del coordinator, pool
            release_memory(store)
            from crawler.stages.publishing import audit_and_publish

            summary, problems = audit_and_publish(store, crawl, options, number, progress, rebuilt=False)
            recorder.reported(summary)
            problems += [expiry] if expiry else []
            problems += announcing.upload(store, options, summary)
            if summary.published and not summary.after_publish_failed and (options.indexnow_key or options.publish_dir):
                problems += loop.run(announcing.check_and_announce(url, options, store, crawl, summary), stop)
            recorder.conclude(summary, problems)
    return summary
