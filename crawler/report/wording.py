"""Sentences about a run that the terminal, the Markdown summary and the HTML report share."""

from crawler.findings import Severity
from crawler.report.summary import Summary


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_severity(summary: Summary) -> str:
    totals = dict.fromkeys(Severity, 0)
    for code, count in summary.findings.items():
        totals[code.severity] += count
    return ", ".join(counted(count, severity) for severity, count in totals.items() if count) or "none"


def outcome(summary: Summary) -> str:
    if summary.refusal:
        advice = " If that is right, run again with --force." if summary.included else ""
        return f"The new set was not published: {summary.refusal}.{advice}"
    if summary.failed_on:
        return f"The new set was not published: --fail-on was reached by {', '.join(summary.failed_on)}."
    return f"The new set lists {counted(summary.included, 'URL')} in {counted(len(summary.files), 'file')}."


def orphans(summary: Summary) -> str:
    if not summary.orphans_checked:
        return "not checked, since the site has no readable sitemap to compare with"
    if summary.comparison and summary.comparison.unproven:
        return f"{summary.comparison.unproven:,} unproven, since the crawl was incomplete"
    return f"{summary.orphans:,}" if summary.orphans else "none"


def change(summary: Summary) -> str:
    each = summary.change
    return (
        f"{each.added:,} added, {each.changed:,} changed, {each.removed:,} removed; "
        f"{counted(each.new_findings, 'new finding')}, {each.fixed_findings:,} fixed"
    )
