"""Links and redirects as a browser reads them."""

import random
import re

import pytest

from crawler import limits
from crawler.web.urls import normalise
from loopback import Answer, page, plain, redirect


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("HTTP://Example.ORG:80/a/../b#top", "http://example.org/b"),
        ("https://bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
        ("https://example.org/%7euser/%e9%2f", "https://example.org/~user/%E9%2F"),
        ("https://example.org/a[1]|100%", "https://example.org/a%5B1%5D%7C100%25"),
        ("https://example.org/?utm_source=x&id=1&gclid=2&PHPSESSID=3", "https://example.org/?id=1"),
        ("https://user:secret@example.org/a;jsessionid=F00?", "https://example.org/a"),
        ("mailto:someone@example.org", None),
        ("http://[broken", None),
    ],
)
def test_normal_form(written, normal):
    assert normalise(written) == normal


def test_any_address_has_one_stable_form_that_a_sitemap_can_hold():
    chance = random.Random(1)
    pieces = [*"/?&=#%;.[]|^ \\'\"<>é日", "..", "%2e", "%2E", "%41", "%ff", "utm_x=1", ";jsessionid=1", "a", "\t"]
    for _ in range(5000):
        written = "https://example.org/" + "".join(chance.choices(pieces, k=chance.randrange(10)))
        url = normalise(written)
        assert normalise(url) == url, written
        assert re.fullmatch(r"(?:[A-Za-z0-9\-._~:/?@!$&'()*+,;=]|%[0-9A-F]{2})+", url), written


def test_every_kind_of_link_and_the_base(audit):
    body = """<map><area href="area"></map><iframe src="framed"></iframe><A HREF=' spaced\n '>x</A>
    <a href="/cdn-cgi/l/email-protection">x</a><a href="javascript:go()">x</a><a href>x</a><img src="picture">"""
    result = audit({"/": page(head='<base href="/d/"><base href="/e/">', body=body), "*": page()})
    assert result.urls == {"/", "/d/area", "/d/framed", "/d/spaced"}


def test_one_href_means_different_things_on_different_pages(audit):
    routes = {"/": page("/x/a", "/x/b", "/y/a"), "*": page()}
    routes |= {path: page("?more", "leaf") for path in ("/x/a", "/x/b", "/y/a")}
    assert audit(routes).urls - set(routes) == {"/x/a?more", "/x/b?more", "/y/a?more", "/x/leaf", "/y/leaf"}


@pytest.mark.parametrize(
    ("encoding", "content_type", "head", "query"),
    [
        ("cp1252", "text/html; charset=iso-8859-1", "", "%E9"),
        ("cp1252", "text/html", '<meta charset="windows-1252">', "%E9"),
        ("utf-8-sig", "text/html; charset=iso-8859-1", "", "%C3%A9"),
        ("utf-16", "text/html", "", "%C3%A9"),
        ("utf-8", None, "", "%C3%A9"),
    ],
)
def test_charsets(crawl, encoding, content_type, head, query):
    html = page("/café?q=é", title="Café €", head=head).body.encode(encoding)
    result = crawl({"/": Answer(html, type=content_type), "*": page()})
    assert result.pages["/"]["title"] == "Café €" and f"/caf%C3%A9?q={query}" in result.listed


def test_xhtml_with_an_empty_script_element(audit):
    html = '<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="s.js"/></head><body><a href="/a">a</a>'
    assert audit({"/": Answer(html, type="application/xhtml+xml"), "/a": page()}).listed == {"/", "/a"}


def test_spellings_of_one_page_are_listed_once(crawl):
    same = page(title="Same", text="Same")
    paths = ("/a/", "/a/index.html", "/A/", "/a/?from=menu", "/elsewhere")
    result = crawl({"/": page(*paths, "/a/?utm_source=x", "/a/?sort=up")} | dict.fromkeys(paths, same), drop_param="s*")
    assert len(result.listed - {"/", "/elsewhere"}) == 1 and "/elsewhere" in result.listed
    assert list(result.reasons.values()) == ["duplicate"] * 3
    assert "/elsewhere" in result.found("duplicate-content")


def test_a_url_is_listed_as_the_server_finally_spells_it(serve, crawl):
    moves = {"/a": "/caf\xe9", "/~b": "/%7Eb", "/%D1%87": "/%d1%87", "/s&p": "/s%26p", "/p?y=1&x=2": "/p?x=2&y=1"}
    ends = {"/caf%E9", "/%7Eb", "/%d1%87", "/s%26p", "/p?x=2&y=1", "/list?f%5B0%5D=a", "/100%25"}
    routes = {path: redirect(target) for path, target in moves.items()} | dict.fromkeys(ends, page())
    site = serve(routes | {"/": page(*moves, "/list?f[0]=a", "/100%")})
    for _ in range(2):
        result = crawl(site)
        assert result.listed == {"/", *ends} and not result.found("redirect-loop")


def test_a_cookie_test_is_passed_and_not_listed(audit):
    def asp_net(request):
        if "AspxAutoDetect" in request.path:
            return page("/a") if request.headers["Cookie"] else plain("Turn cookies on", 403)
        return redirect(request.path + "?AspxAutoDetectCookieSupport=1", 302, (("Set-Cookie", "test=1"),))

    paths = [path + query for path in ("/", "/a") for query in ("", "?AspxAutoDetectCookieSupport=1")]
    assert audit(dict.fromkeys(paths, asp_net)).listed == {"/", "/a"}


def test_links_of_shadow_roots_are_crawled_and_those_of_templates_are_not(audit):
    body = '<x-nav><template shadowrootmode="open"><a href="/a">a</a></template></x-nav><a href="{{hit.url}}">x</a>'
    result = audit({"/": page(body=body + '<template><a href="/no">x</a></template>'), "/a": page()})
    assert result.urls == {"/", "/a"}


def test_documents_that_google_indexes_are_listed(audit):
    types = {"/a.epub": "application/epub+zip", "/a.pdf": "application/octet-stream", "/a.zip": "application/zip"}
    routes = {path: Answer(path.encode(), type=media) for path, media in types.items()}
    assert audit(routes | {"/": page(*types)}).listed == {"/", "/a.epub", "/a.pdf"}


def test_refreshes_are_redirects_unless_in_noscript(audit):
    refresh = "<meta http-equiv=REFRESH content=\"0; URL='/end'\">"
    result = audit({
        "/": page("/meta", "/header", "/noscript", "/reload"),
        "/meta": page(head=refresh),
        "/header": page(headers=(("Refresh", "5;url=/end"),)),
        "/noscript": page(head=f"<noscript>{refresh}</noscript>"),
        "/reload": page(head='<meta http-equiv="refresh" content="30">'),
        "/end": page(),
    })  # fmt: skip
    assert result.reasons == {"/meta": "redirect", "/header": "redirect"}


def test_loops_and_endless_chains_end(serve, crawl):
    def onward(request):
        return redirect(request.path + "x") if request.path.startswith("/on") else plain("", 404)

    site = serve({"/": page("/ping", "/on"), "/ping": redirect("/pong"), "/pong": redirect("/ping"), "*": onward})
    assert crawl(site).found("redirect-loop") == {"/ping", "/on"}
    assert sum(request.path.startswith("/on") for request in site.requests) == limits.HOPS


@pytest.mark.parametrize("path", ["/", "/members"])
def test_a_cookie_bounce_is_no_loop(audit, path):
    def gate(request):
        return page("/members") if "seen=1" in request.headers.get("Cookie", "") else redirect("/greet", 302)

    greet = redirect(path, 302, (("Set-Cookie", "seen=1; Path=/"),))
    result = audit({"/": page("/members"), "/members": page(), "/greet": greet, path: gate})
    assert result.listed == {"/", "/members"}


def test_an_overlong_url_is_not_fetched(web, audit):
    path = "/" + "a" * limits.URL_LENGTH
    site = web.serve({"/": page(path)})
    assert audit(site).reasons == {path: "too-long"} and not site.asked(path)


def test_links_resolve_against_the_url_after_a_redirect_and_a_late_base(crawl):
    late_base = page("intro", head=f'<!-- {"pad " * 2000} --><base href="/docs/">')
    routes = {"/": page("/guide", "/x/y", "http://[your-server/"), "/guide": redirect("/guide/"), "/x/y": late_base}
    result = crawl(routes | {"/guide/": page("setup"), "/guide/setup": page(), "/docs/intro": page()})
    assert result.listed == {"/", "/guide/", "/guide/setup", "/x/y", "/docs/intro"}
    assert result.found("link-malformed") == {"/"}
