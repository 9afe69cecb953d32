"""From an audit to its tables, findings and report. They are written aside, and take their place after publishing."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from msgspec.structs import replace

from crawler.audit.result import Audit, named_by
from crawler.audit.site_move import MoveReport, check_moves
from crawler.checks.across_pages import findings_across_pages
from crawler.checks.conditions import check_conditions
from crawler.checks.coverage import uncheckable, write_judged
from crawler.checks.diagnosis import diagnose
from crawler.checks.fragments import check_fragments
from crawler.checks.gate import failing
from crawler.exports.report_folder import begin_report, move_into_place, stage_report, staging_folder
from crawler.model import Record
from crawler.model.findings import Finding, FindingCode
from crawler.model.sources import Orphans, with_orphans
from crawler.publish.guard import Refusal
from crawler.reporting.history import log_with
from crawler.store.memory import release_memory
from crawler.store.published import Changes
from crawler.store.state import Store
from crawler.summary import caveats, counts, priorities
from crawler.summary.record import Moved, RefusalKind, Summary, summary_json
from crawler.tables import archive
from crawler.tables.database import Database, connect
from crawler.tables.reading import Tables
from crawler.tables.writing import write_site_tables
from crawler.tables.writing.change_table import write_changes
from crawler.tables.writing.finding_table import add_findings, start_findings, write_findings
from crawler.tables.writing.url_table import write_pages
from crawler.ui.mailed import write_report

# DuckDB's memory adds to that of the audit and the manifests. Past this limit it spills to disk, which is slower.
_WRITER_MEGABYTES = 96


def writer_database(store: Store) -> AbstractContextManager[Database]:
    """Each statement gets one thread, since more would buffer rows to keep their order."""
    return connect(store.folder, megabytes=_WRITER_MEGABYTES, threads=1)


class Proposal(Record, frozen=True, kw_only=True):
    """What publishing would do."""

    run: int
    rebuilt: bool  # by `build`, from the crawl of that run
    changes: Changes
    refusal: Refusal | None
    files: dict[str, int]
    included: int
    robots_lines: list[str]
    publish_dir: str


@contextmanager
def staged_results(
    database: AbstractContextManager[Database],
    store: Store,
    audit: Audit,
    findings: Iterable[Finding],
    proposal: Proposal,
) -> Iterator[Summary]:
    """The block publishes the sitemaps, if the summary says so. If it raises, the last run's results stay.

    `findings` are those that the caller has made: of hreflang, images, videos and news.
    """
    report = store.out / "report"
    folder = archive.new_folder(store.folder)
    try:
        with database as db:
            info = write_site_tables(db, store, audit, proposal.run, folder, rebuilt=proposal.rebuilt)
            moves = check_moves(store, audit)
            skipped = _check(db, store, audit, chain(findings, moves.findings))
            check_fragments(db, store, audit, folder)
            db.wait()
            pages_written = db.later(write_pages, folder)
            page_counts = Tables(db, folder, info).later(counts.page_counts, complete=not audit.gaps)
            write_findings(db, audit.options.ignore_finding, folder)
            write_judged(db, store, audit, folder)
            lacking = tuple(code.value for code in (*skipped, *uncheckable(store, audit, rebuilt=proposal.rebuilt)))
            pages_written.result()
            begin_report(db, report)
            tables = Tables(db, folder, replace(info, uncheckable=lacking))
            tables = write_changes(tables, proposal.changes, rebuilt=proposal.rebuilt)
            summary = summarise(tables, store, audit, proposal, moves, page_counts.result())
            gated = bool(audit.options.fail_on)
            del audit, findings, moves  # 100 MB at a million pages, if the caller has let go of them too
            release_memory(store)
            runs = log_with(store.out, summary, rebuilt=proposal.rebuilt)
            tables.later(stage_report, summary, runs, gated=gated)
            write_report(tables, summary, runs, staging_folder(report) / "index.html")
            db.wait()
        info = replace(tables.info, published=tables.info.published or summary.published)
        archive.seal(folder, info, summary_json(summary))
        yield summary
        try:
            archive.commit(store.folder, folder, info)
        except OSError as error:  # the sitemaps are published, so the run has not failed
            summary.warnings.append(f"The tables could not be kept ({error}). `sitechart build` writes them anew.")
        summary.warnings += move_into_place(report)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(staging_folder(report), ignore_errors=True)


def _check(db: Database, store: Store, audit: Audit, others: Iterable[Finding]) -> list[FindingCode]:
    start_findings(db)
    skipped = check_conditions(db, store, audit)
    add_findings(db, chain(others, findings_across_pages(db, store, audit)))
    return skipped


def summarise(
    tables: Tables, store: Store, audit: Audit, proposal: Proposal, moves: MoveReport, page_counts: Mapping[str, Any]
) -> Summary:
    options = audit.options
    listing = audit.crawl.listing
    refusal = proposal.refusal
    findings = counts.finding_counts(tables)
    failed_on = failing(findings, options.fail_on)
    console = store.traffic.console.get()
    logs = store.traffic.logs.get()
    clicks = priorities.clicks_at_stake(tables) if console else {}
    has_sitemap = bool(listing and listing.roots and listing.counts)
    has_traffic = bool(console or logs)
    has_orphan_source = named_by(audit.columns.sources, *with_orphans(Orphans.ALL, Orphans.INDEXABLE)).any()
    orphans_checked = bool(has_sitemap or has_traffic or options.folder or has_orphan_source)
    shortfalls = list(caveats.shortfalls(tables, options))
    not_asked = caveats.not_asked(tables, options, orphans_checked=orphans_checked, has_traffic=has_traffic)
    return Summary(
        run=proposal.run,
        site=audit.scope.site.roots[0],
        crawled=datetime.fromtimestamp(audit.crawl.ended, UTC).isoformat(),
        complete=not audit.gaps,
        gaps=audit.gaps,
        diagnosis=diagnose(tables.db, store, audit),
        fetched=audit.crawl.requests,
        requests=audit.crawl.sent,
        included=proposal.included,
        left_out=audit.left_out,
        page_types=tables.db.mapping("SELECT page_type, pages FROM page_types"),
        url_families=counts.family_counts(tables),
        orphans=findings.get(FindingCode.ORPHAN, 0),
        orphans_checked=orphans_checked,
        findings=findings,
        fix_first=priorities.fix_first(findings, clicks),
        clicks_at_stake=clicks,
        bot_waste=priorities.bot_waste(tables) if logs else [],
        traffic_notes=list(caveats.traffic_notes(tables, console, logs)),
        shortfalls=shortfalls,
        not_checked=[*shortfalls, *not_asked],
        moved=Moved(moves.checked, moves.passed, moves.cut) if moves.checked or moves.cut or moves.findings else None,
        change=counts.change_counts(tables),
        published=not (refusal or failed_on or options.dry_run),
        dry_run=options.dry_run,
        refusal=refusal.text if refusal else None,
        refusal_kind=refusal.kind if refusal else None,
        held=refusal is not None and refusal.kind is RefusalKind.ROLLBACK,
        forceable=bool(refusal and proposal.included and not options.force),
        failed_on=failed_on,
        files=proposal.files,
        robots_lines=proposal.robots_lines,
        publish_dir=proposal.publish_dir,
        report_dir=str(store.out / "report"),
        **page_counts,
    )
