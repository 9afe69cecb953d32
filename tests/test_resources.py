"""The images, scripts, style sheets and media that the site's pages load."""

import math
from itertools import pairwise

import pytest

from crawler import limits
from crawler.crawl.linkcheck.checker import health_of
from crawler.model.failure import CertificateFault, Failure
from crawler.model.pages import PageData
from crawler.store.state import open_store
from loopback import Answer, hub, in_turn, numbered, page, plain, redirect

IMAGE = Answer(b"picture", type="image/png")


def images(*sources):
    return page(body="".join(f'<img src="{source}" alt="">' for source in sources))


def checks(out, origin=""):
    """The checks that count for the last crawl, by URL."""
    with open_store(out, write=False) as store:
        found = store.resources.checks(store.crawl.get().number)
        return {store.resources.targets.text(target).removeprefix(origin): check for target, check in found}


def healths(out, origin=""):
    return {url: check.health for url, check in checks(out, origin).items()}


def broken_urls(out, origin):
    return {url for url, health in healths(out, origin).items() if health == "broken"}


def test_what_counts_as_broken():
    broken = [PageData(status) for status in (404, 410, 500, 502)] + [PageData(error=Failure.DNS)]
    broken += [PageData(error=Failure.TLS, certificate=CertificateFault.INVALID)]
    unknown = [PageData(status) for status in (401, 403, 429, 503, 999)] + [PageData(403, Failure.CHALLENGE)]
    unknown += [PageData(error=error) for error in (Failure.TIMEOUT, Failure.CONNECTION, Failure.PRIVATE_ADDRESS)]
    unknown += [PageData(error=Failure.CONNECTION, detail="Connection refused"), PageData(error=Failure.DNS_TEMPORARY)]
    unknown += [PageData(error=Failure.TLS, certificate=fault) for fault in (None, CertificateFault.NO_ISSUER)]
    assert (set(map(health_of, broken)), set(map(health_of, unknown))) == ({"broken"}, {"unknown"})


def test_each_is_checked_once_after_the_pages_and_is_no_page(serve, crawl, out):
    paths = numbered("p", 10)
    loads = '<img src="/ok.png" alt=""><img srcset="/small.png 1x" alt=""><script src="/gone.js"></script>'
    site = serve({"/": page(*paths), "/ok.png": IMAGE})
    site.routes |= dict.fromkeys(paths, page(head='<link rel="stylesheet" href="/gone.css">', body=loads))
    result = crawl(site)
    assert healths(out, site.origin) == {"/ok.png": "ok"} | dict.fromkeys(
        ["/small.png", "/gone.js", "/gone.css"], "broken"
    )
    (request,) = site.asked("/ok.png")
    assert request.method == "HEAD" and request.time > max(site.asked(path)[0].time for path in paths)
    check = checks(out, site.origin)["/ok.png"]
    assert (check.status, check.content_type, check.size) == (200, "image/png", 7) and set(result.pages) == {
        "/",
        *paths,
    }


@pytest.mark.parametrize("refusal", [plain("", 405), plain("", 404), plain("", 500), redirect("/gone"), None])
def test_head_is_not_believed_when_it_says_no(web, out, refusal):
    site = web.serve({"/": images("/a.png"), "/a.png": lambda request: refusal if request.method == "HEAD" else IMAGE})
    web.audit(site)
    assert healths(out, site.origin) == {"/a.png": "ok"}


def test_redirects_are_followed_on_the_site_and_a_page_is_no_image(web, out):
    cdn = web.serve({})
    routes = {"/moved.png": redirect("/a.png"), "/a.png": IMAGE, "/loop.png": redirect("/loop.png"), "/app.png": page()}
    site = web.serve(
        routes | {"/cdn.png": redirect(cdn.url + "a.png"), "/": images(*routes, "/cdn.png", cdn.url + "b.png")}
    )
    web.audit(site)
    assert healths(out, site.origin) == {
        "/moved.png": "ok", "/a.png": "ok", "/cdn.png": "ok", "/loop.png": "broken", "/app.png": "broken"
    }  # fmt: skip
    assert not cdn.requests


def test_robots_txt_exclude_and_the_switch_hold(web, out):
    site = web.serve({"/docs/": images("/img/a.png", "/private/b.png", "/ads/c.png", "/cart/add/7")})
    site.routes["/robots.txt"] = plain("User-agent: *\nDisallow: /private/")
    web.audit(site, start="/docs/", exclude="/ads/")
    assert set(checks(out, site.origin)) == {"/img/a.png"}
    assert not any(site.asked(path) for path in ("/private/b.png", "/ads/c.png", "/cart/add/7"))
    site.requests.clear()
    web.audit(site, start="/docs/", check_resources=False)
    assert not checks(out) and not site.asked("/img/a.png")


def test_the_pace_holds(web):
    sources = [f"{path}.png" for path in numbered("i", 8)]
    site = web.serve({"/": images(*sources)} | dict.fromkeys(sources, IMAGE))
    web.audit(site, rate=0.5)
    times = [request.time for request in site.requests if request.path in sources]
    assert [later - earlier for earlier, later in pairwise(times)] == pytest.approx([2] * 7, abs=0.01)


def test_a_file_that_was_crawled_as_a_link_is_not_requested_again(web, out):
    site = web.serve({"/": page("/big.png", body='<img src="/big.png" alt="">'), "/big.png": IMAGE})
    web.audit(site)
    assert healths(out, site.origin) == {"/big.png": "ok"} and len(site.asked("/big.png")) == 1


def test_a_page_that_answers_304_still_has_its_files_checked(web, out):
    site = web.serve({"/": images("/a.png")._replace(headers=(("ETag", '"1"'),)), "/a.png": IMAGE})
    web.audit(site)
    del site.routes["/a.png"]
    web.audit(site)
    assert healths(out, site.origin) == {"/a.png": "broken"}


@pytest.mark.parametrize("trouble", [plain("", 502), plain("", 403, (("cf-mitigated", "challenge"),))])
def test_a_site_that_fails_after_its_pages_has_no_broken_file_and_is_published(web, out, trouble):
    routes = hub(["/a"]) | {"/a": images(*(f"{path}.png" for path in numbered("i", 400)))}
    site = web.serve({})
    site.routes["*"] = lambda request: (
        trouble
        if any(each.path.endswith(".png") for each in site.requests)
        else routes.get(request.path, plain("", 404))
    )
    assert web.crawl(site).listed == {"/", "/a"}
    assert "broken" not in healths(out).values() and len(site.requests) < 300


def test_the_state_forgets_what_no_page_loads_any_more(web, out):
    site = web.serve({})
    for version in range(4):
        site.routes["/"] = images(f"/v{version}.png")
        web.crawl(site)
    with open_store(out, write=False) as store:
        assert [url for _, url in store.resources.targets.all()] == [site.url + "v3.png"]
        assert store.resources.targets.size <= 3


@pytest.mark.parametrize("status", [502, 404])
@pytest.mark.parametrize("canaries_see_it", [True, False])
def test_checks_go_on_after_a_short_outage(web, out, status, canaries_see_it):
    sources = [f"{path}.png" for path in numbered("i", 100)]
    routes = hub(["/a"]) | {"/a": images(*sources)} | dict.fromkeys(sources[:-1], IMAGE)

    def route(request):
        has_begun = sum(each.path in sources for each in site.requests) > 20
        canaries = sum(each.headers["Pragma"] == "no-cache" for each in site.requests if each.time > first_file())
        is_down = has_begun and canaries <= 2 * canaries_see_it
        return plain("", status) if is_down else routes.get(request.path, plain("", 404))

    def first_file():
        return next((each.time for each in site.requests if each.path in sources), math.inf)

    site = web.serve({"*": route})
    web.audit(site)
    assert broken_urls(out, site.origin) == {sources[-1]}
    assert list(healths(out).values()).count("ok") == 99


@pytest.mark.parametrize("comes_back", [True, False])
def test_an_outage_of_the_picture_server_alone_is_sat_out(web, out, comes_back):
    sources = [f"{path}.png" for path in numbered("i", 100)]
    healthy, asked_again = set(), []

    def picture(request):
        asked_again.extend([request.path] * (request.path in healthy))
        if len(healthy) >= 20 and not (comes_back and len(asked_again) > 2):
            return plain("", 502)
        healthy.add(request.path)
        return IMAGE

    web.audit(site := web.serve(hub(["/a"]) | {"/a": images(*sources)} | dict.fromkeys(sources, picture)))
    assert broken_urls(out, site.origin) == set(sources) - healthy and (len(healthy) == 100) == comes_back


def test_a_request_that_is_sent_again_on_a_dropped_connection_is_counted(serve, crawl):
    site = serve({"/": images("/a.png"), "/a.png": in_turn(None, None, IMAGE)})
    assert crawl(site).summary.requests == len(site.requests) and len(site.asked("/a.png")) > 2


def test_an_img_that_gives_a_page_is_broken_unless_only_its_type_says_so(web, out):
    routes = {"/member/7": page(), "/thumb?id=7": Answer(b"\x89PNG"), "/pixel": Answer(b""), "/shown": page()}
    home = page("/member/7", body=images(*list(routes)[:3]).body + '<object data="/shown"></object>')
    web.audit(site := web.serve(routes | {"/": home}))
    assert broken_urls(out, site.origin) == {"/member/7"}


def css(text):
    return Answer(text, type="text/css; charset=utf-8")


def test_what_style_sheets_load_is_checked_and_named_with_its_sheet(web, out):
    styled = page("/a", head='<link rel="stylesheet" href="/site.css">')
    site = web.serve({
        "/": styled,
        "/a": styled,
        "/site.css": redirect("/v2/site.css"),
        "/v2/site.css": css('@import "more/print.css"; a{background:url(ok.png)} b{background:url("gone.png")}'),
        "/v2/more/print.css": css('@import "/site.css"; i{background:url(../lost.png)}'),
        "/v2/ok.png": IMAGE,
    })  # fmt: skip
    for _ in range(2):
        result = web.crawl(site)
        assert result.found("broken-resource") == {"/v2/gone.png", "/v2/lost.png"}
    source = {"url": site.url, "anchor": f"in {site.url}v2/more/print.css"}
    assert result.finding("broken-resource", "/v2/lost.png")["sources"] == [source]
    site.routes["/v2/site.css"] = css("")
    result = web.crawl(site)
    assert not result.found("broken-resource") and result.summary.change.fixed_findings == 2
    with open_store(out, write=False) as store:
        assert [url for _, url in store.resources.targets.all()] == [site.url + "site.css"]


def shop(web, pages, is_missing=lambda path: False):
    """Each page has the logo and five pictures of its own, each in four sizes."""

    def picture(name):
        sizes = ", ".join(f"/i/{name}.jpg?w={width} {width}w" for width in (1, 2, 3))
        return f'<img alt="" src="/i/{name}.jpg" srcset="{sizes}">'

    paths = numbered("p", pages)
    routes = {
        path: page(body="".join(map(picture, ["logo", *(f"{path[3:]}-{n}" for n in range(5))]))) for path in paths
    }
    routes["*"] = lambda request: (
        IMAGE if request.path.startswith("/i/") and not is_missing(request.path) else plain("", 404)
    )
    return web.serve(routes | {"/": page(*paths)})


def pictures_asked(site):
    asked = {request.path for request in site.requests if request.path.startswith("/i/")}
    site.requests.clear()
    return asked


@pytest.fixture
def small_shares(monkeypatch):
    for name, value in (("SAMPLED_SIZES", 12), ("RESAMPLED_SIZES", 6), ("ROTATED_FILES", 40), ("MUCH_LOADED_FILES", 3)):
        monkeypatch.setattr(limits, name, value)


def test_one_address_of_each_picture_is_checked_and_every_size_of_a_sample(web, small_shares):
    site = shop(web, 20)
    summary = web.crawl(site).summary
    assert summary.requests == len(site.requests)
    asked = pictures_asked(site)
    sizes = {path for path in asked if "?" in path}
    assert (len(asked - sizes), len(sizes)) == (101, 12) and "/i/logo.jpg?w=3" in sizes
    assert not summary.shortfalls and any("left out 291" in sentence for sentence in summary.not_checked)


def test_a_size_that_the_sample_finds_missing_is_checked_for_every_picture(web, out, small_shares):
    site = shop(web, 20, lambda path: path.endswith("w=2") and "logo" not in path)
    web.audit(site)
    assert len(broken_urls(out, site.origin)) == 100
    assert sum(path.endswith("w=1") for path in pictures_asked(site)) == 4


def test_later_runs_check_the_new_the_failing_the_much_loaded_and_a_share_of_the_rest(web, out, small_shares):
    site = shop(web, 20, lambda path: path == "/i/007-0.jpg")
    web.audit(site)
    everything = {path for path in pictures_asked(site) if "?" not in path}
    site.routes["/p/003"] = page(body=site.routes["/p/003"].body + '<img alt="" src="/i/new.jpg">')
    nights = []
    for _ in range(3):
        web.audit(site)
        assert broken_urls(out, site.origin) == {"/i/007-0.jpg"}
        nights.append(pictures_asked(site))
        assert {"/i/007-0.jpg", "/i/logo.jpg"} <= nights[-1] and len(nights[-1]) <= 40 + 6 + 3
        assert everything <= set(healths(out, site.origin))
    assert "/i/new.jpg" in nights[0] and set.union(*nights) >= everything
    web.audit(site, restart=True)
    assert pictures_asked(site) >= everything


def test_max_pages_bounds_the_checks_and_spares_what_most_pages_load(web, monkeypatch):
    monkeypatch.setattr(limits, "CHECKS_PER_PAGE", 2)
    site = shop(web, 20)
    assert "a limit" in web.crawl(site, max_pages=4).summary.shortfalls[0]
    asked = pictures_asked(site)
    assert len(asked) == 8 and "/i/logo.jpg" in asked
