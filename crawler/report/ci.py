"""Summaries for a CI job: JUnit XML and Markdown."""

import re
from collections.abc import Mapping

from lxml import etree

from crawler.findings import FindingCode, Severity
from crawler.model.results import Finding
from crawler.report import wording
from crawler.report.summary import Summary
from crawler.sitemap.protocol import plain

Examples = Mapping[FindingCode, list[Finding]]


def junit(summary: Summary, examples: Examples, gated: bool) -> bytes:
    """A case for each kind of finding. It fails if it reached `--fail-on` or, without that option, is an error."""
    suite = etree.Element("testsuite", name=f"sitechart {summary.site}")
    case = etree.SubElement(suite, "testcase", classname="sitechart", name="collapse-guard")
    if summary.refusal:
        etree.SubElement(case, "failure", message=plain(wording.outcome(summary)))
    for code in FindingCode:
        case = etree.SubElement(suite, "testcase", classname=f"sitechart.{code.severity}", name=code.value)
        if count := summary.findings.get(code):
            if code in summary.failed_on if gated else code.severity is Severity.ERROR:
                detail = etree.SubElement(case, "failure", message=f"{code.label}: {count:,}", type=code.value)
            else:
                detail = etree.SubElement(case, "system-out")
            lines = [code.fix, *(plain(f"{each.url}: {each.message}") for each in examples[code][:20])]
            detail.text = "\n".join(lines)
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("testcase/failure"))))
    suites = etree.Element("testsuites")
    suites.append(suite)
    return etree.tostring(suites, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _code(text: str) -> str:
    """A code span is the one place where Markdown leaves text alone."""
    return "`" + re.sub("[`|<>]", lambda match: f"%{ord(match[0]):X}", plain(text)) + "`"


def markdown(summary: Summary, examples: Examples) -> bytes:
    excluded = ", ".join(f"{count:,} {reason}" for reason, count in summary.excluded.items())
    lines = [f"# sitechart: {_code(summary.site)}", "", wording.outcome(summary), ""]
    lines += [f"- Incomplete: {_code(gap)}" for gap in summary.gaps]
    lines += [f"- Left out: {excluded or 'none'}", f"- Orphans: {wording.orphans(summary)}"]
    lines += [] if summary.change.first else [f"- Since the last run: {wording.change(summary)}"]
    lines += [f"- Findings: {wording.by_severity(summary)}", ""]
    if summary.findings:
        lines += ["| Severity | Finding | Count | Example | Fix |", "|---|---|--:|---|---|"]
    for code, count in summary.findings.items():
        example = _code(examples[code][0].url)
        lines.append(f"| {code.severity} | {code.label} (`{code}`) | {count:,} | {example} | {code.fix} |")
    return "\n".join([*lines, ""]).encode()
