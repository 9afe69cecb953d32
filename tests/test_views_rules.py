"""The rules behind the views that need no browser: the verdict's words, and what the report needs and gives away."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from crawler import limits
from crawler.model.findings import FindingCode
from crawler.model.runs import Outcome, Run
from crawler.model.verdicts import Reason
from crawler.summary.record import Change, Summary
from crawler.ui.headline import verdict_of
from crawler.ui.words import REASONS
from loopback import hub, numbered, page, redirect, urlset, word

HEALTHY = Summary(
    run=2, site="https://a.example/", crawled="", complete=True, gaps=[], diagnosis=None, fetched=9, included=9,
    in_grace=0, orphans=0, orphans_checked=True, findings={}, change=Change(False, 0, 0, 0, 0, 0), published=True,
    refusal=None, failed_on=[], files={"sitemap-pages.xml": 9}, robots_lines=[], publish_dir="", report_dir="",
)  # fmt: skip
GATED = {"published": False, "findings": {FindingCode.UNLISTED: 3}, "failed_on": [FindingCode.UNLISTED]}


@pytest.mark.parametrize(
    "changes, tone, headline, told",
    [
        ({}, "good", "The site is healthy", "The sitemaps were published, with 9 URLs in 1 file."),
        (
            GATED,
            "error",
            "The sitemaps were not published: --fail-on forbids the findings “Indexable but not listed” (3)",
            "stay live",
        ),
        (GATED | {"dry_run": True}, "error", "A real run would not publish the sitemaps: --fail-on", "dry run"),
        (
            GATED | {"change": Change(True, 0, 0, 0, 0, 0)},
            "error",
            "The sitemaps were not published",
            "Nothing was replaced",
        ),
        (
            {"refusal": "they lack 20 URLs", "forceable": True},
            "error",
            "The sitemaps were not published: they lack 20",
            "--force",
        ),
        ({"dry_run": True, "published": False}, "good", "The site is healthy", "A real run would publish 9 URLs"),
        (
            {"complete": False, "gaps": ["a limit ended it"]},
            "notice",
            "No fault in the part",
            "incomplete: a limit ended it",
        ),
    ],
)
def test_the_verdict(changes, tone, headline, told):
    verdict = verdict_of(replace(HEALTHY, **changes), [])
    assert verdict.tone == tone and verdict.headline.startswith(headline) and told in " ".join(verdict.sentences)


def test_the_verdict_tells_what_has_happened_since():
    rolled_back = Run(run=2, outcome=Outcome.PUBLISHED, started="", published=False)
    failed = Run(run=3, outcome=Outcome.FAILED, started="", message="the site is down")
    first, second = verdict_of(HEALTHY, [rolled_back, failed]).sentences
    assert "rolled back" in first and "Run 3" in second and "the site is down" in second


def test_every_reason_has_words():
    assert set(REASONS) == set(Reason)


def test_every_list_of_the_report_is_bounded(serve, crawl, out, tmp_path, monkeypatch):
    for name in ("REPORT_PAGES", "REPORT_FINDINGS", "REPORT_LINKS", "REPORT_ROWS"):
        monkeypatch.setattr(limits, name, 2)
    paths = numbered("plants", 14)
    lone = numbered("plants/lone", 3)
    site = serve(hub(["/a"]))
    crawl(site)
    site.routes["/"] = page("/a", *paths)
    site.routes["/sitemap.xml"] = urlset(*paths, *lone)
    for path in (*paths, *lone):
        body = f'<b>9</b><img src="{path}.png" alt="A plant">'
        site.routes[path] = page(
            f"{path}-old", f"{path}-gone", "/a#none", title=f"{word(path[-3:])} {{word}}", body=body
        )
        site.routes[f"{path}-old"] = redirect(path)
    site.routes["/a"] = page("/a?one=x", "/a?two=x", "/a?three=x")
    hit = '192.0.2.7 - - [03/Mar/2026:10:00:00 +0000] "GET {}-old HTTP/1.1" 301 5 "-" "Googlebot/2.1"\n'
    (tmp_path / "access.log").write_text("".join(map(hit.format, paths)))
    crawl(site, check_fragments=True, extract=["price=b"], access_log=[tmp_path / "access.log"])
    html = (out / "report" / "index.html").read_text(encoding="utf-8")
    data = json.loads(html.partition('type="application/json">')[2].partition("</script>")[0])
    for name, listed in data["overview"]["lists"].items():
        assert listed["total"] > 2 >= len(data["rows"][name]["row"] or ()), name


def test_the_report_names_no_folder_of_this_machine(crawl, out):
    crawl(hub(["/a"]))
    assert str(out.parent) not in (out / "report" / "index.html").read_text(encoding="utf-8")


def test_writing_the_report_needs_no_web_server():
    check = "import sys, crawler.ui.mailed; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
