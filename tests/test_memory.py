"""What one run takes over from the last: validators, and the pages that only our own sitemaps still have."""

import pytest

from crawler import api
from loopback import Answer, hub, numbered, page, plain, urlset

PATHS = numbered("p", 30)


def static(*headers, on_304=True):
    """A file whose ETag never changes, whatever headers the server adds."""

    def route(request):
        if request.headers["If-None-Match"] and not on_304:
            return Answer(status=304)
        return page(headers=(("ETag", '"1"'), *headers))

    return route


NOINDEX = ("X-Robots-Tag", "noindex")


def test_a_header_that_comes_or_goes_with_a_304_counts(serve, crawl):
    headers = [NOINDEX, ("Link", '<{site}/>; rel="canonical"'), ("Refresh", "0;url=/")]
    first, second = numbered("a", 3), numbered("b", 3)

    def with_headers_on(paths):
        return dict.fromkeys(first + second, static()) | dict(zip(paths, map(static, headers)))

    site = serve(hub(PATHS + first + second) | with_headers_on(second))
    assert crawl(site).listed == {"/", *PATHS, *first}
    site.routes |= with_headers_on(first)
    assert crawl(site).listed == {"/", *PATHS, *second}


def test_a_304_that_repeats_its_headers_costs_one_request(serve, crawl):
    site = serve(hub(["/a"]) | {"/a": static(NOINDEX, ("Link", "</style.css>; rel=preload"))})
    crawl(site)
    assert crawl(site).reasons == {"/a": "noindex"}
    assert [request.headers["If-None-Match"] for request in site.asked("/a")] == [None, '"1"']


@pytest.mark.parametrize(("days", "options"), [(8, {}), (0, {"restart": True})])
def test_a_header_that_no_304_carries_is_seen_after_a_week_or_a_restart(serve, crawl, days_pass, days, options):
    site = serve(hub(["/a"]) | {"/a": static(on_304=False)})
    crawl(site)
    site.routes["/a"] = static(NOINDEX, on_304=False)
    days_pass(days)
    assert crawl(site, **options).reasons == {"/a": "noindex"}


def serving_ours(site, folder):
    def route(request):
        file = folder / request.path[1:]
        return Answer(file.read_bytes(), type="text/xml") if file.is_file() else plain("", 404)

    site.routes["*"] = route


def test_a_page_that_nothing_names_is_reported_leaves_after_a_week_and_stays_out(serve, crawl, out, days_pass):
    site = serve(hub([*PATHS, "/offer"]))
    serving_ours(site, crawl(site).folder)
    site.routes |= hub(PATHS) | {"/offer": page("/behind"), "/behind": page()}
    for days in (1, 6):
        days_pass(days)
        result = crawl(site)
        assert result.listed == {"/", *PATHS, "/offer"} and result.found("orphan") == {"/offer"}
    days_pass(2)
    assert "/offer" not in crawl(site).listed
    assert [each.reason for each in api.diff(out).removed] == ["unlinked"]
    site.requests.clear()
    assert "/offer" not in crawl(site).listed and not site.asked("/offer")
    site.routes |= hub([*PATHS, "/offer"])
    assert "/offer" in crawl(site).listed


def test_an_orphan_that_the_site_lists_stays(serve, crawl, days_pass):
    site = serve(hub(PATHS) | {"/sitemap.xml": urlset("/lone"), "/lone": page("/behind"), "/behind": page()})
    for _ in range(3):
        assert {"/lone", "/behind"} <= crawl(site).listed
        days_pass(8)


def test_a_page_does_not_leave_while_the_sites_sitemap_cannot_be_read(serve, crawl, days_pass):
    site = serve(
        hub(PATHS) | {"/robots.txt": plain("Sitemap: {site}/cms.xml"), "/cms.xml": urlset("/lone"), "/lone": page()}
    )
    crawl(site)
    site.routes["/cms.xml"] = plain("", 500)
    for _ in range(2):
        assert "/lone" in crawl(site).listed
        days_pass(8)


def test_pages_that_wait_for_their_turn_under_a_time_limit_stay_past_a_week(serve, crawl, days_pass):
    site = serve(hub(["/a", "/b"]))
    before = crawl(site).listed
    site.routes["/b"] = lambda _: site.closing.wait() and None
    for _ in range(2):
        result = crawl(site, max_time=0.3)
        assert result.listed == before and result.summary.in_grace >= 1
        days_pass(8)


def test_build_works_after_the_newest_url_was_forgotten(serve, crawl, out):
    site = serve(hub(["/a"], "/missing"))
    crawl(site)
    site.routes = hub(["/a"])
    crawl(site)
    assert api.build(out).included == 2


def test_our_html_sitemap_links_to_nothing_that_counts(serve, crawl):
    site = serve(hub([*PATHS, "/retired"], "/sitemap.html"))
    ours = (crawl(site, html_sitemap=True).folder / "sitemap.html").read_bytes()
    site.routes = hub(PATHS, "/sitemap.html") | {"/sitemap.html": Answer(ours)}
    assert b"/retired" in ours and not crawl(site, html_sitemap=True).found("broken-link")


def test_an_unchanged_page_without_validators_keeps_its_data_and_links(serve, crawl):
    site = serve({"/": page("/a"), "/a": page("/b"), "/b": page()})
    assert crawl(site).steady_pages == crawl(site).steady_pages
    site.routes["/a"] = page("/b", headers=(NOINDEX,))
    assert crawl(site).reasons == {"/a": "noindex"}
