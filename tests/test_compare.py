"""Existing sitemaps against the link graph, seeds, and migrations."""

import gzip

import pytest

from crawler import api
from loopback import Answer, canonical, hub, index, page, plain, redirect, robots_meta, urlset

FAULTS = {"/old": "redirect", "/gone": "broken", "/hidden": "noindex", "/copy": "canonicalised", "/private": "blocked"}
SHOP = {
    "/robots.txt": plain("User-agent: *\nDisallow: /private\nSitemap: {site}/maps.xml"),
    "/maps.xml": index("/good.xml", "/bad.xml"),
    "/good.xml": urlset("/", "/a", "/island", "/island-2"),
    "/bad.xml": urlset(*FAULTS),
    "/": page("/a", "/unlisted"),
    "/a": page("/"),
    "/unlisted": page("/"),
    "/island": page("/island-2", "/beyond"),
    "/island-2": page("/island"),
    "/beyond": page("/"),
    "/old": redirect("/a"),
    "/hidden": page(head=robots_meta("noindex")),
    "/copy": page(head=canonical("/a")),
}


def test_the_comparison(crawl):
    result = crawl(SHOP)
    assert result.found("orphan") == {"/island", "/island-2", "/hidden", "/copy"}
    assert {result.path(row["url"]) for row in result.table("orphans.csv")} == result.found("orphan")
    assert result.found("unlisted") == {"/unlisted", "/beyond"} and result.found("only-indirect") == {"/beyond"}
    for path, fault in FAULTS.items():
        assert result.finding(f"listed-{fault}", path)["sources"][0]["url"].endswith("/bad.xml")
    good, bad = result.summary.sitemaps
    assert (good.listed, good.ok, good.orphans, bad.ok, bad.broken) == (4, 2, 2, 0, 1)
    assert {"/island", "/beyond"} < result.listed


def test_orphans_can_be_dropped(crawl):
    assert crawl(SHOP, orphans="drop").listed == {"/", "/a", "/unlisted"}


@pytest.mark.parametrize(
    ("routes", "options"),
    [({"/a": plain("", 500)}, {}), ({"/bad.xml": plain("", 500)}, {}), ({}, {"only_listed": True})],
)
def test_an_incomplete_crawl_proves_no_orphan(crawl, routes, options):
    result = crawl(SHOP | routes, orphans="drop", **options)
    assert result.pages["/island"]["reach"] == "unproven" and "/island" in result.listed
    assert not result.found("orphan") and not result.summary.complete


def test_a_sitemap_is_found_at_a_usual_address_and_guesses_are_not_pages(serve, crawl):
    site = serve(hub(["/a"]) | {"/lone": page(), "/sitemap.xml": page()})
    site.routes["/wp-sitemap.xml"] = Answer(gzip.compress(f"{site.origin}/lone\n".encode()))
    result = crawl(site)
    assert result.found("orphan") == {"/lone"} and set(result.pages) == {"/", "/a", "/lone"}


def test_another_spelling_of_the_site_is_one_fault(serve, crawl):
    site = serve(hub(["/a"]) | {"/lone": page()})
    site.routes["/sitemap.xml"] = urlset(*(site.origin.replace("http", "https") + path for path in site.routes))
    result = crawl(site)
    assert result.found("sitemap-other-spelling") == {"/sitemap.xml"} and result.found("orphan") == {"/lone"}
    assert not result.found("unlisted")


def test_a_given_sitemap_and_seeds(serve, crawl, tmp_path):
    site = serve(SHOP | {"/landing": page(), "/promo": page()})
    (tmp_path / "saved.txt").write_text(f"{site.origin}/beyond\n")
    (tmp_path / "clicks.csv").write_text(f"Top pages;Clicks\n{site.origin}/landing;12\n/promo;3\n")
    result = crawl(site, sitemap=[tmp_path / "saved.txt"], seed=[tmp_path / "clicks.csv"])
    assert result.found("orphan") == {"/beyond"} and {"/landing", "/promo"} < result.listed
    assert not site.asked("/maps.xml")


def test_only_listed_needs_a_list(crawl):
    with pytest.raises(api.JobError, match="no listed URL"):
        crawl(hub(["/a"]), only_listed=True)


def test_a_migration_follows_every_old_url(serve, crawl):
    new = serve(hub(["/a"]) | {"/b": redirect("/a")})
    moves = {"/good": "/a", "/twice": "/b", "/lost": "/nowhere", "/lazy": "/"}
    old = serve({path: redirect(new.origin + target) for path, target in moves.items()})
    old.routes |= {"/unsure": redirect(new.origin + "/a", 302), "/sitemap.xml": urlset(*moves, "/unsure", "/left")}
    result = crawl(new, moved_from=old.url)
    assert result.found("moved-broken") == {old.origin + "/lost", old.origin + "/left"}
    assert result.found("moved-temporary") == {old.origin + "/unsure"}
    assert result.found("moved-to-home") == {old.origin + "/lazy"}
    row = next(row for row in result.table("redirects.csv") if row["url"].endswith("/twice"))
    assert [row[key] for key in ("hops", "final_url", "final_status", "indexable")] == [
        "2", new.origin + "/a", "200", "true",
    ]  # fmt: skip


def test_a_migration_before_launch_asks_nothing_of_the_old_pages(serve, crawl):
    new, old = serve(hub(["/a"]) | {"/was": redirect("/a")}), serve({"/sitemap.xml": urlset("/was", "/forgotten")})
    result = crawl(new, map=[f"{old.origin}={new.origin}"])
    assert result.found("moved-broken") == {old.origin + "/forgotten"} and not old.asked("/was")
