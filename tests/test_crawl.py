"""The main job: what is crawled, what is recorded, and what goes into the sitemaps."""

import asyncio
import json

import pytest

from crawler import api
from loopback import Answer, canonical, hub, index, numbered, page, plain, redirect, robots_meta, urlset
from results import contents
from simulation import SILENCE

MIXED = {
    "/robots.txt": plain("User-agent: *\nDisallow: /private\n"),
    "/": page("/a", "/old", "/missing", "/hidden", "/copy", "/private", "/logo.png", "/terms.pdf", "/down"),
    "/a": page("/", "/b", body='<a href="/cart" rel="nofollow">cart</a>'),
    "/b": page("/a"),
    "/old": redirect("/new"),
    "/new": page("/"),
    "/hidden": page("/behind", head=robots_meta("noindex")),
    "/behind": page("/"),
    "/copy": page("/", head=canonical("/a")),
    "/logo.png": Answer(b"\x89PNG", type="image/png"),
    "/terms.pdf": Answer(b"%PDF", type="application/pdf"),
    "/down": plain("oops", 500),
}


def test_only_clean_pages_are_listed_and_the_rest_have_a_reason(crawl):
    result = crawl(MIXED)
    assert result.listed == {"/", "/a", "/b", "/new", "/behind", "/terms.pdf"}
    assert result.reasons == {
        "/old": "redirect", "/missing": "gone", "/hidden": "noindex", "/copy": "canonicalised", "/private": "blocked",
        "/logo.png": "not-a-page", "/down": "unavailable", "/cart": "nofollow",
    }  # fmt: skip


def test_each_url_is_asked_once_and_recorded(serve, crawl):
    site = serve(MIXED)
    result = crawl(site, workers=1)
    pages, paths = result.pages, [request.path for request in site.crawled]
    assert len(paths) == len(set(paths)) and not {"/private", "/cart"} & set(paths)
    assert (pages["/old"]["status"], pages["/old"]["redirect_to"]) == (301, site.origin + "/new")
    assert pages["/copy"]["canonical"] == site.origin + "/a"
    assert pages["/hidden"]["noindex"] and pages["/private"]["status"] is None
    assert [pages[path]["depth"] for path in ("/", "/a", "/new", "/b")] == [0, 1, 1, 2]
    assert pages["/a"]["inlinks"] == 2
    assert [list(row) for row in result.table("pages.csv")] == [list(row) for row in pages.values()]
    summary = json.loads((result.out / "report" / "summary.json").read_bytes())
    assert (summary["included"], summary["complete"], summary["orphans_checked"]) == (6, False, False)


def test_a_start_folder_confines_the_crawl(serve, publish):
    site = serve({"/docs/": page("a", "/blog"), "/docs/a": page("/docs/"), "/blog": page()})
    result = publish(site, "/docs/")
    assert result.listed == {"/docs/", "/docs/a"} and not site.asked("/blog")
    assert result.summary.robots_lines == [f"Sitemap: {site.origin}/docs/sitemap.xml"]


def test_other_sites_are_not_asked(serve, publish):
    other = serve({"/": page()})
    result = publish({"/": page(other.url, "/away"), "/away": redirect(other.url)})
    assert result.listed == {"/"} and not other.requests


@pytest.mark.parametrize(
    ("options", "listed", "reason"),
    [
        ({"exclude": ["/b$"]}, {"/", "/a"}, "excluded"),
        ({"include": ["/a$"]}, {"/", "/a"}, "excluded"),
        ({"omit": ["/b$"]}, {"/", "/a", "/c"}, "omitted"),
        ({"max_depth": 1}, {"/", "/a"}, "limit"),
        ({"max_pages": 2}, {"/", "/a"}, "limit"),
    ],
)
def test_scope_options(audit, options, listed, reason):
    result = audit({"/": page("/a"), "/a": page("/b"), "/b": page("/c"), "/c": page("/")}, **options)
    assert (result.listed, result.reasons["/b"]) == (listed, reason)
    assert result.complete == (reason != "limit")


def test_a_time_limit_ends_a_crawl_that_waits_for_an_answer(audit):
    result = audit({"/": page("/silent"), "/silent": SILENCE}, max_time=2)
    assert result.reasons == {"/silent": "limit"} and "--max-time" in result.gaps[0]


def test_sections_split_by_count_and_the_index_names_every_file(publish):
    result = publish(hub([*numbered("blog", 12), *numbered("few", 3)]), max_urls_per_file=5)
    assert result.summary.files == {
        "sitemap-blog.xml": 5, "sitemap-blog-2.xml": 5, "sitemap-blog-3.xml": 2, "sitemap-pages.xml": 4,
    }  # fmt: skip
    assert set(contents(result.folder)) == {"sitemap.xml", *result.files.values()}
    assert api.validate(result.folder / "sitemap.xml").findings == []


def test_sections_by_rule_language_and_any_segment(publish):
    folders = ("de/produkte", "Caf%C3%A9", "cafe", "%E6%97%A5%E6%9C%AC", "..%2F..", "pages")
    paths = [path for folder in folders for path in numbered(folder, 10)]
    files = publish(hub([*paths, "/sale"]), section=["offers=/sale"]).files
    names = [files[f"/{folder}/000"] for folder in folders]
    assert names[0] == "sitemap-de-produkte.xml" and names[2] == "sitemap-cafe.xml"
    assert len({*names, files["/"]}) == 7 and all(name.isascii() and "/" not in name for name in names)
    assert files["/sale"] == "sitemap-offers.xml"


def test_sections_from_existing_sitemaps(publish):
    sitemaps = {
        "/robots.txt": plain("Sitemap: {site}/post-sitemap1.xml\nSitemap: {site}/wp-sitemap-posts-page-1.xml"),
        "/post-sitemap1.xml": urlset("/hello"),
        "/wp-sitemap-posts-page-1.xml": urlset("/about"),
    }
    files = publish(hub(["/hello", "/about"]) | sitemaps, section_from_sitemaps=True).files
    assert (files["/hello"], files["/about"]) == ("sitemap-post.xml", "sitemap-page.xml")


def test_same_site_same_bytes(serve, crawl, tmp_path):
    site = serve(MIXED | hub(numbered("blog", 60), "/a", "/old"))
    one = crawl(site, out=tmp_path / "one", concurrency=1, gzip=True)
    many = crawl(site, out=tmp_path / "many", concurrency=16, workers=3, gzip=True)
    assert contents(one.folder) == contents(many.folder) and one.steady_pages == many.steady_pages


ORPHANED = {
    "/robots.txt": plain("Sitemap: {site}/maps.xml"),
    "/maps.xml": index("/one.xml"),
    "/one.xml": urlset("/", "/deep", "/lone", "/x", "/y", "/dead"),
    "/": page("/hub"), "/hub": page("/deep"), "/deep": page(), "/lone": page("/lone"),
    "/x": page("/y"), "/y": page("/x", "/z"), "/z": page(),
}  # fmt: skip


def test_orphans_are_decided_by_reachability_and_can_be_dropped(crawl, out):
    result = crawl(ORPHANED)
    assert (
        result.found("orphan")
        == {result.path(row["url"]) for row in result.table("orphans.csv")}
        == {"/lone", "/x", "/y"}
    )
    assert (result.pages["/z"]["reach"], result.pages["/lone"]["depth"]) == ("indirect", None)
    assert (result.pages["/deep"]["listed"], result.pages["/hub"]["listed"]) == (True, False)
    assert result.listed == {"/", "/hub", "/deep", "/lone", "/x", "/y", "/z"}
    api.build(out, orphans="drop", force=True)
    assert result.listed == {"/", "/hub", "/deep"}


def test_a_failed_hub_proves_no_orphan(crawl):
    result = crawl(ORPHANED | {"/hub": plain("", 500)})
    assert not result.summary.complete and result.pages["/deep"]["reach"] == "unproven" and not result.found("orphan")


def test_addresses_are_encoded_once(serve, publish):
    paths = ["/stra%C3%9Fe", "/show?id=1&mode=2", "/two%20words"]
    site = serve(
        {"/": page("/straße", paths[0], "/show?id=1&amp;mode=2", "/two words", "")} | dict.fromkeys(paths, page())
    )
    assert publish(site, "").listed == {"/", *paths} and len(site.asked(paths[0])) == 1


def test_a_slow_response_changes_no_depth(audit):
    async def slow(_):
        await asyncio.sleep(0.3)
        return page("/t")

    routes = {"/": page("/fast", "/slow"), "/fast": page("/mid"), "/mid": page("/t"), "/slow": slow}
    result = audit(routes | {"/t": page("/too-deep")}, max_depth=2)
    assert (result.depths["/t"], result.reasons) == (2, {"/too-deep": "limit"})


def test_one_silent_page_does_not_keep_the_rest_from_being_crawled(audit):
    reached = asyncio.Event()

    async def silent(_):
        await reached.wait()
        return page()

    routes = {"/": page("/silent", "/a"), "/a": page("/b"), "/b": lambda _: reached.set() or page()}
    assert "/silent" in audit(routes | {"/silent": silent}).listed


def test_a_shortened_run_gives_the_verdicts_of_a_whole_one(crawl, publish, audit, tmp_path):
    """The tests of rules rely on this."""
    routes = MIXED | {"/sitemap.xml": urlset("/lone", "/dead"), "/lone": page("http://elsewhere.example/")}
    whole, published = crawl(routes, out=tmp_path / "whole"), publish(routes, out=tmp_path / "published")
    audited = audit(routes)
    assert whole.listed == published.listed == audited.listed and whole.files == published.files
    assert whole.reasons == published.reasons == audited.reasons and set(whole.pages) == audited.urls
    assert {path: row["depth"] for path, row in whole.pages.items() if row["depth"] is not None} == audited.depths
