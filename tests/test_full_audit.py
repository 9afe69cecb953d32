"""The findings and tables about resources, other sites, fragments, what a page says of itself, and traffic."""

import io

from crawler import api
from loopback import Answer, hub, numbered, page, plain, redirect, robots_meta, urlset
from results import Result, rows

IMAGE = Answer(b"GIF89a", type="image/gif")
POSTS = numbered("post", 10)


def fixed(out):
    return {each.code for each in api.diff(out).fixed_findings}


def test_a_broken_resource_is_one_finding_and_a_row_for_each_page(serve, crawl, out):
    loads = '<img src="/ok.gif" alt="Rose"><img src="/gone.gif" alt="=Fern"><script src="/private/app.js"></script>'
    robots = plain("User-agent: Googlebot\nDisallow: /private/")
    files = {"/ok.gif": IMAGE, "/private/app.js": plain("//"), "/robots.txt": robots}
    site = serve(hub(POSTS) | dict.fromkeys(POSTS, page("/", body=loads)) | files)
    result = crawl(site)
    finding = result.finding("broken-resource", "/gone.gif")
    assert (finding["source_count"], finding["sources"][0]) == (10, {"url": site.origin + POSTS[0], "anchor": "=Fern"})
    assert result.found("resource-blocked") == {"/private/app.js"} and set(result.pages) == {"/", *POSTS}
    broken = [
        (result.path(row["source"]), row["anchor"], row["status"], row["kind"])
        for row in result.table("broken-links.csv")
    ]
    assert broken == [(post, "'=Fern", "404", "image") for post in POSTS]
    assert rows(out, "SELECT kind, status, verdict, inlinks FROM resources") == [
        ("image", 404, "broken", 10), ("image", 200, "ok", 10), ("script", 200, "ok", 10),
    ]  # fmt: skip
    assert rows(out, "SELECT kind, count(*) FROM links GROUP BY 1 ORDER BY 1") == [
        ("image", 20),
        ("page", 20),
        ("script", 10),
    ]
    api.export_links(out, file := io.StringIO())
    assert "gif" not in file.getvalue()

    summary = crawl(site, check_resources=False).summary
    assert fixed(out) == set() and any("--no-check-resources" in sentence for sentence in summary.not_checked)
    site.routes |= {"/gone.gif": IMAGE, "/robots.txt": plain("")}
    crawl(site)
    assert fixed(out) == {"broken-resource", "resource-blocked"}


def test_a_link_to_another_site_is_broken_only_if_it_was_checked_and_is_gone(serve, crawl, out):
    other = serve({"/ok": page(), "/wary": plain("", 403), "/moved": redirect("/dead")})
    site = serve({"/": page(*(other.origin + path for path in ("/ok", "/wary", "/moved")))})
    assert "Did not check 3 URLs of other sites. --check-external would." in crawl(site).summary.not_checked
    result = crawl(site, check_external=True)
    assert result.found("broken-external") == {other.origin + "/moved"}
    assert rows(out, "SELECT verdict FROM resources WHERE external") == [("broken",), ("ok",), ("unverified",)]
    assert [sentence[:21] for sentence in result.summary.shortfalls] == ["Could not check 1 URL"]
    moved = api.explain(other.origin + "/moved", out)
    assert (moved.status, moved.linked_from[0].url) == (404, site.url) and "checked 20" in moved.rule


def test_the_summary_says_what_it_was_asked_to_check_and_did_not(crawl):
    routes = {"/project/": page("/project/a", head='<link rel=stylesheet href="/s.css">'), "/project/a": page("/a/")}
    outside, extract = crawl(routes, start="/project/", extract="price=.price").summary.shortfalls
    assert "base path" in outside and extract == "--extract price matched nothing."


def test_clicks_follow_redirects(serve, crawl, out, tmp_path):
    routes = {"/old": redirect("/hidden"), "/hidden": page(head=robots_meta("noindex")), "/was-z": redirect("/z")}
    site = serve(
        hub([], "/dead") | routes | {"/a": page("/"), "/z": page("/"), "/sitemap.xml": urlset("/", "/a", "/z")}
    )
    table = "".join(
        f"{site.origin}{path},{count},9000,4%,3\n" for path, count in (("/old", 8), ("/was-z", 90), ("/a", 4))
    )
    (tmp_path / "Pages.csv").write_text("Top pages,Clicks,Impressions,CTR,Position\n" + table)
    result = crawl(site, search_console=tmp_path / "Pages.csv")
    assert result.found("traffic-not-indexable") == {"/old"}
    assert [result.path(row["url"]) for row in result.table("orphans.csv")] == ["/z", "/a"]
    first_row = next(line for line in (out / "report" / "summary.md").read_text().splitlines() if "(`" in line)
    assert "`orphan`" in first_row and "94 clicks" in first_row


def test_fragments_are_resolved_as_a_browser_does(serve, crawl, out):
    good = ("/a#there", "/a#named", "/a#caf%C3%A9", "/a#top", "/a#", "/a#:~:text=rose", "/old#there", "/a.pdf#page=2")
    site = serve({
        "/": page(*good, "/a#nowhere", "/old#nowhere", "#lost", "/missing#part"),
        "/a": page("/", body='<h2 id="there">x</h2><a name="named"></a><p id="café">'),
        "/old": redirect("/a"),
        "/a.pdf": Answer(b"%PDF", type="application/pdf"),
    })  # fmt: skip
    result = crawl(site, check_fragments=True)
    assert result.found("broken-fragment") == {"/a#nowhere", "/old#nowhere", "/#lost"}
    assert result.finding("broken-fragment", "/a#nowhere")["sources"] == [{"url": site.url}]
    assert [row["status"] for row in result.table("broken-links.csv")].count("missing-fragment") == 3
    crawl(site)
    assert fixed(out) == set()
    site.routes["/"] = page(*good, "/missing")
    crawl(site, check_fragments=True)
    assert fixed(out) == {"broken-fragment"}


def test_what_a_page_says_about_itself(crawl, out, monkeypatch):
    def html(head, main):
        return Answer(f'<html lang="en"><title>On {{word}}</title>{head}<main>{main}</main><a href="/"></a>')

    described = '<meta name="description" content="=Roses">'
    result = crawl({
        "/": html(described, '<h1>Our garden</h1> <b class="price">4.50</b><a href="/bare"></a><a href="/copy"></a>'),
        "/bare": html('<script type="application/ld+json">{"a":</script>', 'Ferns <img src="/a.gif">'),
        "/copy": html(described, "<h1>Other</h1>"),
        "/a.gif": IMAGE,
    }, extract="price=.price")  # fmt: skip
    assert {(each["code"], result.path(each["url"])) for each in result.findings} == {
        ("description-missing", "/bare"), ("h1-missing", "/bare"), ("alt-missing", "/bare"),
        ("structured-data-invalid", "/bare"), ("description-repeated", "/"), ("description-repeated", "/copy"),
    }  # fmt: skip
    home = result.pages["/"]
    assert [home[key] for key in ("description", "h1", "words", "lang")] == ["=Roses", "Our garden", 3, "en"]
    assert result.table("pages.csv")[0]["description"] == "'=Roses"
    assert rows(out, "FROM extracted") == [(result.origin + "/", "price", "4.50")]
    monkeypatch.setattr("crawler.limits.SLOW_RESPONSE_MS", -1)
    assert api.build(out).findings["slow-page"] == 3


def test_near_duplicates_are_notices(crawl):
    prose = " ".join(f"word{number * 7919}" for number in range(300))
    towns = {f"/{town}": page("/", text=f"Gardeners in {town}. {prose}") for town in ("leeds", "york")}
    result = crawl(hub([*towns, "/about"]) | towns, near_duplicates=True)
    assert result.found("near-duplicate") == set(towns) and len(result.listed) == 4


def test_an_orphan_comes_with_pages_to_link_from(crawl, out):
    roses = {path: page("/", title="Pruning climbing roses {word}") for path in ("/roses/pruning", "/roses/lone")}
    result = crawl(hub([*POSTS, "/roses/pruning"]) | roses | {"/sitemap.xml": urlset("/roses/lone")})
    best = result.origin + "/roses/pruning"
    assert api.explain("/roses/lone", out).suggestions[0] == best
    assert result.table("orphans.csv")[0]["link_from"].startswith(best)


def test_findings_are_ordered_by_the_clicks_at_stake(serve, crawl, out, tmp_path):
    hidden = page("/", head=robots_meta("noindex"))
    site = serve(hub(["/a"], "/dead", "/hidden") | {"/hidden": hidden, "/less": page("/"), "/more": page("/")})
    clicks = {"/a": 4, "/less": 10, "/more": 950, "/bestseller": 2100, "/hidden": 7}
    table = "".join(f"{site.origin}{path},{count},{count * 9},4%,3\n" for path, count in clicks.items())
    (tmp_path / "Pages.csv").write_text("Top pages,Clicks,Impressions,CTR,Position\n" + table)
    result = crawl(site, search_console=tmp_path / "Pages.csv")
    summary = result.summary
    assert summary.clicks_at_stake == {"traffic-broken": 2100, "orphan": 960, "traffic-not-indexable": 7}
    assert summary.fix_first == ["traffic-broken", "orphan", "traffic-not-indexable", "broken-link"]
    assert [result.path(each["url"]) for each in result.findings if each["code"] == "orphan"] == ["/more", "/less"]
    assert [(row["clicks"], row["sources"]) for row in result.table("orphans.csv")] == [
        ("950", "search-console"), ("10", "search-console"),
    ]  # fmt: skip
    assert (result.pages["/"]["clicks"], result.pages["/a"]["impressions"], summary.comparison.clicks) == (
        None,
        36,
        3071,
    )
    crawl(site)
    assert fixed(out) == set()


def test_logs_show_what_bots_miss_and_where_they_waste_requests(serve, cli, out, tmp_path):
    def hit(path, status=200):
        return f'192.0.2.7 - - [03/Mar/2026:10:00:00 +0000] "GET {path} HTTP/1.1" {status} 5 "-" "Googlebot/2.1"\n'

    site = serve(hub(["/a", "/unseen"]) | {"/forgotten": page("/")})
    lines = [hit("/"), hit("/a"), hit("/a"), hit("/forgotten"), hit("/old?id=1", 301), "half a li\n"]
    (tmp_path / "access.log").write_text("".join(lines + [hit(f"/shop/{number}", 404) for number in (1, 2, 2)]))
    done = cli("crawl", site.url, "--out", out, "--access-log", tmp_path / "access.log")
    assert done.returncode == 0
    result = Result(out, site.origin)
    assert (result.found("never-crawled"), result.found("orphan")) == ({"/unseen"}, {"/forgotten"})
    assert (result.pages["/a"]["bot_hits"], result.pages["/a"]["last_bot_visit"]) == (2, "2026-03-03T10:00:00+00:00")
    assert "log" in api.explain("/forgotten", out).rule
    said = done.stderr
    assert "3 of their requests on /shop/* (error)" in said and "1 of their requests on /old?id=1 (redirect)" in said
    assert "3 in sitemaps, 2 of them fetched by bots" in said and "user agent" in said and "Could not read 1 of" in said
