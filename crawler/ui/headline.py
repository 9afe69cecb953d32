"""The top of the page: what became of the sitemaps, and how the site is doing. Bad news leads, with its cause."""

from collections.abc import Sequence
from typing import NamedTuple

from crawler import limits
from crawler.model.finding_traits import Severity
from crawler.model.runs import Outcome, Run
from crawler.summary import wording
from crawler.summary.record import Summary
from crawler.text import counted


class Verdict(NamedTuple):
    tone: str
    headline: str
    sentences: list[str]


def _total_of(summary: Summary, severity: Severity) -> int:
    return sum(count for code, count in summary.findings.items() if code.severity is severity)


def verdict_of(summary: Summary, runs: Sequence[Run]) -> Verdict:
    """`runs` tells what has happened since the summary was written."""
    causes = _causes(summary)
    if causes and not summary.dry_run:
        tone = "error"
        headline = f"The sitemaps were not published: {causes[0]}"
        sentences = [*(f"Also, {cause}." for cause in causes[1:]), _what_is_live(summary), *_advice(summary)]
    elif causes:
        tone = "error"
        headline = f"A real run would not publish the sitemaps: {causes[0]}"
        sentences = [*(f"Also, {cause}." for cause in causes[1:]), "This was a dry run.", _what_is_live(summary)]
    else:
        tone, headline = _health(summary)
        sentences = _publication(summary, runs)
    if summary.diagnosis:
        sentences.append(summary.diagnosis)
    sentences += (f"The crawl is incomplete: {gap}." for gap in summary.gaps)
    sentences += summary.shortfalls
    if summary.moved:
        sentences.append(f"Migration: {wording.moved(summary.moved)}.")
    if runs and (runs[-1].run or 0) > summary.run and runs[-1].outcome in (Outcome.FAILED, Outcome.INTERRUPTED):
        sentences.append(
            f"These are the results of run {summary.run}. Run {runs[-1].run} left none: {runs[-1].message}"
        )
    return Verdict(tone, headline, sentences)


def grace(summary: Summary) -> str:
    now = f"In grace now: {counted(summary.in_grace, 'URL')}." if summary.in_grace else "None is in grace now."
    days = limits.GRACE // limits.DAY
    return f"A published page that fails or loses its links stays in the sitemaps for {days} days of grace. {now}"


def _causes(summary: Summary) -> list[str]:
    causes = [summary.refusal.rstrip(".")] if summary.refusal else []
    if summary.failed_on:
        kinds = ", ".join(f"“{code.label}” ({summary.findings[code]:,})" for code in summary.failed_on[:3])
        more = len(summary.failed_on) - 3
        causes.append(
            f"--fail-on forbids the findings {kinds}" + (f" and {counted(more, 'more kind')}" if more > 0 else "")
        )
    return causes


def _what_is_live(summary: Summary) -> str:
    if summary.change.first:
        return "Nothing was replaced: any sitemap that the site had stays live."
    return "The sitemaps that were published before stay live, unchanged."


def _advice(summary: Summary) -> list[str]:
    if summary.failed_on:
        return ["Fix those findings, and crawl again."]
    return [advice] if (advice := wording.force_advice(summary)) else []


def _publication(summary: Summary, runs: Sequence[Run]) -> list[str]:
    size = f"{counted(summary.included, 'URL')} in {counted(len(summary.files), 'file')}"
    if summary.dry_run:
        return [f"This was a dry run. A real run would publish {size}.", _what_is_live(summary)]
    if any(run.run == summary.run and not run.published for run in runs):
        return [f"The sitemaps were published with {size}, and have since been rolled back."]
    return [f"The sitemaps were published, with {size}."]


def _health(summary: Summary) -> tuple[str, str]:
    errors = _total_of(summary, Severity.ERROR)
    warnings = _total_of(summary, Severity.WARNING)
    subject = "The site" if summary.complete else "The part that was crawled"
    if errors:
        also = f", and {counted(warnings, 'warning')}" if warnings else ""
        return "error", f"{subject} has {counted(errors, 'error')} to fix{also}"
    if warnings:
        return "warning", f"{subject} has no errors, but {counted(warnings, 'warning')}"
    return ("good", "The site is healthy") if summary.complete else ("notice", "No fault in the part that was crawled")
