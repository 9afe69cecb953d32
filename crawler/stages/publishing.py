"""Everything after the crawl: audit, plan, report, publish. It works offline, so `build` is this alone."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from crawler.audit.audit import Auditor
from crawler.audit.gate import failing
from crawler.audit.sections import NEWS
from crawler.config import Options
from crawler.findings import FindingCode
from crawler.model.progress import Progress
from crawler.publish import swap
from crawler.publish.plan import Plan
from crawler.report.folder import staged_report
from crawler.report.summary import Change, Summary
from crawler.store.crawl import Crawl
from crawler.store.prune import prune
from crawler.store.published import PublishManifest
from crawler.store.state import Store


def audit_and_publish(store: Store, crawl: Crawl, options: Options, progress: Callable[[Progress], None]) -> Summary:
    """The report is written before the swap, so that a run which fails has published nothing."""
    before = store.manifest.get() or PublishManifest()
    progress(Progress("auditing"))
    audit = Auditor(store, crawl, before, options, int(time.time()))
    progress(Progress("writing the set"))
    plan = Plan(audit, before)
    summary = _summary(audit, plan)
    progress(Progress("writing the report"))
    with staged_report(audit, summary, plan.changes):
        progress(Progress("publishing"))
        store.verdicts.put(audit.verdicts.packed(options.omit, audit.evidence.rules))
        store.changes.put(plan.changes)
        if summary.published:
            swap.publish(store, plan.manifest, announce=crawl.notifies)
        else:
            swap.discard(store)
        store.crawl.put(replace(crawl, finished=True))
        prune(store)
        store.commit()
    return summary


def _summary(audit: Auditor, plan: Plan) -> Summary:
    evidence, changes = audit.evidence, plan.changes
    findings, failed_on = evidence.store.findings, failing(audit.findings, evidence.options.fail_on)
    counts = [len(ids) // 4 for ids in (changes.added, changes.changed, changes.removed)]
    files = [file for file in plan.manifest.files if file.count]
    return Summary(
        site=evidence.scope.site.roots[0],
        crawled=datetime.fromtimestamp(evidence.crawl.ended, UTC).isoformat(),
        complete=not audit.gaps,
        gaps=audit.gaps,
        diagnosis=audit.diagnosis,
        fetched=evidence.crawl.requests,
        included=sum(file.count for file in files if file.section != NEWS),
        in_grace=len(evidence.missed) - evidence.missed.count(0),
        orphans=audit.findings.get(FindingCode.ORPHAN, 0),
        orphans_checked=bool(evidence.listing.roots and evidence.listing.counts),
        findings=audit.findings,
        change=Change(changes.first, counts[0], counts[1], counts[2], *findings.count_new_and_fixed()),
        published=not (plan.refusal or failed_on),
        refusal=plan.refusal,
        failed_on=failed_on,
        files={file.name: file.count for file in files},
        robots_lines=[f"Sitemap: {address}" for address in plan.manifest.lines],
        publish_dir=str(plan.folder),
        report_dir=str(evidence.store.out / "report"),
    )
