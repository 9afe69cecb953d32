"""`build`: the sitemaps and the report again from the stored crawl. It makes no request to the site."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler.config import Options, spelt, taken_by
from crawler.errors import JobError, UsageError
from crawler.model.runs import Progress
from crawler.publish.locations import check_folders
from crawler.reporting.history import history
from crawler.stages import announcing
from crawler.stages.runs import Recorder, finish_swap, holding, notifying
from crawler.store.crawl import Crawl
from crawler.summary.record import Summary


def build(changes: dict[str, Any], progress: Callable[[Progress], None]) -> Summary:
    """`changes` are the options that were given. The others are those of the last command."""
    from crawler.stages.publishing import audit_and_publish

    if unfit := [name for name in changes if name not in taken_by("build")]:
        raise UsageError(f"--{spelt(unfit[0])} needs a new crawl")
    given = Options(**changes)
    recorder = Recorder(str(given.out), given, is_build=True)
    with notifying(recorder, progress), holding(given.out, recorder, create=False) as store:
        crawl = store.crawl.get()
        if crawl:
            recorder.name_site(crawl.rules.site.roots[0])
        if not crawl or not crawl.ended:
            raise JobError(f"the last crawl into {store.out} did not finish. Run it again to resume it")
        options = _options_for(crawl, changes)
        finish_swap(store, progress)
        number = recorder.begin(history(store), options)
        store.set_clock()
        if "search_console" in changes and not options.search_console:
            store.traffic.clear_console()
        if "access_log" in changes and not options.access_log:
            store.traffic.clear_logs()
        if options.search_console or options.access_log:
            from crawler.crawl.sources.traffic_import import import_for_build

            progress(Progress("reading traffic"))
            import_for_build(store, crawl.rules.site, options)
        summary, problems = audit_and_publish(store, crawl, options, number, progress, rebuilt=True)
        recorder.reported(summary)
        problems += announcing.upload(store, options, summary)
        recorder.conclude(summary, problems)
    return summary


def _options_for(crawl: Crawl, changes: dict[str, Any]) -> Options:
    last = Options(**crawl.options)
    if last.publish_dir and not Path(last.publish_dir).is_absolute() and "publish_dir" not in changes:
        # It is relative to a working directory that we do not know, and a guess could overwrite another site's files.
        raise UsageError(f"it is not known where --publish-dir {last.publish_dir} was. Give the option again")
    options = replace(last, **changes)
    check_folders(options)
    for name in ("images", "videos", "news"):
        if getattr(options, name) and not getattr(crawl.recipe, name):
            raise UsageError(f"the stored crawl did not collect {name}. Crawl again with --{name}")
    return options
