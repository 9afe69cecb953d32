"""A site that has moved: where each of its old URLs ends."""

from itertools import pairwise

import pytest

from crawler import api
from loopback import hub, numbered, page, plain, redirect, robots_meta, urlset


def moved(new, targets):
    return {path: redirect(new.origin + target) for path, target in targets.items()}


def codes(result, old):
    found = {}
    for finding in result.findings:
        if finding["code"].startswith("moved-"):
            found.setdefault(finding["url"].removeprefix(old.origin), set()).add(finding["code"])
    return found


def counts(result):
    return result.summary.moved.checked, result.summary.moved.passed


def test_every_old_url_is_followed_to_its_end(serve, crawl):
    new = serve(hub(["/a"]) | {"/b": redirect("/a"), "/hidden": page(head=robots_meta("noindex"))})
    routes = moved(new, {"/good": "/a", "/twice": "/b", "/lost": "/nowhere", "/lazy": "/", "/shy": "/hidden"})
    routes |= {"/unsure": redirect(new.origin + "/a", 302), "/retired": plain("", 410), "/loop": redirect("/loop")}
    old = serve(routes | {"/stays": page(), "/sitemap.xml": urlset(*routes, "/left", "/stays")})
    result = crawl(new, moved_from=old.url)
    assert codes(result, old) == {
        "/lost": {"moved-broken"},
        "/left": {"moved-broken"},
        "/loop": {"moved-broken"},
        "/unsure": {"moved-temporary"},
        "/lazy": {"moved-to-home"},
        "/shy": {"moved-not-indexable"},
        "/stays": {"moved-not-indexable"},
        "/retired": {"moved-gone"},
    }
    assert result.finding("moved-gone", old.origin + "/retired")["severity"] == "notice"
    assert counts(result) == (10, 3)
    row = next(row for row in result.table("redirects.csv") if row["url"].endswith("/twice"))
    assert [row[key] for key in ("hops", "final_url", "final_status", "indexable")] == [
        "2", new.origin + "/a", "200", "true",
    ]  # fmt: skip


def test_before_launch_nothing_is_asked_of_the_old_pages(serve, crawl):
    new, old = serve(hub(["/a"]) | {"/was": redirect("/a")}), serve({"/sitemap.xml": urlset("/was", "/forgotten")})
    result = crawl(new, map=[f"{old.origin}={new.origin}"])
    assert codes(result, old) == {"/forgotten": {"moved-broken"}}
    assert {request.path for request in old.requests} == {"/robots.txt", "/sitemap.xml"}


def test_many_old_pages_sent_to_one_are_reported_wherever_it_is(serve, crawl):
    posts = numbered("de/post", 6)
    new = serve(hub(["/de/blog/", "/a"]))
    targets = dict.fromkeys([*posts, "/de/blog.html"], "/de/blog/") | {"/one": "/a", "/two": "/a"}
    old = serve(moved(new, targets) | {"/sitemap.xml": urlset(*targets)})
    assert codes(crawl(new, moved_from=old.url), old) == {post: {"moved-to-one-page"} for post in posts}


@pytest.mark.parametrize("flag", ["seed", "sitemap", "moved_from"])
@pytest.mark.parametrize("form", ["xml", "csv"])
def test_a_saved_list_leaves_the_new_sites_comparison_on(serve, crawl, tmp_path, flag, form):
    new = serve(hub(["/a"]) | {"/lost": page("/"), "/sitemap.xml": urlset("/", "/a", "/lost")})
    old = serve(moved(new, {"/a": "/a"}))
    urls = [old.origin + "/a", old.origin + "/left"]
    saved = tmp_path / f"old.{form}"
    saved.write_text(urlset(*urls).body if form == "xml" else "Top pages,Clicks\n" + ",1\n".join(urls) + ",1")
    result = crawl(new, **{"moved_from": old.url, flag: str(saved)})
    assert codes(result, old) == {"/left": {"moved-broken"}} and counts(result) == (2, 1)
    assert result.found("orphan") == {"/lost"}
    assert not [finding for finding in result.findings if finding["code"].startswith(("sitemap-", "loc-", "seed-"))]


def test_a_list_of_old_and_new_urls_is_checked_against_the_real_ends(serve, crawl, tmp_path):
    new = serve(hub(["/a", "/b", "/d/"]))
    old = serve(moved(new, {"/1": "/a", "/2": "/a", "/4": "/d/"}) | {"/3": plain("", 410)})
    rows = [f"{new.origin}/a,{old.origin}/1", f"/b,{old.origin}/2", f"/b,{old.origin}/3", f"/d,{old.origin}/4"]
    (tmp_path / "map.csv").write_text("\n".join(["New URL,Old URL", *rows]))
    result = crawl(new, moved_from=old.url, seed=[tmp_path / "map.csv"])
    assert codes(result, old) == {"/2": {"moved-wrong-target"}, "/3": {"moved-wrong-target"}}
    assert new.origin + "/b" in result.finding("moved-wrong-target", old.origin + "/2")["message"]


def test_a_move_within_one_site(serve, crawl, tmp_path):
    site = serve(hub(["/a", "/b"]) | {"/1": redirect("/a"), "/2": redirect("/a"), "/3": plain("", 410)})
    (tmp_path / "map.csv").write_text("from,to\n/1,/a\n/2,/b\n/3,\n")
    result = crawl(site, moved_from=str(tmp_path / "map.csv"))
    assert codes(result, site) == {"/2": {"moved-wrong-target"}, "/3": {"moved-gone"}} and counts(result) == (3, 2)


def test_the_old_hosts_robots_txt_and_crawl_delay_are_obeyed(web):
    new = web.serve(hub(["/a", "/b", "/c"]))
    targets = {"/a": "/a", "/b": "/b", "/c": "/c", "/x1": "/a"}
    robots = plain("User-agent: *\nDisallow: /x\nCrawl-delay: 0.3")
    old = web.serve(moved(new, targets) | {"/sitemap.xml": urlset(*targets), "/robots.txt": robots})
    result = web.crawl(new, moved_from=old.url)
    assert codes(result, old) == {"/x1": {"moved-blocked"}} and not old.asked("/x1") and counts(result) == (3, 3)
    times = sorted(old.asked(path)[0].time for path in ("/a", "/b", "/c"))
    assert min(later - earlier for earlier, later in pairwise(times)) == pytest.approx(0.3, abs=0.05)
    assert codes(web.crawl(new, moved_from=old.url, ignore_robots=True), old) == {}


def test_a_cookie_bounce_on_the_old_host_is_no_loop(serve, crawl):
    def gate(request):
        if request.headers["Cookie"]:
            return redirect(new.origin + "/a")
        return redirect("/a", headers=(("Set-Cookie", "seen=1"),))

    new = serve(hub(["/a"]))
    old = serve({"/a": gate, "/sitemap.xml": urlset("/a")})
    assert counts(crawl(new, moved_from=old.url)) == (1, 1)


def test_an_old_url_that_we_cannot_read_is_not_called_broken(serve, crawl):
    old = serve({"/a": plain("", 403, (("cf-mitigated", "challenge"),)), "/sitemap.xml": urlset("/a")})
    result = crawl(hub([]), moved_from=old.url)
    assert (codes(result, old), result.found("page-unreadable"), counts(result)) == ({}, {old.origin + "/a"}, (0, 0))


def test_an_old_host_that_is_down_fails_the_migration(serve, crawl):
    old = serve({"*": plain("", 500)})
    result = crawl(hub([]), moved_from=old.url, seed=[old.origin + "/a"])
    assert codes(result, old) == {"/a": {"moved-broken"}} and counts(result) == (1, 0) and not old.asked("/a")


def test_max_time_leaves_old_urls_unchecked_and_the_site_crawled(web):
    new = web.serve(hub(["/a"]))
    old = web.serve({"/robots.txt": plain("User-agent: *\nCrawl-delay: 60"), "*": redirect(new.origin + "/a")})
    result = web.crawl(new, moved_from=old.url, seed=[old.origin + path for path in numbered("old", 20)], max_time=6)
    assert result.listed == {"/", "/a"} and not codes(result, old) and len(result.table("redirects.csv")) == 20
    assert not [gap for gap in result.summary.gaps if "sitemap" in gap]


def test_an_old_site_with_no_known_url_is_an_error(serve, publish):
    with pytest.raises(api.JobError, match="no URL of the old site"):
        publish(hub([]), moved_from=serve({}).url)
