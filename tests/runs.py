"""A run of a site, taken only as far as a test looks. The tables and the report are most of a small run's cost.

| Function  | It stops after                 | It gives                                                       |
|-----------|--------------------------------|----------------------------------------------------------------|
| `audit`   | the audit                      | `Verdicts`: which URLs would be listed, and why the others not |
| `publish` | the sitemaps, with no report   | `Published`: those reasons, the files, and the guard's verdict |
| `crawl`   | the whole command              | `Result`: the files, the pages, the findings and the summary   |

The worker is in this process, unless the test says how many `workers` it wants or has pages rendered.
"""

from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from msgspec.structs import replace

from crawler import api, loop
from crawler.audit.audit import audit as run_audit
from crawler.audit.result import NO_RULE
from crawler.crawl.coordinator import Coordinator, pool_for
from crawler.model.verdicts import REASONS, RULES, Reason
from crawler.stages import publishing
from crawler.store.published import PublishManifest
from crawler.store.state import open_store
from crawler.summary.record import Change, Summary
from in_process import worker_in_this_process
from results import Result, Sitemaps

# The fields of the summary that are true without the tables.
_KNOWN = (
    "run", "complete", "gaps", "included", "left_out", "published", "refusal", "files", "robots_lines", "publish_dir",
    "announced", "warnings", "after_publish_failed", "exit_code",
)  # fmt: skip


class Verdicts:
    """What an audit decided about the site's URLs, which are shortened to their paths."""

    def __init__(self, store, audited, origin):
        columns, roots = audited.columns, audited.scope.site.roots
        reasons = {url_id: REASONS[code] for url_id, code in enumerate(columns.reason)}
        paths = {
            url_id: url.removeprefix(origin)
            for url_id, url in store.urls.all()
            if url.startswith(roots) and reasons[url_id] is not Reason.NOT_FOUND
        }
        self.urls = set(paths.values())
        self.reasons = {path: reasons[url_id] for url_id, path in paths.items() if reasons[url_id]}
        self.rules = {path: RULES[code] for url_id, path in paths.items() if (code := columns.rule[url_id]) != NO_RULE}
        self.listed = self.urls - self.reasons.keys()
        self.depths = {path: int(columns.depth[url_id]) for url_id, path in paths.items() if columns.depth[url_id] >= 0}
        self.gaps, self.complete, self.left_out = audited.gaps, not audited.gaps, audited.left_out
        self.fetched, self.hosts_down = audited.crawl.requests, audited.crawl.hosts_down


class Published(Sitemaps):
    def __init__(self, out, origin, summary, verdicts):
        super().__init__(out, origin, SimpleNamespace(**{name: getattr(summary, name) for name in _KNOWN}))
        self.reasons = verdicts.reasons


@contextmanager
def _prepared(site, options):
    settings = api.Options(**{"retries": 0, "workers": 1} | options)
    with nullcontext() if "workers" in options or settings.renders else worker_in_this_process():
        yield settings, options.get("public_url", site.origin)


def _unheard(_):
    pass


def crawl(site, start="/", on_progress=_unheard, **options):
    with _prepared(site, options) as (settings, origin):
        summary = api.crawl(site.origin + start, settings, on_progress=on_progress)
    return Result(Path(settings.out), origin, summary)


def publish(site, start="/", on_progress=_unheard, **options):
    """It makes no findings, so it takes no `fail_on`, and the folder's history has no counts for this run."""
    assert "fail_on" not in options
    verdicts = []

    @contextmanager
    def no_results(database, store, audited, findings, proposal):
        verdicts.append(Verdicts(store, audited, origin))
        yield _summary_without_tables(audited, proposal)

    with (
        _prepared(site, options) as (settings, origin),
        patch.multiple(publishing, staged_results=no_results, writer_database=lambda _: None),
    ):
        summary = api.crawl(site.origin + start, settings, on_progress=on_progress)
    return Published(Path(settings.out), origin, summary, *verdicts)


def _summary_without_tables(audited, proposal):
    refusal, is_dry = proposal.refusal and str(proposal.refusal), audited.options.dry_run
    return Summary(
        run=proposal.run, site=audited.scope.site.roots[0], complete=not audited.gaps, gaps=audited.gaps,
        included=proposal.included, left_out=audited.left_out, published=not (refusal or is_dry), dry_run=is_dry,
        refusal=refusal, files=proposal.files, robots_lines=proposal.robots_lines, publish_dir=proposal.publish_dir,
        crawled="", diagnosis=None, fetched=0, in_grace=0, orphans=0, orphans_checked=False, findings={}, failed_on=[],
        change=Change(False, 0, 0, 0, 0, 0), report_dir="",
    )  # fmt: skip


def audit(site, start="/", on_progress=_unheard, **options):
    """It publishes nothing, so a later run in the same folder has the stored pages but no URL in grace."""
    with _prepared(site, options) as (settings, origin), open_store(settings.out, create=True) as store:
        with pool_for(settings) as pool:
            crawled = loop.run(Coordinator(site.origin + start, settings, store, on_progress).run(pool))
        audited = run_audit(store, crawled, PublishManifest(), settings, store.clock.now())
        store.crawl.put(replace(crawled, finished=True))
        store.commit()
        return Verdicts(store, audited, origin)
