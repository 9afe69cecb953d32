"""The same command, again and again: validators, grace and limits."""

import itertools

import pytest

from crawler import api
from loopback import Answer, hub, numbered, page, plain, urlset
from results import entries
from simulation import SILENCE

PATHS = numbered("p", 30)
OLD = (("Last-Modified", "Tue, 02 Jan 2024 10:00:00 GMT"),)


def test_a_304_reuses_facts_and_links_and_rewrites_nothing(serve, crawl):
    site = serve({"/": page("/a", headers=(("ETag", '"1"'),)), "/a": page("/", headers=OLD)})
    first = crawl(site)
    files = {path: path.stat() for path in first.folder.iterdir()}
    assert crawl(site).steady_pages == first.steady_pages
    assert site.asked("/")[1].headers["If-None-Match"] == '"1"'
    assert site.asked("/a")[1].headers["If-Modified-Since"] == OLD[0][1]
    assert all((path.stat().st_ino, path.stat().st_mtime) == (was.st_ino, was.st_mtime) for path, was in files.items())
    crawl(site, images=True)
    assert site.asked("/")[2].headers["If-None-Match"] is None


def test_a_time_limited_run_takes_new_urls_first_and_then_the_longest_unchecked(serve, publish, days_pass):
    site = serve(hub(["/a", "/b"]))
    publish(site)
    days_pass(1)
    publish(site, max_pages=2)
    site.routes |= hub(["/a", "/b", "/new"])
    days_pass(1)
    site.requests.clear()
    publish(site, max_time=60, concurrency=1)
    assert [request.path for request in site.requests if request.path in ("/a", "/b", "/new")] == ["/new", "/b", "/a"]


@pytest.mark.parametrize("status", [500, 403])
def test_a_failing_page_stays_for_a_week_and_comes_back(serve, crawl, publish, out, days_pass, status):
    routes = {"/": page("/a"), "/a": page("/behind"), "/behind": page(), "/sitemap.xml": urlset("/behind")}
    site = serve(routes)
    publish(site)
    site.routes["/a"] = plain("", status)
    for days in (1, 6):
        days_pass(days)
        result = crawl(site)
        assert "/a" in result.listed and result.pages["/behind"]["reach"] == "linked"
    days_pass(2)
    assert "/a" not in crawl(site).listed and api.diff(out).removed[0].url == site.origin + "/a"
    site.routes |= routes
    assert "/a" in publish(site).listed


def test_a_limit_removes_nothing(serve, publish):
    site = serve(hub(PATHS))
    assert publish(site).listed == publish(site, max_pages=3).listed


def test_diff_and_build_need_no_requests(serve, crawl, out):
    site = serve(hub(["/stays", "/goes"], "/broken"))
    crawl(site)
    site.routes = hub(["/stays", "/comes"])
    crawl(site)
    site.requests.clear()
    diff = api.diff(out)
    assert diff.added == [site.origin + "/comes"]
    assert [(each.url, each.reason) for each in diff.removed] == [(site.origin + "/goes", "gone")]
    assert [each.code for each in diff.fixed_findings] == ["broken-link"]
    assert api.build(out, omit="/comes").included == 2 and not site.requests
    with pytest.raises(api.UsageError, match="did not collect images"):
        api.build(out, images=True)


def test_a_folder_belongs_to_one_site(serve, publish):
    first, second = serve(hub(["/a"])), serve(hub(["/a"]))
    publish(first)
    with pytest.raises(api.UsageError, match="belongs to another site"):
        publish(second)
    assert not second.requests


def test_build_starts_from_the_options_of_the_last_command(crawl, out):
    crawl(hub(["/a", *numbered("junk", 30)], "/broken"))
    assert api.build(out, omit="/junk/", dry_run=True).refusal and api.build(out).included == 32
    assert api.build(out, omit="/junk/").refusal
    assert api.build(out, force=True).included == 2
    assert api.build(out, fail_on="error").failed_on == api.build(out).failed_on == ["broken-link"]


def test_build_publishes_where_the_crawl_did_from_any_folder(crawl, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crawl(hub(["/a", "/b"]), publish_dir="public")
    monkeypatch.chdir(out)
    api.build(out, omit="/a$")
    assert len(entries(tmp_path / "public")) == 2 and not (out / "public").exists()


def test_max_time_covers_a_site_that_has_a_sitemap_over_several_runs(web, tmp_path, days_pass):
    site, root, served = web.serve({"/": page(*PATHS)}), tmp_path / "www", set()
    root.mkdir()
    (root / "sitemap.xml").write_text(urlset(*(site.origin + path for path in ["/", *PATHS])).body)
    site.routes["*"] = lambda request: (
        Answer(file.read_bytes()) if (file := root / request.path[1:]).is_file() else plain("", 404)
    )

    def twelve_a_night(request):
        if next(tonight) > 12:
            return SILENCE
        served.add(request.path)
        return page("/")

    site.routes |= dict.fromkeys(PATHS, twelve_a_night)
    for _ in range(8):
        tonight = itertools.count(1)
        result = web.publish(site, publish_dir=root, max_time=2)
        assert result.summary.published and result.listed == {"/", *PATHS}
        if served == set(PATHS):
            break
        days_pass(10)  # longer than the grace
    assert served == set(PATHS)
