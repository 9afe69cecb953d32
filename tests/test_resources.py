"""The images, scripts, style sheets and media that the site's pages load."""

import pytest

from crawler.crawl.checks.links import health_of
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.store.state import open_store
from loopback import Answer, hub, numbered, page, plain, redirect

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


def test_what_counts_as_broken():
    broken = [PageData(status) for status in (404, 410, 500, 502)] + [PageData(error=Failure.DNS)]
    broken += [PageData(error=Failure.CONNECTION, detail="Connection refused")]
    broken += [PageData(error=Failure.TLS, detail="certificate has expired")]
    unknown = [PageData(status) for status in (401, 403, 429, 503, 999)] + [PageData(403, Failure.CHALLENGE)]
    unknown += [PageData(error=error) for error in (Failure.TIMEOUT, Failure.CONNECTION, Failure.PRIVATE_ADDRESS)]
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
def test_head_is_not_believed_when_it_says_no(serve, crawl, out, refusal):
    site = serve({"/": images("/a.png"), "/a.png": lambda request: refusal if request.method == "HEAD" else IMAGE})
    crawl(site)
    assert healths(out, site.origin) == {"/a.png": "ok"}


def test_redirects_are_followed_on_the_site_and_a_page_is_no_image(serve, crawl, out):
    cdn = serve({})
    routes = {"/moved.png": redirect("/a.png"), "/a.png": IMAGE, "/loop.png": redirect("/loop.png"), "/app.png": page()}
    site = serve(
        routes | {"/cdn.png": redirect(cdn.url + "a.png"), "/": images(*routes, "/cdn.png", cdn.url + "b.png")}
    )
    crawl(site)
    assert healths(out, site.origin) == {
        "/moved.png": "ok", "/a.png": "ok", "/cdn.png": "ok", "/loop.png": "broken", "/app.png": "broken"
    }  # fmt: skip
    assert not cdn.requests


def test_robots_txt_exclude_and_the_switch_hold(serve, crawl, out):
    site = serve({"/docs/": images("/img/a.png", "/private/b.png", "/ads/c.png", "/cart/add/7")})
    site.routes["/robots.txt"] = plain("User-agent: *\nDisallow: /private/")
    crawl(site, start="/docs/", exclude="/ads/")
    assert set(checks(out, site.origin)) == {"/img/a.png"}
    assert not any(site.asked(path) for path in ("/private/b.png", "/ads/c.png", "/cart/add/7"))
    site.requests.clear()
    crawl(site, start="/docs/", check_resources=False)
    assert not checks(out) and not site.asked("/img/a.png")


def test_the_pace_holds(serve, crawl):
    sources = [f"{path}.png" for path in numbered("i", 8)]
    site = serve({"/": images(*sources)} | dict.fromkeys(sources, IMAGE))
    crawl(site, rate=10)
    times = [request.time for request in site.requests if request.path in sources]
    assert max(times) - min(times) > 0.6


def test_a_file_that_was_crawled_as_a_link_is_not_requested_again(serve, crawl, out):
    site = serve({"/": page("/big.png", body='<img src="/big.png" alt="">'), "/big.png": IMAGE})
    crawl(site)
    assert healths(out, site.origin) == {"/big.png": "ok"} and len(site.asked("/big.png")) == 1


def test_a_page_that_answers_304_still_has_its_files_checked(serve, crawl, out):
    site = serve({"/": images("/a.png")._replace(headers=(("ETag", '"1"'),)), "/a.png": IMAGE})
    crawl(site)
    del site.routes["/a.png"]
    crawl(site)
    assert healths(out, site.origin) == {"/a.png": "broken"}


@pytest.mark.parametrize("trouble", [plain("", 502), plain("", 403, (("cf-mitigated", "challenge"),))])
def test_a_site_that_fails_after_its_pages_has_no_broken_file_and_is_published(serve, crawl, out, trouble):
    routes = hub(["/a"]) | {"/a": images(*(f"{path}.png" for path in numbered("i", 400)))}
    site = serve({})
    site.routes["*"] = lambda request: (
        trouble
        if any(each.path.endswith(".png") for each in site.requests)
        else routes.get(request.path, plain("", 404))
    )
    assert crawl(site).listed == {"/", "/a"}
    assert "broken" not in healths(out).values() and len(site.requests) < 300


def test_the_state_forgets_what_no_page_loads_any_more(serve, crawl, out):
    site = serve({})
    for version in range(4):
        site.routes["/"] = images(f"/v{version}.png")
        crawl(site)
    with open_store(out, write=False) as store:
        assert [url for _, url in store.resources.targets.all()] == [site.url + "v3.png"]
        assert store.resources.targets.size <= 3
