"""Comparing runs: `history`, `diff` in all its forms, what counts as fixed, and which runs are kept."""

import json
import shutil
from itertools import pairwise

import pytest

from crawler import api
from crawler.cli import rows
from crawler.cli.main import main
from crawler.limits import DAY
from crawler.tables.archive import SUMMARY, kept_runs, runs_to_keep
from crawler.tables.diff import FieldChange
from loopback import hub, numbered, page, plain, redirect, robots_meta, urlset
from results import Result
from simulation import Web

POSTS = numbered("post", 12)


def mentions(findings):
    return {(each.code, "/" + each.url.split("/", 3)[3]) for each in findings}


def new_and_fixed(out, **how):
    diff = api.diff(out, **how)
    return mentions(diff.new_findings), mentions(diff.fixed_findings)


def test_history_has_every_run_and_any_kept_one_can_be_compared_with(serve, crawl, out, capsys):
    site = serve(hub(POSTS) | {POSTS[0]: page("/", title="Old")})
    crawl(site)
    site.routes |= hub([*POSTS[:-1], "/fresh"]) | {POSTS[0]: page("/", title="New"), POSTS[-1]: plain("", 404)}
    site.routes["/"] = page(*POSTS, "/fresh")
    crawl(site)
    home = site.routes["/"]
    site.routes["/"] = plain("", 500)
    with pytest.raises(api.JobError):
        crawl(site)
    site.routes["/"] = home
    crawl(site)
    api.build(out)
    assert main(["history", "--json", "--out", str(out)]) == 0
    outcomes = [(run["run"], run["outcome"]) for run in json.loads(capsys.readouterr().out)]
    assert outcomes == [(1, "published"), (2, "published"), (3, "failed"), (4, "published")]
    assert main(["history", "--out", str(out)]) == 0 and "500" in capsys.readouterr().out.splitlines()[3]

    last = api.diff(out, fields=True)
    assert (last.added, last.changed, last.removed, last.fields, last.since) == ([], [], [], [], 2)
    since = api.diff(out, since=1, fields=True)
    assert (since.added, since.changed) == ([site.origin + "/fresh"], [site.origin + POSTS[0]])
    assert [(each.url, each.reason) for each in since.removed] == [(site.origin + POSTS[-1], "gone")]
    assert FieldChange(site.origin + POSTS[0], "title", "Old", "New") in since.fields
    assert main(["diff", "--since", "1", "--fields", "--out", str(out)]) == 0
    assert 'title: "Old" -> "New"' in capsys.readouterr().out
    for wrong, message in ((3, "runs 1, 2, 4"), ("last week", "a date such as")):
        with pytest.raises(api.UsageError, match=message):
            api.diff(out, since=wrong)


def test_a_date_means_the_last_run_before_that_day(serve, crawl, out, days_pass):
    site = serve({})
    for count in (1, 2, 3):
        site.routes = hub(POSTS[:count])
        crawl(site)
        days_pass(1)
    days = [run.started[:10] for run in api.history(out)]
    assert [api.diff(out, since=day).since for day in ("2001-01-01", *days)] == [1, 1, 1, 2]


def test_two_hosts_are_compared_by_path(serve, crawl, out, tmp_path, capsys):
    routes = hub([*POSTS, "/old"]) | {"/old": redirect(POSTS[0])}
    live = crawl(routes)
    crawl(routes | {POSTS[1]: page("/", head=robots_meta("noindex"))}, out=tmp_path / "staging")
    assert main(["diff", str(out), str(tmp_path / "staging"), "--fields", "--findings", "--json"]) == 0
    diff = json.loads(capsys.readouterr().out)
    assert diff.pop("removed") == [{"url": live.origin + POSTS[1], "reason": "noindex"}]
    assert [row["field"] for row in diff.pop("fields")] == ["noindex", "included", "reason"]
    assert diff == {"added": [], "changed": [], "new_findings": [], "fixed_findings": []}
    assert main(["diff", str(out)]) == 2


def test_a_page_that_was_not_fetched_changed_no_title(serve, crawl, out):
    site = serve(hub(POSTS))
    crawl(site)
    crawl(site, max_pages=3)
    assert api.diff(out, fields=True).fields == []


def test_build_keeps_the_comparison_with_the_last_crawl(serve, crawl, out):
    site = serve(hub(POSTS, "/missing"))
    crawl(site)
    api.build(out, gzip=True)
    assert len(api.diff(out).added) == 13
    site.routes |= hub([*POSTS, "/fresh"], "/typo") | {POSTS[0]: page("/", text="Rewritten from top to bottom")}
    crawl(site)
    before = api.diff(out)
    assert (before.added, before.changed) == ([site.origin + "/fresh"], [site.origin + POSTS[0]])
    assert new_and_fixed(out) == ({("broken-link", "/typo")}, {("broken-link", "/missing")})
    api.build(out, omit=POSTS[1])
    assert [each.reason for each in api.diff(out).removed] == ["omitted"]
    api.build(out, omit=[])
    assert api.diff(out) == before


def test_urls_and_findings_have_one_baseline(serve, crawl, out):
    site = serve(hub(POSTS))
    crawl(site)
    site.routes |= hub([*POSTS, "/fresh"], "/typo")
    for options in ({"fail_on": "error"}, {"fail_on": "error"}, {"dry_run": True}, {}):
        change = crawl(site, **options).summary.change
        assert (change.added, change.new_findings, api.diff(out).since) == (1, 1, 1)
    change = crawl(site).summary.change
    assert (change.added, change.new_findings) == (0, 0)


FAULTY = hub([*POSTS, "/untitled"]) | {
    POSTS[-1]: page("/", "/missing"),
    "/untitled": page("/", title=""),
    "/lone": page("/"),
    "/sitemap.xml": urlset("/", *POSTS, "/untitled", "/lone", "/dead"),
}
FAULTS = {("broken-link", "/missing"), ("title-missing", "/untitled"), ("orphan", "/lone"), ("listed-broken", "/dead")}


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    web = Web(tmp_path_factory.mktemp("faulty"))
    web.crawl(FAULTY)
    assert new_and_fixed(web.out) == (FAULTS, set())
    return web.out


@pytest.fixture
def faulty(first_night, web, out):
    """The site, after one run into `out`. The first site of any `web` has the same address."""
    shutil.copytree(first_night, out)
    return web.serve(FAULTY)


@pytest.mark.parametrize(
    ("routes", "options"),
    [
        ({"/sitemap.xml": plain("", 500)}, {}),
        ({"/sitemap.xml": plain("", 404)}, {}),
        ({"/untitled": plain("", 500), POSTS[-1]: plain("", 500)}, {}),
        ({"/untitled": plain("", 404)}, {}),
        ({"/untitled": page("/", title="", head=robots_meta("noindex"))}, {}),
        ({"/missing": redirect("/nowhere"), "/dead": redirect("/dead")}, {}),
        ({"/robots.txt": plain(f"User-agent: *\nDisallow: /untitled\nDisallow: {POSTS[-1]}")}, {}),
        ({}, {"max_pages": 3}),
        ({}, {"only_listed": True}),
        ({}, {"exclude": ["/untitled", "/missing"]}),
        ({}, {"omit": ["/untitled", "/lone"]}),
        ({}, {"ignore_finding": ["broken-link", "orphan=/lone"]}),
    ],
    ids=str,
)
def test_what_was_not_checked_again_is_neither_fixed_nor_new_afterwards(web, faulty, out, routes, options):
    faulty.routes |= routes
    assert web.crawl(faulty, **options).summary.change.fixed_findings == 0
    assert new_and_fixed(out, since=1)[1] == set()
    faulty.routes = dict(FAULTY)
    web.crawl(faulty)
    assert new_and_fixed(out)[0] == new_and_fixed(out, since=2)[0] == set()


def test_what_was_repaired_is_fixed_even_after_a_night_without_a_check(web, faulty, out):
    faulty.routes["/sitemap.xml"] = plain("", 500)
    web.crawl(faulty)
    paths = [*POSTS, "/untitled", "/lone"]
    faulty.routes = hub(paths) | {"/sitemap.xml": urlset("/", *paths)}
    assert web.crawl(faulty).findings == []
    assert new_and_fixed(out)[1] >= FAULTS and new_and_fixed(out, since=1) == (set(), FAULTS)


def test_omitting_a_url_hides_no_fault(crawl, out):
    alternate = '<link rel=alternate hreflang=de href="{site}/de">'
    twin = page("/", title="Twin", text="The same text")
    routes = {"/extra": page(title="", head=alternate), "/de": page("/"), "/x": twin, "/y": twin}
    before = crawl({"/": page(*routes)} | routes)
    summary = api.build(out, omit=["/extra", "/x"], force=True)
    assert Result(out, before.origin).findings == before.findings and len(before.findings) == 5
    assert (summary.change.removed, summary.change.fixed_findings) == (2, 0)


def test_thirty_runs_are_kept_and_then_one_a_month_for_two_years():
    ended = {}
    for run in range(1, 1500):
        ended[run] = run * DAY
        ended = {kept: ended[kept] for kept in runs_to_keep(ended, run * DAY)}
    older = sorted(ended)[:-30]
    assert sorted(ended)[-30:] == list(range(1470, 1500))
    assert len(older) in (23, 24) and {later - run for run, later in pairwise(older)} <= {28, 29, 30, 31}


def test_only_the_last_run_keeps_its_links(serve, crawl, out, monkeypatch):
    monkeypatch.setattr("crawler.limits.KEPT_RUNS", 2)
    site = serve(hub(["/a"]))
    for _ in range(4):
        crawl(site)
    api.build(out)
    kept = kept_runs(out / "state")
    assert {run: (each.folder / "links.parquet").exists() for run, each in kept.items()} == {
        1: False,
        3: False,
        4: True,
    }
    assert len(list((out / "state" / "results").iterdir())) == 3 and len(api.history(out)) == 4


def test_damaged_tables_are_named_and_jam_no_run(serve, crawl, out):
    site = serve(hub(["/a"]))
    crawl(site)
    for path in (out / "state" / "results").rglob("*.parquet"):
        path.write_bytes(b"")
    with pytest.raises(api.JobError, match="is damaged"):
        api.explain("/a", out)
    assert crawl(site).summary.published and api.explain("/a", out).included
    with pytest.raises(api.JobError):
        api.diff(out, since=1)


def test_a_damaged_summary_is_named(crawl, out, tmp_path):
    crawl(hub(["/a"]))
    (kept_runs(out / "state")[1].folder / SUMMARY).write_text("{")
    with pytest.raises(api.JobError, match="is damaged"):
        api.export_xlsx(out, tmp_path / "audit.xlsx")


def test_runs_can_be_compared_although_the_store_is_damaged(crawl, out):
    crawl(hub(["/a"]))
    (out / "state" / "crawl.db").write_bytes(b"not a database" * 100)
    assert len(api.diff(out).added) == 2 and api.diff(out).published


def test_a_diff_that_is_written_in_batches_is_one_json_object(crawl, out, capsys, monkeypatch):
    monkeypatch.setattr(rows, "_ITEMS_AT_ONCE", 5)
    crawl(hub(POSTS, "/gone"))
    main(["diff", "--out", str(out), "--json", "--findings"])
    printed = capsys.readouterr().out
    diff = json.loads(printed)
    assert printed == json.dumps(diff, indent=2) + "\n" and diff["removed"] == []
    assert diff["added"] == api.diff(out).added and len(diff["added"]) == 13 and diff["new_findings"]
