"""The manual says what the code does."""

import re
import runpy

import pytest

from crawler import limits
from crawler.config import OPTIONS, spelt
from crawler.model.failure import Failure
from crawler.model.verdicts import Reach, Reason
from crawler.summary.record import Summary
from loopback import hub, urlset
from results import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS_OF_OTHER_PROGRAMS = {"spider", "offline", "crawlers-only", "now", "delete", "minify"}
FLAGS_OF_OTHER_PROGRAMS |= {"add", "show", "sitemaps", "twice"}  # the drill `engines`
UNITS = {"": 1, "KiB": 1024, "MiB": limits.MIB, "day": limits.DAY, "days": limits.DAY}


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_options_findings_and_facts_are_those_of_the_code():
    for path, wanted in runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]():
        assert path.read_text(encoding="utf-8") == wanted, "run scripts/reference.py"


def test_limits_are_those_of_the_code():
    rows = re.findall(r"\| ([\d,]+) ?(\w*)[^|]*\|[^|]+\| `([A-Z_]+)` \|$", text("limits.md"), re.M)
    stated = {name: int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit, name in rows}
    assert stated == {
        name: value for name, value in vars(limits).items() if name.isupper() and name not in ("MIB", "DAY")
    }


def test_every_output_key_and_value_is_described():
    unwritten = ("announced", "warnings")
    names = [*Failure, *Reach, *Reason, *Summary.__struct_fields__]
    assert [name for name in names if f"`{name}`" not in text("api.md" if name in unwritten else "output.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_and_flags_exist(path):
    page = path.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", page) if not (path.parent / link).exists()] == []
    arguments = re.findall(r'"--([a-z-]+)"', (ROOT / "crawler" / "cli" / "main.py").read_text(encoding="utf-8"))
    others = {*(each.removeprefix("no-") for each in arguments), "help", *FLAGS_OF_OTHER_PROGRAMS}
    assert set(re.findall(r"(?<![\w-])--(?:no-)?([a-z][a-z-]*)", page)) - others <= set(map(spelt, OPTIONS))


def test_the_examples_of_the_api_run(serve, tmp_path, monkeypatch, capsys):
    site = serve(hub(["/about"]) | {"/sitemap.xml": urlset("/", "/about")})
    monkeypatch.chdir(tmp_path)
    exec(
        "\n".join(re.findall(r"```python\n(.*?)```", text("api.md"), re.S)).replace(
            "https://www.example.com", site.origin
        ),
        {},
    )
    assert site.origin + "/about" in capsys.readouterr().out
