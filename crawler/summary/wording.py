"""Sentences about a run that the terminal, the Markdown summary and the HTML report share."""

import shlex
from itertools import islice

from crawler import limits
from crawler.model.finding_traits import Severity
from crawler.model.findings import FindingCode
from crawler.model.verdicts import LeftOut, Reason
from crawler.summary.record import Moved, RefusalKind, Summary
from crawler.text import counted

_UNAVAILABLE = ("408", "429", "430")  # these ask us to come back later, so their reason is not `gone`

_NAMED_TYPES = 4  # so that they fit on one line


def by_severity(summary: Summary) -> str:
    totals = dict.fromkeys(Severity, 0)
    for code, count in summary.findings.items():
        totals[code.severity] += count
    return ", ".join(counted(count, severity) for severity, count in totals.items() if count) or "none"


def by_reason(summary: Summary) -> str:
    """The reason `gone` stands for any 4xx, so the statuses behind it are named."""
    statuses = [status for status in summary.statuses if status.startswith("4") and status not in _UNAVAILABLE]
    labels = {Reason.GONE: f"gone or refused with {'/'.join(statuses)}"} if {"401", "403"} & set(statuses) else {}
    return ", ".join(f"{count:,} {labels.get(reason, reason)}" for reason, count in summary.excluded.items())


def outcome(summary: Summary) -> str:
    size = f"{counted(summary.included, 'URL')} in {counted(len(summary.files), 'file')}"
    causes = [summary.refusal] if summary.refusal else []
    if summary.failed_on:
        causes.append(f"--fail-on stops a run with these findings: {', '.join(summary.failed_on)}")
    because = "; and ".join(causes)
    if summary.dry_run:
        real_run = f"would not publish either: {because}" if causes else f"would publish {size}"
        return f"This was a dry run, so nothing was published. A real run {real_run}."
    if not causes:
        return f"The generated sitemaps were published: {size}."
    return f"The sitemaps were not published: {because}. {force_advice(summary)}".rstrip()


def force_advice(summary: Summary) -> str:
    """How to overrule the guard. Empty if that would not get the sitemaps published."""
    if not summary.refusal or not summary.forceable or summary.failed_on:
        return ""
    when = "When the site is as it should be" if summary.held else "If the change is meant"
    advice = f"{when}, `sitechart build --force` publishes them."
    if summary.refusal_kind is RefusalKind.LOSS:
        return f"If the site always changes this fast, raise --max-loss. {advice}"
    return advice


def orphans(summary: Summary) -> str:
    if possible := summary.findings.get(FindingCode.POSSIBLE_ORPHAN):
        return f"{possible:,} possible, but not proven, since the crawl was incomplete"
    if summary.orphans:
        return f"{summary.orphans:,}"
    if not summary.orphans_checked:
        return "not checked, since the site has no readable sitemap to compare with"
    if summary.comparison and summary.comparison.unproven:
        return f"{summary.comparison.unproven:,} unproven, since the crawl was incomplete"
    return "none" if summary.complete else "none in the part that was crawled"


def templates(summary: Summary) -> dict[str, str]:
    """What was learned of the site, by label. A site with one page type and no families has nothing to tell."""
    lines = {}
    if len(types := summary.page_types) > 1:
        largest = ", ".join(f"{name} {count:,}" for name, count in islice(types.items(), _NAMED_TYPES))
        lines["Page types"] = f"{len(types):,} ({largest}{', ...' * (len(types) > _NAMED_TYPES)})"
    if families := summary.url_families:
        kinds = f"{families.content:,} with content, {counted(families.views, 'view')}"
        unfetched = f"; {families.unfetched:,} of their URLs counted and not fetched"
        lines["Families"] = kinds + unfetched * bool(families.unfetched)
    return lines


def keep_option(group: LeftOut) -> str:
    """Ready to paste into a shell."""
    return f"--keep {shlex.quote(group.keep)}"


def left_out(group: LeftOut) -> list[str]:
    """The pattern, and below it the way back."""
    them = "it" if group.count == 1 else "them"
    lines = [f"{counted(group.count, 'URL')} like {group.pattern} ({group.reason})"]
    lines.append(f"  to list {them}: {keep_option(group)}")
    if group.unfetched:
        most = f"{limits.TRAP_ALLOWANCE:,}"
        lines.append(f"  {group.unfetched:,} not fetched: give it to a new crawl, for up to {most} more URLs")
    return lines


def moved(counts: Moved) -> str:
    rest = f", {counts.unchecked:,} not checked" if counts.unchecked else ""
    return f"{counted(counts.checked, 'old URL')} checked, {counts.passed:,} passed{rest}"


def change(summary: Summary) -> str:
    each = summary.change
    return (
        f"{each.added:,} added, {each.changed:,} changed, {each.removed:,} removed; "
        f"{counted(each.new_findings, 'new finding')}, {each.fixed_findings:,} fixed"
    )
