"""From the URL as typed to the site, and the rules for following redirects."""

import gzip

import pytest

from crawler import api, limits
from crawler.crawl.start import site_of
from crawler.web.redirects import Hop
from loopback import Answer, hub, in_turn, numbered, page, plain, redirect, urlset
from results import entries

A, B, ELSEWHERE = "https://garden.example/a", "https://garden.example/b", "https://shop.example/"


def test_a_chain_ends_at_a_loop_or_at_the_limit():
    assert Hop(A).then(B).then(A) is None and Hop(A).then(A) is None
    hop = Hop(A)
    for number in range(1, limits.HOPS):
        hop = hop.then(f"{A}{number}")
    assert len(hop.chain()) == limits.HOPS and hop.then(B) is None


def test_a_new_cookie_or_spelling_earns_a_url_a_few_more_requests():
    assert Hop(A).then(A, {"ok": "1"}).cookies == {"ok": "1"} and Hop(A).then(A, spelling=A.upper())
    assert Hop(A).then(A, {"ok": "1"}).then(A, {"ok": "1"}) is None
    assert Hop(A).then(A, {"n": "1"}).then(A, {"n": "2"}).then(A, {"n": "3"}).then(A, {"n": "4"}) is None


def test_cookies_return_only_to_the_origin_that_set_them():
    away = Hop(A).then(ELSEWHERE, {"ours": "1"})
    assert (away.cookies, away.then(B, {"theirs": "2"}).cookies) == ({}, {"ours": "1"})


def test_the_site_is_where_the_start_url_leads(serve, crawl):
    real = serve(hub(["/a"]))
    assert set(entries(crawl({"/": redirect(real.url)}, max_depth=1).folder)) == {real.url, real.url + "a"}


@pytest.mark.parametrize(
    ("typed", "ends_at", "root"),
    [("/", "/en/", "/"), ("/docs", "/docs/", "/docs/"), ("/docs/a.html", "/docs/a.html", "/")],
)
def test_only_a_folder_that_was_typed_confines_the_crawl(typed, ends_at, root):
    origin = "https://garden.example"
    assert site_of(origin + typed, origin + ends_at, api.Options()).roots == (origin + root,)


def test_a_redirect_to_a_stranger_is_named_and_not_followed(web):
    stranger = web.serve(hub(["/a"]))
    with pytest.raises(api.JobError, match=f"another site: {stranger.url}"):
        web.audit({"/": redirect(stranger.url, 302)})
    assert not stranger.requests


def test_a_start_url_that_loops(web):
    with pytest.raises(api.JobError, match="in a loop"):
        web.audit({"/": redirect("/a"), "/a": redirect("/")})


def test_a_cookie_from_the_way_in_is_sent_to_every_page(web):
    def gated(answer):
        bounce = (("Set-Cookie", "ok=1"),)
        return lambda request: answer if request.headers["Cookie"] == "ok=1" else redirect(request.path, 302, bounce)

    assert web.audit({path: gated(answer) for path, answer in hub(["/a"]).items()}).listed == {"/", "/a"}


def test_a_start_page_that_refreshes_works_on_every_run(web):
    home = page(head='<meta http-equiv="refresh" content="0;url=/en/">', headers=(("ETag", '"1"'),))
    site = web.serve({"/": home, "/en/": page("/docs/a"), "/docs/a": page(), "/docs/new": page()})
    web.crawl(site, include="/docs/")
    site.routes["/en/"] = page("/docs/a", "/docs/new")
    result = web.crawl(site, include="/docs/")
    assert result.listed == {"/en/", "/docs/a", "/docs/new"} and not result.found("only-indirect")


@pytest.mark.parametrize(
    ("path", "media"), [("/maps/all.xml", "text/html"), ("/map", "text/xml"), ("/m.xml.gz", "a/b")]
)
def test_a_sitemap_as_the_start_url_crawls_its_site(web, path, media):
    site = web.serve(hub(["/a"]) | {"/b": page()})
    body = urlset("/", "/a", "/b").body.replace("{site}", site.origin).encode()
    site.routes[path] = Answer(
        gzip.compress(body) if path.endswith(".gz") else body, type=media, headers=(("ETag", "1"),)
    )
    assert web.audit(site, start=path).listed == web.audit(site, start=path).listed == {"/", "/a", "/b"}


def test_max_time_covers_the_start(web):
    with pytest.raises(api.JobError, match="no start page within --max-time 1"):
        web.audit({"/": plain("", 503, (("Retry-After", "120"),))}, max_time=1)


def test_https_to_a_plain_server_gets_its_own_advice(serve, out):
    with pytest.raises(api.JobError, match=r"not-tls.*Try http://"):
        api.crawl(serve({}).url.replace("http", "https"), api.Options(out=out, retries=0))


@pytest.mark.parametrize(("status", "listed"), [(203, {"/"}), (206, {"/"}), (403, {"/", "/a"})])
def test_any_2xx_robots_txt_counts_and_a_4xx_allows_all(web, status, listed):
    assert web.audit(hub(["/a"]) | {"/robots.txt": plain("User-agent: *\nDisallow: /a", status)}).listed == listed


@pytest.mark.parametrize(
    ("later", "is_obeyed"), [(plain("User-agent: *\nDisallow: /late"), True), (plain("", 500), False)]
)
def test_robots_txt_is_read_again_when_it_is_old(web, monkeypatch, later, is_obeyed):
    monkeypatch.setattr(limits, "ROBOTS_AGE", 7)
    paths = numbered("p", 20)
    site = web.serve(hub(paths) | {paths[-1]: page("/late"), "/late": page(), "/robots.txt": in_turn(plain(""), later)})
    result = web.audit(site, rate=2)
    assert result.listed >= set(paths) and len(site.asked("/robots.txt")) > 1
    assert (result.reasons, bool(site.asked("/late"))) == (({"/late": "blocked"}, False) if is_obeyed else ({}, True))
