"""Writes the manual's tables of options, findings and facts from the code: .venv/bin/python scripts/reference.py"""

import re
from itertools import groupby
from pathlib import Path

from crawler.cli.main import describe
from crawler.config import OPTIONS, spelt
from crawler.model.facts import FACTS
from crawler.model.findings import FindingCode

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- scripts/reference.py writes the rest of this page from the code. -->\n"
FACT_TABLE = re.compile(r"(?<=<!-- scripts/reference.py writes this table from the code. -->\n\n)(?:\|.*\n)+")


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def options():
    for group, names in groupby(OPTIONS, lambda name: OPTIONS[name].group):
        yield f"\n## {group}\n\n| Option | Meaning | Also for |\n|---|---|---|\n"
        for name in names:
            flag = f"--{spelt(name)} {OPTIONS[name].metavar}".strip()
            yield _row(f"`{flag}`", describe(name), ", ".join(OPTIONS[name].commands.split()))


def findings():
    for severity, codes in groupby(sorted(FindingCode, key=lambda code: code.urgency), lambda code: code.severity):
        yield f"\n## {severity.title()}s\n\n| Code | Meaning | Fix |\n|---|---|---|\n"
        yield from (_row(f"`{code}`", code.meaning, code.fix.replace("&", "&amp;")) for code in codes)


def facts():
    yield "| Key | Value |\n|---|---|\n"
    yield from (_row(f"`{name}`", fact.meaning) for name, fact in FACTS.items())


def pages():
    """Each page as it should be."""
    for table in (options, findings):
        path = DOCS / f"{table.__name__}.md"
        yield path, path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(table())
    path = DOCS / "output.md"
    yield path, FACT_TABLE.sub(lambda _: "".join(facts()), path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page, text in pages():
        page.write_text(text, encoding="utf-8")
