"""Existing sitemaps against the link graph."""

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


def test_only_listed_checks_the_sitemap_and_follows_no_link(serve, crawl):
    site = serve({"/": page("/a"), "/b": page("/a"), "/sitemap.xml": urlset("/", "/b", "/dead")})
    assert crawl(site, only_listed=True).found("listed-broken") == {"/dead"} and not site.asked("/a")


def test_the_start_page_can_name_the_sitemap(crawl):
    routes = {"/": page(head='<link rel="sitemap" href="/all.xml">'), "/lone": page("/")}
    assert crawl(routes | {"/all.xml": urlset("/", "/lone")}).found("orphan") == {"/lone"}


def test_a_faulty_sitemap_is_a_finding_and_does_not_stop_the_crawl(crawl):
    robots = plain("User-agent: googlebot\nDisallow: /b.xml\nSitemap: {site}/a.xml\nSitemap: {site}/b.xml")
    undeclared = Answer("<sm:urlset><url><loc>{site}/a</loc></url></sm:urlset>")
    result = crawl(hub(["/a"]) | {"/robots.txt": robots, "/a.xml": page(), "/b.xml": undeclared})
    assert result.listed == {"/", "/a"} and result.found("sitemap-is-html") == {"/a.xml"}
    assert result.found("sitemap-malformed") == result.found("sitemap-blocked") == {"/b.xml"}


def serve_published(site, result):
    site.routes["/robots.txt"] = plain("Sitemap: {site}/sitemap.xml")
    site.routes |= {f"/{file.name}": Answer(file.read_bytes()) for file in result.folder.glob("*.xml")}


def test_the_sites_own_sitemap_is_read_after_ours_has_taken_its_place(serve, crawl):
    site = serve(hub(["/a"]) | {"/robots.txt": plain("Sitemap: {site}/cms.xml"), "/cms.xml": urlset("/", "/a")})
    serve_published(site, crawl(site))
    site.routes |= {"/landing": page("/"), "/cms.xml": urlset("/", "/a", "/landing")}
    assert crawl(site).found("orphan") == {"/landing"}
    site.routes["/cms.xml"] = plain("", 500)
    assert crawl(site).found("sitemap-http-error") == {"/cms.xml"}
    del site.routes["/cms.xml"]
    assert not crawl(site).found("sitemap-http-error")


def test_a_new_folder_finds_the_sites_own_sitemap_beside_ours(serve, crawl, tmp_path):
    site = serve(hub(["/a"]))
    serve_published(site, crawl(site))
    site.routes |= {"/landing": page("/"), "/wp-sitemap.xml": urlset("/", "/a", "/landing")}
    assert crawl(site, out=tmp_path / "new").found("orphan") == {"/landing"}


def test_a_sitemap_that_we_published_causes_no_finding(serve, crawl):
    site = serve(hub(["/a"]))
    serve_published(site, crawl(site))
    del site.routes["/sitemap-pages.xml"]
    result = crawl(site)
    assert result.summary.complete and not [each for each in result.findings if each["url"].endswith(".xml")]
