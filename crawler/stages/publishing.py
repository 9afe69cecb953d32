"""From a finished crawl to published sitemaps: audit, plan, report, swap. It makes no request."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from crawler.audit.audit import audit as run_audit
from crawler.audit.extensions import validate_extensions
from crawler.audit.sections import NEWS
from crawler.config import Options
from crawler.model.runs import Progress
from crawler.publish import swap
from crawler.publish.manifest import retimed
from crawler.publish.plan import Plan, make_plan
from crawler.reporting.results import Proposal, staged_results, writer_database
from crawler.store.clock import SLACK
from crawler.store.crawl import Crawl
from crawler.store.memory import release_memory
from crawler.store.prune import prune
from crawler.store.published import PublishManifest
from crawler.store.state import Store
from crawler.summary.record import Summary


class Published(NamedTuple):
    summary: Summary
    problems: list[str]  # for the operator, though they stopped nothing


def audit_and_publish(
    store: Store, crawl: Crawl, options: Options, run: int, progress: Callable[[Progress], None], *, rebuilt: bool
) -> Published:
    """The report is written before the swap, so that a run which fails has published nothing."""
    database = writer_database(store)
    now = store.clock.now()
    if crawl.ended > now + SLACK:  # a `build` from a crawl whose clock was ahead
        crawl = replace(crawl, started=now, ended=now)
    before = retimed(store.manifest.get() or PublishManifest(), now if rebuilt else crawl.ended)
    progress(Progress("auditing"))
    audit = run_audit(store, crawl, before, options, now)
    extensions = validate_extensions(store, audit)
    release_memory(store)
    progress(Progress("writing the sitemaps"))
    plan = make_plan(store, audit, extensions, before)
    del before
    problems = [*filter(None, [store.clock.problem]), *plan.problems]
    progress(Progress("writing the report"))
    staged = staged_results(database, store, audit, extensions.findings(), _proposal(plan, run, rebuilt))
    del audit, extensions  # the report needs their memory
    with staged as summary:
        progress(Progress("publishing"))
        store.changes.put(plan.changes)
        if not options.dry_run:  # the next `build` starts from these options, unless they were only tried out
            crawl = replace(crawl, options=options.remembered())
            store.crawl.put(crawl)
        if summary.published and options.publish_dir and not plan.folder.exists():
            problems.append(f"--publish-dir {plan.folder} did not exist, and was created. Is it the right one?")
        try:
            if summary.published:
                swap.publish(store, plan.manifest, run, plan.announce)
            else:
                swap.discard(store)
            with swap.recording(store):
                store.crawl.put(replace(crawl, finished=True))
                prune(store)
                store.commit()
        except swap.UnrecordedError as error:  # the run has its outcome, and must tell that one
            problems.append(str(error))
    return Published(summary, problems)


def _proposal(plan: Plan, run: int, rebuilt: bool) -> Proposal:
    files = [file for file in plan.manifest.files if file.count]
    return Proposal(
        run=run,
        rebuilt=rebuilt,
        changes=plan.changes,
        refusal=plan.refusal,
        files={file.name: file.count for file in files},
        included=sum(file.count for file in files if file.section != NEWS),
        robots_lines=[f"Sitemap: {address}" for address in plan.manifest.lines],
        publish_dir=str(plan.folder),
    )
