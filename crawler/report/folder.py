"""The report folder. Its files are written aside and renamed, so a reader never meets half of one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import json

from crawler.audit.audit import Auditor
from crawler.report import ci, html
from crawler.report.findings import write_findings
from crawler.report.pages import PageFiles
from crawler.report.summary import Summary, add_counts
from crawler.store.published import Changes


@contextmanager
def staged_report(audit: Auditor, summary: Summary, changes: Changes) -> Iterator[None]:
    """Write the report, completing `summary`. It takes its place only if the body of the block succeeds."""
    evidence, verdicts, store = audit.evidence, audit.verdicts, audit.evidence.store
    folder = store.out / "report"
    aside = folder / ".new"
    aside.mkdir(parents=True, exist_ok=True)
    try:
        pages = PageFiles(store, verdicts, evidence.scope.site, aside)
        summary.statuses = dict(sorted(pages.statuses.items()))
        add_counts(summary, store, verdicts, pages.shown)
        examples = write_findings(store, verdicts, aside)
        written = {key: value for key, value in json.decode(json.encode(summary)).items() if key not in _UNKNOWN_YET}
        (aside / "summary.json").write_bytes(json.format(json.encode(written)) + b"\n")
        (aside / "summary.md").write_bytes(ci.markdown(summary, examples))
        (aside / "junit.xml").write_bytes(ci.junit(summary, examples, gated=bool(evidence.options.fail_on)))
        (aside / "index.html").write_bytes(html.render(store, summary, verdicts, pages.sample, examples, changes))
        yield
        for path in aside.iterdir():
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


_UNKNOWN_YET = ("announced", "warnings", "after_publish_failed")
