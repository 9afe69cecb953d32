"""What each command prints for a person to read: the summary, a validation, an explanation, the history and a diff."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import json

from crawler import limits
from crawler.cli.rows import show_table
from crawler.cli.terminal import Piece, say, show, show_each
from crawler.model.finding_traits import Severity
from crawler.model.findings import Finding
from crawler.model.runs import Outcome, Run
from crawler.model.verdicts import Reach
from crawler.text import counted

if TYPE_CHECKING:
    from crawler.stages.reading import Validation
    from crawler.summary.record import Comparison, Summary
    from crawler.tables.diff import StreamedDiff
    from crawler.tables.explain import Explanation

# The summary should fit a screen, and the report has the rest.
_MOST_SECTIONS = 5
_MOST_KINDS = 8
_MOST_FILES = 8
_MOST_PATTERNS = 20
_HISTORY_COLUMNS = ("urls", "included", "added", "changed", "removed", "errors", "warnings")
_REACHES = {
    Reach.LINKED: "by links from the start URL",
    Reach.ORPHAN: "by no path of links: it is an orphan",
    Reach.UNPROVEN: "by no link that this incomplete crawl saw",
    Reach.INDIRECT: "not by links from the start URL",
}
_SITEMAP_COLUMNS = (
    "listed",
    "ok",
    "orphans",
    "unproven",
    "redirect",
    "broken",
    "noindex",
    "canonicalised",
    "blocked",
    "other",
)


def _row(label: str, *pieces: Piece) -> None:
    say("  ", ("dim", f"{label:<12}"), *pieces)


def _sitemap_table(files: list["Comparison"], site: str) -> None:
    columns = [name for name in _SITEMAP_COLUMNS if any(getattr(file, name) for file in files)]
    shown = sorted(files, key=lambda file: file.ok - file.listed)[:_MOST_FILES]  # the most faulty entries first
    names = [file.name.removeprefix(site) for file in shown]
    width = max(map(len, [*names, "sitemaps"]))
    _row("Existing", ("dim", "sitemaps".ljust(width) + "".join(f"  {name:>7}" for name in columns)))
    for name, file in zip(names, shown):
        _row("", name.ljust(width), *(f"  {getattr(file, each):>{max(len(each), 7)},}" for each in columns))
    if len(files) > len(shown):
        _row("", f"and {counted(len(files) - len(shown), 'more file')}")


def _traffic(result: "Summary") -> None:
    def rows(label: str, texts: list[str]) -> None:
        for index, text in enumerate(texts):
            _row("" if index else label, text)

    def coverage(section: "Comparison") -> str:
        counts = [f"{section.included:,} in sitemaps"]
        if section.bot_crawled is not None:
            counts.append(f"{section.bot_crawled:,} of them fetched by bots")
        if section.clicks is not None:
            counts.append(counted(section.clicks, "click"))
        counts += [f"{count:,} {status!r}" for status, count in section.index_statuses.items()]
        return f"{section.name}: {', '.join(counts)}"

    if result.traffic_notes:
        rows("Traffic", result.traffic_notes)
        rows("Coverage", [coverage(section) for section in result.sections[:_MOST_FILES]])
        waste = result.bot_waste[:_MOST_FILES]
        rows("Bots waste", [f"{each.hits:,} of their requests on {each.pattern} ({each.reason})" for each in waste])


def summary(result: "Summary", lead: str) -> None:
    from crawler.summary import wording

    say(("bold", lead))
    say()
    largest = sorted((each for each in result.sections if each.included), key=lambda each: -each.included)
    sections = [f"{each.name} {each.included:,}" for each in largest[:_MOST_SECTIONS]]
    if len(largest) > _MOST_SECTIONS:
        sections.append("...")
    _row(
        "In sitemaps",
        ("good", f"{result.included:,}"),
        f" (by section: {', '.join(sections)})" if len(sections) > 1 else "",
    )
    if result.in_grace:
        stay = f"stay for up to {limits.GRACE // limits.DAY} days"
        _row("", f"{result.in_grace:,} of them are failing, unchecked or no longer linked, and {stay}")
    for label, text in wording.templates(result).items():
        _row(label, text)
    reasons = wording.by_reason(result)
    _row("Left out", f"{sum(result.excluded.values()):,} ({reasons})" if reasons else "none")
    for group in result.left_out[:_MOST_PATTERNS]:
        for line in wording.left_out(group):
            _row("", line)
    if len(result.left_out) > _MOST_PATTERNS:
        _row("", f"and {counted(len(result.left_out) - _MOST_PATTERNS, 'more pattern')} in the report")
    _row("Orphans", wording.orphans(result))
    for gap in result.gaps:
        _row("Incomplete", ("warning", gap))
    if result.moved:
        _row("Migration", wording.moved(result.moved))
    if not result.change.first:
        _row("Changes", wording.change(result))
    if any(file.listed for file in result.sitemaps):
        _sitemap_table(result.sitemaps, result.site)
    _row("Findings", wording.by_severity(result))
    severe = result.fix_first
    for code in severe[:_MOST_KINDS]:
        _row(
            "",
            (code.severity, f"{code.severity:<8}"),
            f"{result.findings[code]:>7,}  {code.label} ",
            ("dim", f"({code})"),
            f", {counted(clicks, 'click')} at stake" if (clicks := result.clicks_at_stake.get(code)) else "",
        )
    if len(severe) > _MOST_KINDS:
        _row("", f"and {counted(len(severe) - _MOST_KINDS, 'more kind')} in the report")
    for sentence in result.shortfalls:
        _row("Unchecked", sentence)
    _traffic(result)
    _row("Report", str(Path(result.report_dir, "index.html")))
    if result.published:
        _row("Sitemaps", f"{result.publish_dir} ({counted(len(result.files), 'file')} of URLs)")
    if result.announced:
        _row("IndexNow", f"told of {counted(result.announced, 'URL')}")
    say()
    for warning in filter(None, [result.diagnosis, *result.warnings]):
        say(("warning", warning))
    if result.published:
        say("For robots.txt:")
        for line in result.robots_lines:
            say(("bold", line))
    else:
        say(("error" if result.exit_code else "bold", wording.outcome(result)))


def _finding(finding: Finding) -> None:
    show("  ", (finding.severity, f"{finding.severity} {finding.code}"), f": {finding.message}")


def validation(result: "Validation") -> None:
    by_file: dict[str, list[Finding]] = {}
    for finding in result.findings:
        by_file.setdefault(finding.url, []).append(finding)
    for file, findings in by_file.items():
        show(("bold", file))
        for finding in findings:
            _finding(finding)
            show("    ", ("dim", finding.code.fix))
    counts = [(sum(each.severity is severity for each in result.findings), severity) for severity in Severity]
    faults = ", ".join(counted(count, severity) for count, severity in counts if count)
    show(f"{counted(result.urls, 'URL')} in {counted(len(result.files), 'file')}: ", faults or ("good", "valid"))


def explanation(result: "Explanation") -> None:
    def lines(label: str, texts: list[str]) -> None:
        for index, text in enumerate(texts):
            show("  ", ("dim", f"{'' if index else label:<13}"), text)

    show(("bold", result.url))
    show(
        "  ",
        ("good", "In the generated sitemaps") if result.included else ("warning", f"Left out ({result.reason})"),
        f": {result.rule}",
    )
    details = {
        "Rule": result.rule_name,
        "Title": result.title,
        "Description": result.description,
        "Page type": result.page_type,
        "URL family": result.family and f"{result.family}: {result.evidence}",
        "Reached": result.reach and _REACHES[result.reach],
        "Sources": ", ".join(result.sources),
        "Section": result.section,
        "lastmod": result.lastmod,
        "Link score": result.link_score if result.reach else None,
        "Clicks": result.clicks,
        "Index status": result.index_status,
        "Bot hits": result.bot_hits and f"{result.bot_hits:,}, the last on {result.last_bot_visit}",
    }
    for label, value in details.items():
        lines(label, [] if value in (None, "") else [str(value)])
    lines("Redirects", [f"{step.status or '...'} {step.url}" for step in result.redirects])
    lines("Click path", result.path)
    linkers = [f"{each.url}  {each.anchor!r}" if each.anchor else each.url for each in result.linked_from]
    more = result.inlinks - len(linkers)
    lines("Linked from", linkers + [f"and {more:,} more; --all names them"] * (more > 0))
    lines("Link it from", result.suggestions)
    lines("Extracted", [f"{each.name}: {each.value}" for each in result.extracted])
    lines("Listed in", result.listed_in)
    for finding in result.findings:
        _finding(finding)


def _outcome(run: Run) -> str:
    if run.published == (run.outcome is Outcome.PUBLISHED):
        return run.outcome
    return f"{run.outcome}, then published by build" if run.published else "published, then rolled back"


def why_unpublished(run: Run | None) -> str:
    if run and run.outcome is Outcome.DRY_RUN:
        return "it was a dry run"
    if run and run.outcome is Outcome.REFUSED:
        return "the run was refused"
    return "the last `build` did not publish them" if run and run.published else "they were rolled back"


def history(runs: list[Run]) -> None:
    def row(run: Run) -> tuple[object, ...]:
        started = run.started[:16].replace("T", " ")
        counts = (getattr(run, name) for name in _HISTORY_COLUMNS)
        return run.run, started, _outcome(run), *counts, run.message if run.exit or not run.published else ""

    show_table(
        ("run", "started (UTC)", "outcome", "found", "in sitemaps", *_HISTORY_COLUMNS[2:], "problem"), map(row, runs)
    )


def _value(value: object) -> str:
    return "none" if value is None else json.encode(value).decode()


def diff(result: "StreamedDiff") -> None:
    groups: list[tuple[str, str, Iterable[str]]] = [
        ("good", "+ ", result.added),
        ("notice", "~ ", result.changed),
        ("error", "- ", (f"{each.url} ({each.reason})" for each in result.removed)),
        ("warning", "new ", (f"{each.code} {each.url}" for each in result.new_findings)),
        ("good", "fixed ", (f"{each.code} {each.url}" for each in result.fixed_findings)),
        (
            "notice",
            "field ",
            (f"{each.url} {each.field}: {_value(each.before)} -> {_value(each.after)}" for each in result.fields),
        ),
    ]
    for style, mark, texts in groups:
        show_each((style, mark), texts)
    say(f"{len(result.added):,} added (+), {len(result.changed):,} changed (~), {len(result.removed):,} removed (-)")
