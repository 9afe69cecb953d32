"""From the URL as typed to the site, and the rules for following redirects."""

import gzip

import pytest

from crawler import api, limits
from crawler.crawl import coordinator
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


def test_a_redirect_to_a_stranger_is_named_and_not_followed(serve, crawl):
    stranger = serve(hub(["/a"]))
    with pytest.raises(api.JobError, match="another site: http://localhost"):
        crawl({"/": redirect(stranger.url.replace("127.0.0.1", "localhost"), 302)})
    assert not stranger.requests


def test_a_start_url_that_loops(crawl):
    with pytest.raises(api.JobError, match="in a loop"):
        crawl({"/": redirect("/a"), "/a": redirect("/")})


def test_a_cookie_from_the_way_in_is_sent_to_every_page(crawl):
    def gated(answer):
        bounce = (("Set-Cookie", "ok=1"),)
        return lambda request: answer if request.headers["Cookie"] == "ok=1" else redirect(request.path, 302, bounce)

    assert crawl({path: gated(answer) for path, answer in hub(["/a"]).items()}).listed == {"/", "/a"}


def test_a_start_page_that_refreshes_works_on_every_run(serve, crawl):
    home = page(head='<meta http-equiv="refresh" content="0;url=/en/">', headers=(("ETag", '"1"'),))
    site = serve({"/": home, "/en/": page("/docs/a"), "/docs/a": page(), "/docs/new": page()})
    crawl(site, include="/docs/")
    site.routes["/en/"] = page("/docs/a", "/docs/new")
    result = crawl(site, include="/docs/")
    assert result.listed == {"/en/", "/docs/a", "/docs/new"} and not result.found("only-indirect")


@pytest.mark.parametrize(
    ("path", "media"), [("/maps/all.xml", "text/html"), ("/map", "text/xml"), ("/m.xml.gz", "a/b")]
)
def test_a_sitemap_as_the_start_url_crawls_its_site(serve, crawl, path, media):
    site = serve(hub(["/a"]) | {"/b": page()})
    body = urlset("/", "/a", "/b").body.replace("{site}", site.origin).encode()
    site.routes[path] = Answer(
        gzip.compress(body) if path.endswith(".gz") else body, type=media, headers=(("ETag", "1"),)
    )
    for _ in range(2):
        result = crawl(site, start=path)
        assert (result.listed, result.found("orphan")) == ({"/", "/a", "/b"}, {"/b"})


def test_max_time_covers_the_start(crawl, monkeypatch):
    monkeypatch.setattr(coordinator, "_LEAST_START_SECONDS", 0)
    with pytest.raises(api.JobError, match="no start page within --max-time 1"):
        crawl({"/": plain("", 503, (("Retry-After", "120"),))}, max_time=1)


def test_https_to_a_plain_server_gets_its_own_advice(serve, out):
    with pytest.raises(api.JobError, match=r"not-tls.*Try http://"):
        api.crawl(serve({}).url.replace("http", "https"), api.Options(out=out, retries=0))


@pytest.mark.parametrize(("status", "listed"), [(203, {"/"}), (206, {"/"}), (403, {"/", "/a"})])
def test_any_2xx_robots_txt_counts_and_a_4xx_allows_all(crawl, status, listed):
    assert crawl(hub(["/a"]) | {"/robots.txt": plain("User-agent: *\nDisallow: /a", status)}).listed == listed


@pytest.mark.parametrize(
    ("later", "is_obeyed"), [(plain("User-agent: *\nDisallow: /late"), True), (plain("", 500), False)]
)
def test_robots_txt_is_read_again_when_it_is_old(serve, crawl, monkeypatch, later, is_obeyed):
    monkeypatch.setattr(limits, "ROBOTS_AGE", 0.7)
    paths = numbered("p", 20)
    site = serve(hub(paths) | {paths[-1]: page("/late"), "/late": page(), "/robots.txt": in_turn(plain(""), later)})
    result = crawl(site, rate=20)
    assert result.listed >= set(paths) and len(site.asked("/robots.txt")) > 1
    assert (result.reasons, bool(site.asked("/late"))) == (({"/late": "blocked"}, False) if is_obeyed else ({}, True))
