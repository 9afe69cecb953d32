"""`--ignore-finding` and `--fail-on`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from crawler.config import pairs
from crawler.model.finding_traits import Severity
from crawler.model.findings import Finding, FindingCode
from crawler.web.scope import first_match


def without_ignored(findings: Iterable[Finding], rules: Sequence[str]) -> Iterable[Finding]:
    if not rules:
        return findings
    patterns = defaultdict(list)
    for code, pattern in pairs(rules):
        patterns[code].append(re.compile(pattern))
    return (finding for finding in findings if first_match(patterns[finding.code], finding.url) is None)


def failing(codes: Iterable[FindingCode], fail_on: Sequence[str]) -> list[FindingCode]:
    """Those of the codes that fail the run."""
    mildest = max((severity.rank for severity in Severity if severity in fail_on), default=-1)
    return [code for code in dict.fromkeys(codes) if code in fail_on or code.severity.rank <= mildest]
