"""Findings, the diagnosis of an empty crawl, `explain` and `export links`."""

import csv
import io

import pytest
from lxml import etree

from crawler import api
from loopback import Answer, canonical, hub, page, plain, redirect, robots_meta, urlset

NOINDEX = robots_meta("noindex")


def test_a_healthy_site_gets_no_finding(crawl):
    result = crawl(hub(["/a", "/b"]) | {"/sitemap.xml": urlset("/", "/a", "/b")})
    assert result.findings == [] and result.summary.complete


def test_a_site_wide_fault_is_one_finding_with_its_count(crawl):
    paths = [f"/{letter}" for letter in "abcdefgh"]
    result = crawl({"/": page(*paths)} | dict.fromkeys(paths, page(body='<a href="/missing">Our\n team</a>')))
    finding = result.finding("broken-link", "/missing")
    assert len(result.found("broken-link")) == 1 and finding["source_count"] == 8
    assert finding["sources"][0] == {"url": result.origin + "/a", "anchor": "Our team"}


def test_findings_about_links_and_content(crawl):
    chain = {f"/deep-{n}": page(f"/deep-{n + 1}" if n < 6 else "/") for n in range(1, 7)}
    routes = {
        "/malformed": page("/", "http://[oops"),
        "/hidden": page("/behind", head=NOINDEX),
        "/dead-end": page(),
        "/untitled": page("/", title=""),
        "/twin-a": page("/", title="Twin"),
        "/twin-b": page("/", title="Twin"),
        "/heavy": page("/", body="<p>" + "word " * 500_000),
        "/locked": plain("", 401),
    }
    result = crawl({"/": page(*routes, "/deep-1"), "/behind": page("/")} | routes | chain)
    assert {(each["code"], result.path(each["url"])) for each in result.findings} == {
        ("link-malformed", "/malformed"), ("only-from-noindex", "/behind"), ("dead-end", "/dead-end"),
        ("title-missing", "/untitled"), ("title-repeated", "/twin-a"), ("title-repeated", "/twin-b"),
        ("html-too-large", "/heavy"), ("page-unreadable", "/locked"), ("deep-page", "/deep-6"),
    }  # fmt: skip


def test_findings_about_redirects_and_canonicals(crawl):
    cases = {
        "/moved": (redirect("/a/"), "link-to-redirect"),
        "/twice": (redirect("/moved"), "redirect-chain"),
        "/lost": (redirect("/nowhere"), "redirect-broken"),
        "/for-now": (redirect("/a/", 302), "redirect-temporary"),
        "/a": (redirect("/a/"), "redirect-spelling"),
        "/refresh": (page(head='<meta http-equiv=refresh content="0;url=/a/">'), "redirect-refresh"),
        "/to-redirect": (page(head=canonical("/moved")), "canonical-bad-target"),
        "/to-copy": (page(head=canonical("/to-redirect")), "canonical-chain"),
        "/ping": (page(head=canonical("/pong")), "canonical-loop"),
        "/pong": (page(head=canonical("/ping")), "canonical-loop"),
        "/barred": (page(head=NOINDEX), "noindex-blocked"),
    }
    routes = {"/": page(*cases), "/a/": page("/"), "/robots.txt": plain("User-agent: googlebot\nDisallow: /barred")}
    result = crawl(routes | {path: answer for path, (answer, _) in cases.items()})
    assert [path for path, (_, code) in cases.items() if path not in result.found(code)] == []


def test_a_short_page_is_no_shell(crawl):
    texts = {"/a": "Loading…", "/b": "Please enable JavaScript", "/c": "No usage of javascript.loading.Loader"}
    routes = {path: page(text=text, head="<script>start()</script>") for path, text in texts.items()}
    assert crawl({"/": page(*texts)} | routes).found("needs-rendering") == {"/a", "/b"}


def test_soft_404s_stay_out(crawl):
    result = crawl(hub(["/a"], "/typo") | {"*": lambda request: page(title="Sorry", text=f"No {request.path} here")})
    assert result.reasons == {"/typo": "soft-404"} and result.found("soft-404") == {"/typo"}


@pytest.mark.parametrize(
    ("routes", "advice"),
    [
        ({"/": Answer('<div id="root"></div><script src="/app.js"></script>')}, "--render"),
        ({"/": page(body='<form><input type="password"></form>')}, "login"),
        (hub(["/x1", "/x2"]) | {"/robots.txt": plain("User-agent: *\nDisallow: /x")}, "Disallow: /x"),
        ({"/": page("/a", head=robots_meta("nofollow"))}, "--follow-nofollow"),
        ({"/": page("https://shop.example/a")}, "https://shop.example"),
        ({"/": page(head=canonical("https://shop.example/"))}, "--public-url"),
    ],
)
def test_a_nearly_empty_crawl_says_why(crawl, routes, advice):
    assert advice in crawl(routes).summary.diagnosis


def test_the_gate_and_its_summaries(serve, crawl, out):
    site = serve(hub(["/a"], "/missing"))
    assert crawl(site, fail_on="warning").summary.failed_on == ["broken-link"] and not (out / "sitemaps").exists()
    assert etree.parse(out / "report" / "junit.xml").xpath("//testcase[failure]/@name") == ["broken-link"]
    assert "`broken-link`" in (out / "report" / "summary.md").read_text()
    assert crawl(site, fail_on="warning", ignore_finding="broken-link=/missing$").summary.published


def test_explain_any_url(serve, crawl, out):
    site = serve({
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/sitemap.xml": urlset("/old"),
        "/": page("/a"),
        "/a": page("/old"),
        "/old": redirect("/hidden"),
        "/hidden": page(head=NOINDEX),
    })  # fmt: skip
    result = crawl(site)
    old, hidden = api.explain("/old?utm_source=x", out), api.explain(site.origin + "/hidden", out)
    assert [step.status for step in old.redirects] == [301, 200] and old.listed_in == [site.origin + "/sitemap.xml"]
    assert [source.url for source in old.linked_from] == [site.origin + "/a"]
    assert NOINDEX in hidden.rule and list(map(result.path, hidden.path)) == ["/", "/a", "/old", "/hidden"]
    assert "line 2, Disallow: /private" in api.explain("/private/never-met", out).rule
    assert api.explain("never-met.html?a=1", out).url == site.origin + "/never-met.html?a=1"
    assert api.explain(site.origin.removeprefix("http://") + "/never-met", out).reason == "not-found"


def test_site_text_is_no_formula_in_a_spreadsheet(crawl, out):
    result = crawl({"/": page(title="=1+1", body='<a href="/gone" rel=nofollow>@SUM(A1)</a>')})
    assert result.table("pages.csv")[0]["title"] == "'=1+1" and result.pages["/"]["title"] == "=1+1"
    api.export_links(out, file := io.StringIO())
    assert list(csv.reader(file.getvalue().splitlines())) == [
        ["source", "target", "anchor", "nofollow"], [result.origin + "/", result.origin + "/gone", "'@SUM(A1)", "true"],
    ]  # fmt: skip


def test_each_fault_of_a_listed_url_cites_the_sitemap(crawl):
    cases = {
        "/moved": (redirect("/"), "listed-redirect"),
        "/dead": (plain("", 404), "listed-broken"),
        "/hidden": (page(head=NOINDEX), "listed-noindex"),
        "/copy": (page(head=canonical("/")), "listed-canonicalised"),
        "/private": (page(), "listed-blocked"),
    }
    routes = {"/": page(*cases, "/new"), "/new": page("/"), "/robots.txt": plain("User-agent: *\nDisallow: /private")}
    result = crawl(routes | {"/sitemap.xml": urlset("/", *cases)} | {path: case[0] for path, case in cases.items()})
    cited = {(each["code"], result.path(each["url"])) for each in result.findings if "sitemap" in str(each["sources"])}
    assert cited == {(code, path) for path, (_, code) in cases.items()} and result.found("unlisted") == {"/new"}


def test_an_app_shell_is_named_and_loses_no_listed_page(crawl):
    shell = Answer('<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>')
    result = crawl({"*": shell, "/sitemap.xml": urlset("/", "/pricing", "/team")})
    assert result.listed == {"/", "/pricing", "/team"} and "/" in result.found("needs-rendering")
