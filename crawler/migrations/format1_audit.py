"""Turns the last audit of format 1, which lies in the database, into the tables and the history of run 1.

Format 1 kept less than an audit holds. The columns that only the checks read stay empty, since the findings are taken
as they were stored. If a later crawl was interrupted, the store already has its responses, and the tables show those.
A swap that was cut short counts as made, since the next command that writes will finish it.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import replace as with_options
from typing import Any

import numpy as np
from msgspec import json
from msgspec.structs import replace
from numpy.typing import NDArray

from crawler.audit.result import NO_RULE, REACHES, Audit, Columns, Route
from crawler.audit.sections import NEWS
from crawler.audit.site_move import check_moves
from crawler.checks.fragments import check_fragments
from crawler.config import OPTIONS, Options
from crawler.migrations.steps import drop_format_1_audit
from crawler.model import Record
from crawler.model.findings import Finding
from crawler.model.sources import Source
from crawler.model.verdicts import INCLUDED, STILL_INDEXABLE, Reach, Reason, code_of
from crawler.publish.guard import Refusal
from crawler.publish.swap import STAGED
from crawler.reporting.history import log_with, start_log
from crawler.reporting.results import Proposal, summarise, writer_database
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.runs import read_runs, write_runs
from crawler.store.site_model import SiteModel
from crawler.store.slot import Slot
from crawler.store.state import Store
from crawler.summary import wording
from crawler.summary.counts import page_counts
from crawler.summary.record import RefusalKind, summary_json
from crawler.tables import archive
from crawler.tables.reading import Tables
from crawler.tables.writing import write_site_tables
from crawler.tables.writing.change_table import write_recorded_changes
from crawler.tables.writing.finding_table import add_findings, start_findings, write_findings
from crawler.tables.writing.rows import save_table
from crawler.tables.writing.url_table import write_pages
from crawler.web.scope import Rules, Scope

_RUN = 1
_NOT_PUBLISHED = Refusal(RefusalKind.UNKNOWN, "an earlier release refused them, or they were rolled back")


class PackedVerdicts(Record, frozen=True):
    """The last audit. Each array has one value for each URL id."""

    arrays: dict[str, memoryview]
    sections: tuple[str, ...]
    twins: dict[int, int]
    omit: tuple[str, ...]
    rules: Rules


def convert(store: Store) -> None:
    """The audit is dropped last, so after a kill the next command does what is still to do."""
    packed = Slot(store.db, "verdicts", PackedVerdicts).get()
    crawl = store.crawl.get()
    changes = store.changes.get()
    if packed and crawl and changes and archive.latest(store.folder) is None:
        journal = store.journal.get()
        published = journal.source == STAGED if journal else changes.published
        manifest_slot = store.next_manifest if journal else store.manifest
        if not read_runs(store.out):
            start_log(store, crawl, replace(changes, published=published), manifest_slot)
        manifest = manifest_slot.get() or PublishManifest()
        audit = _audit(store, packed, crawl, manifest)
        proposal = Proposal(
            run=_RUN,
            rebuilt=False,
            changes=changes,
            refusal=None if published else _NOT_PUBLISHED,
            files={file.name: file.count for file in manifest.files if file.count},
            included=sum(file.count for file in manifest.files if file.section != NEWS),
            robots_lines=[f"Sitemap: {address}" for address in manifest.lines],
            publish_dir=manifest.folder or str(store.out / "sitemaps"),
        )
        _write(store, audit, proposal)
    drop_format_1_audit(store.db)
    store.commit()


def _write(store: Store, audit: Audit, proposal: Proposal) -> None:
    folder = archive.new_folder(store.folder)
    with writer_database(store) as db:
        info = write_site_tables(db, store, audit, _RUN, folder, rebuilt=False)
        tables = Tables(db, folder, replace(info, first=proposal.changes.first, published=not proposal.refusal))
        start_findings(db)
        add_findings(db, _findings(store.db))
        check_fragments(db, store, audit, folder)
        save_table(db, folder, "judged", "SELECT NULL AS url, NULL AS codes WHERE false")
        write_pages(db, folder)
        write_findings(db, (), folder)
        write_recorded_changes(tables, proposal.changes, _changed_findings(store.db))
        counts = page_counts(tables, complete=not audit.gaps)
        summary = summarise(tables, store, audit, proposal, check_moves(store, audit), counts)
    archive.seal(folder, tables.info, summary_json(summary))
    message = wording.outcome(summary)
    log = log_with(store.out, summary, rebuilt=True)
    write_runs(store.out, [replace(run, message=message) if run.run == _RUN else run for run in log])
    archive.commit(store.folder, folder, tables.info)


def _findings(db: sqlite3.Connection) -> Iterator[Finding]:
    decode = json.Decoder(Finding).decode
    return (decode(data) for (data,) in db.execute("SELECT data FROM finding"))


def _changed_findings(db: sqlite3.Connection) -> Iterator[tuple[str, str, str]]:
    """`new` or `fixed`, the code and the URL. `earlier_finding` has those of the audit before the last."""
    for change, only_in, other in (("new", "finding", "earlier_finding"), ("fixed", "earlier_finding", "finding")):
        for code, url in db.execute(f"SELECT code, url FROM {only_in} EXCEPT SELECT code, url FROM {other}"):
            yield change, code, url


def _audit(store: Store, packed: PackedVerdicts, crawl: Crawl, manifest: PublishManifest) -> Audit:
    columns = _columns(store, packed, manifest)
    options = Options(**{name: value for name, value in crawl.options.items() if name in OPTIONS})
    unfetched = int((columns.reason == code_of(Reason.LIMIT)).sum())
    incomplete = unfetched or REACHES.index(Reach.UNPROVEN) in columns.reach
    return Audit(
        crawl=replace(crawl, ended=crawl.ended or crawl.started),
        options=with_options(options, omit=packed.omit),
        now=crawl.started,
        rules=packed.rules,
        scope=Scope(packed.rules),
        columns=columns,
        sections=list(packed.sections),
        section_paths={},
        top_folder="",
        home=crawl.start,
        gaps=["part of the site was not fetched"] if incomplete else [],
        unreadable=[],
        unfetched=unfetched,
        left_out=[],
        model=SiteModel(),
        churn=0,
    )


def _columns(store: Store, packed: PackedVerdicts, manifest: PublishManifest) -> Columns:
    size = store.urls.size

    def padded(data: bytes | memoryview, kind: str, fill: int = 0) -> NDArray[Any]:
        """URLs may have been numbered or forgotten since the array was packed."""
        stored = np.frombuffer(data, kind)[:size]
        return np.concatenate([stored, np.full(size - len(stored), fill, kind)])

    arrays = packed.arrays
    reason = padded(arrays["reason"], "u1", code_of(Reason.NOT_FOUND))
    depth = padded(arrays["depth"], "i4", -1)
    fetched = padded(arrays["fetched"], "u1")  # 1, or 2 for a noindex page
    listed = padded(arrays["listed_in"], "u4") > 0
    duplicate_of = np.zeros(size, np.uint32)
    duplicate_of[list(packed.twins)] = list(packed.twins.values())
    known = {
        "reason": reason,
        "reach": padded(arrays["reach"], "u1"),
        "route": np.where(depth >= 0, Route.LINKED, Route.NONE).astype(np.uint8),
        "fetched": fetched > 0,
        "has_links": (fetched > 0) | np.isin(reason, (INCLUDED, code_of(Reason.LIMIT))),
        "noindex": fetched == 2,
        "indexable": np.isin(reason, [code_of(each) for each in STILL_INDEXABLE]),
        "listable": reason == INCLUDED,
        "rule": np.full(size, NO_RULE, np.uint8),
        "grace_since": np.where(reason == INCLUDED, padded(manifest.missed, "u4"), 0),
        "listed": listed,
        "sources": listed * np.uint16(Source.SITEMAP.bit),
        "depth": depth,
        "parent": padded(arrays["parent"], "u4"),
        "inlinks": padded(arrays["inlinks"], "u4"),
        "redirects": reason == code_of(Reason.REDIRECT),
        "duplicate_of": duplicate_of,
        "section": padded(arrays["section"], "u4"),
        "lastmod": padded(arrays["lastmod"], "u4"),
        "dated_content": padded(manifest.content, "u8"),
    }
    empty: dict[str, Any] = dict.fromkeys(Columns.__struct_fields__, np.zeros(size, np.bool_))
    return Columns(**empty | known)
