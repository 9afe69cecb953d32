"""A finding is fixed only if a later run checked the same thing again, whatever that run was given."""

import pytest

from crawler import api
from loopback import Answer, canonical, hub, index, numbered, page, plain, redirect, robots_meta, urlset
from test_extensions import alternates
from test_traffic import performance


@pytest.fixture
def fixed(crawl, out, tmp_path):
    """Crawls with options whose values are the texts of files. Gives what is fixed since the first run."""

    def run(site, **options):
        for name in options.keys() & {"moved_from", "search_console", "seed", "sitemap"}:
            (tmp_path / f"{name}.csv").write_text(options[name].replace("{site}", site.origin))
            options[name] = str(tmp_path / f"{name}.csv")
        result = crawl(site, force=True, **options)
        run.found = {finding["code"] for finding in result.findings}
        if len(api.history(out)) > 1:
            return {(each.code, result.path(each.url)) for each in api.diff(out, since=1).fixed_findings}
        return set()

    return run


def test_an_old_url_is_fixed_only_by_a_check_of_the_same_thing(serve, fixed):
    site = serve(hub(["/a", "/b"]) | {"/wrong": redirect("/a"), "/unsure": redirect("/a", 302)})
    whole_map = "old,new\n/dead,/a\n/wrong,/b\n/unsure,/a\n"
    fixed(site, moved_from=whole_map)
    assert fixed.found >= {"moved-broken", "moved-wrong-target", "moved-temporary"}
    site.routes["/unsure"] = plain("", 404)
    assert fixed(site, moved_from="/wrong\n/unsure\n") == fixed(site) == set()
    site.routes |= {"/dead": redirect("/a"), "/wrong": redirect("/b"), "/unsure": redirect("/a")}
    repaired = {("moved-broken", "/dead"), ("moved-wrong-target", "/wrong"), ("moved-temporary", "/unsure")}
    assert fixed(site, moved_from=whole_map) >= repaired


def test_a_shorter_list_does_not_fix_many_urls_sent_to_one(serve, fixed):
    old = numbered("old", 6)
    site = serve(hub(["/a"]) | dict.fromkeys(old, redirect("/a")))
    fixed(site, moved_from="\n".join(old))
    assert "moved-to-one-page" in fixed.found and fixed(site, moved_from=old[0]) == set()


def test_traffic_is_not_fixed_by_an_export_that_lacks_the_url(serve, fixed):
    site = serve(
        hub(["/a", "/hidden", "/lazy"]) | {"/hidden": page(head=robots_meta("noindex")), "/lazy": redirect("/")}
    )
    export = performance("{site}", *((path, 5, 50) for path in ("/dead", "/hidden", "/lazy")))
    fixed(site, search_console=export)
    assert fixed(site, search_console=performance("{site}", ("/a", 5, 50))) == set()
    site.routes |= {"/dead": redirect("/a"), "/hidden": page("/"), "/lazy": redirect("/a")}
    repaired = {("traffic-broken", "/dead"), ("traffic-not-indexable", "/hidden"), ("traffic-to-home", "/lazy")}
    assert fixed(site, search_console=export) == repaired


def test_a_sitemap_is_not_fixed_by_reading_another(serve, fixed):
    routes = {"/sitemap.xml": index("/good.xml", "/bad.xml", "/none.xml"), "/good.xml": urlset("/", "/a", "/dead")}
    site = serve(hub(["/a"]) | routes | {"/bad.xml": Answer(urlset("/a").body.replace("</url>", ""))})
    fixed(site)
    assert fixed(site, sitemap="{site}/\n{site}/a\n") == set()
    site.routes |= {"/sitemap.xml": index("/good.xml", "/bad.xml"), "/good.xml": urlset("/"), "/bad.xml": urlset("/a")}
    repaired = {("sitemap-malformed", "/bad.xml"), ("sitemap-http-error", "/none.xml"), ("listed-broken", "/dead")}
    assert fixed(site) >= repaired


TWIN = page("/", title="Twin")
HIDDEN = {
    "redirect-broken": ({"/a": redirect("/b")}, {}, {"exclude": ["/b"]}),
    "canonical-bad-target": ({"/a": page("/", head=canonical("/b"))}, {}, {"exclude": ["/b"]}),
    "hreflang-bad-target": ({"/a": page("/", head=alternates(de="/b"))}, {}, {"exclude": ["/b"]}),
    "hreflang-no-return": ({"/a": page("/", head=alternates(de="/b")), "/b": page("/")}, {}, {"exclude": ["/b"]}),
    "title-repeated": ({"/a": page("/b", title="Twin"), "/b": TWIN}, {"/b": plain("", 500)}, {}),
    "broken-link": ({"/": page("/a", "/dead"), "/a": page("/dead")}, {"/": page("/a")}, {"max_pages": 1}),
    "orphan": ({"/lone": page("/"), "/sitemap.xml": urlset("/", "/a", "/lone")}, {}, {"seed": "/lone"}),
}


@pytest.mark.parametrize("code", HIDDEN)
def test_a_fault_that_is_only_out_of_sight_is_not_fixed(serve, fixed, code):
    routes, changed, options = HIDDEN[code]
    site = serve(hub(["/a"]) | routes)
    fixed(site)
    assert code in fixed.found
    site.routes |= changed
    assert code not in {each for each, _ in fixed(site, **options)}
