"""Summaries for a CI job: JUnit XML and Markdown."""

import re
from collections.abc import Mapping

from lxml import etree

from crawler.model.finding_traits import Severity
from crawler.model.findings import Finding, FindingCode
from crawler.sitemap.protocol import plain
from crawler.summary import wording
from crawler.summary.record import Summary
from crawler.text import counted, printable

EXAMPLES = 20  # of each kind of finding: enough to see a pattern in a CI log, and findings.csv has the rest
_MOST_PATTERNS = 500  # keeps summary.md well below the 1 MiB that GitHub shows of a job's summary
Examples = Mapping[FindingCode, list[Finding]]


def junit(summary: Summary, examples: Examples, gated: bool) -> bytes:
    """A case for each kind of finding. It fails if it reached `--fail-on` or, without that option, is an error."""
    suite = etree.Element("testsuite", name=f"sitechart {summary.site}")
    case = etree.SubElement(suite, "testcase", classname="sitechart", name="collapse-guard")
    if summary.refusal:
        etree.SubElement(case, "failure", message=plain(wording.outcome(summary)), type="refused")
    for code in FindingCode:
        case = etree.SubElement(suite, "testcase", classname=f"sitechart.{code.severity}", name=code.value)
        if count := summary.findings.get(code):
            if code in summary.failed_on if gated else code.severity is Severity.ERROR:
                detail = etree.SubElement(case, "failure", message=f"{code.label}: {count:,}", type=code.value)
            else:
                detail = etree.SubElement(case, "system-out")
            lines = [code.fix, *(plain(f"{each.url}: {each.message}") for each in examples[code])]
            detail.text = "\n".join(lines)
    return _document(suite)


def failure_junit(message: str) -> bytes:
    suite = etree.Element("testsuite", name="sitechart")
    case = etree.SubElement(suite, "testcase", classname="sitechart", name="run")
    etree.SubElement(case, "error", message=plain(message), type="failed")
    return _document(suite)


def _document(suite: etree._Element) -> bytes:
    """Jenkins's schema requires each of these counts."""
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("testcase/failure"))))
    suite.set("errors", str(len(suite.findall("testcase/error"))))
    suites = etree.Element("testsuites")
    suites.append(suite)
    return etree.tostring(suites, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _code(text: str) -> str:
    """A code span is the one place where Markdown leaves text alone."""
    return "`" + re.sub("[`|<>]", lambda match: f"%{ord(match[0]):X}", plain(text)) + "`"


def _verbatim(text: str) -> str:
    """A line of an indented block, for text that must be copied exactly as it is."""
    return "    " + printable(text)


def _sentence(text: str) -> str:
    """Our own words, which may quote a site's. Their code spans stay, and nothing else can be markup."""
    return re.sub(r"[\\<>\[\]*_~&]", r"\\\g<0>", plain(text))


def failure_markdown(message: str) -> bytes:
    return "\n".join(
        ["# sitechart", "", "The run did not finish, and gave no verdict:", "", _verbatim(message), ""]
    ).encode()


def markdown(summary: Summary, examples: Examples) -> bytes:
    excluded = wording.by_reason(summary)
    lines = [f"# sitechart: {_code(summary.site)}", "", _sentence(wording.outcome(summary)), ""]
    if summary.diagnosis:
        lines += [_sentence(summary.diagnosis), ""]
    lines += [f"- Incomplete: {_code(gap)}" for gap in summary.gaps]
    lines += [f"- Left out: {excluded or 'none'}", f"- Orphans: {wording.orphans(summary)}"]
    if summary.moved:
        lines.append(f"- Migration: {wording.moved(summary.moved)}")
    if not summary.change.first:
        lines.append(f"- Since the last run: {wording.change(summary)}")
    lines += [f"- {_sentence(sentence)}" for sentence in summary.shortfalls]
    lines += [f"- {label}: {_code(text)}" for label, text in wording.templates(summary).items()]
    lines += [f"- Findings: {wording.by_severity(summary)}", ""]
    if summary.findings:
        lines += ["| Severity | Finding | Count | Example | Fix |", "|---|---|--:|---|---|"]
    for code in dict.fromkeys([*summary.fix_first, *summary.findings]):
        count = f"{summary.findings[code]:,}"
        if clicks := summary.clicks_at_stake.get(code):
            count += f" ({counted(clicks, 'click')} at stake)"
        example = _code(examples[code][0].url)
        lines.append(f"| {code.severity} | {code.label} (`{code}`) | {count} | {example} | {code.fix} |")
    if summary.traffic_notes:
        lines += ["", _sentence(" ".join(summary.traffic_notes))]
    if summary.left_out:
        lines += ["", "Left out as pages that nobody would submit:", ""]
        lines += [_verbatim(line) for group in summary.left_out[:_MOST_PATTERNS] for line in wording.left_out(group)]
    return "\n".join([*lines, ""]).encode()
