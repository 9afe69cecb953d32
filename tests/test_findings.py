"""Orphans and seeds, what our own sitemaps must not cause, and how a run is put into words."""

import shlex

import pytest
from lxml import etree

from crawler import api
from crawler.model.findings import FindingCode
from loopback import Answer, canonical, hub, numbered, page, plain, redirect, urlset
from results import ROOT, Result

POSTS = numbered("post", 12)
WITH_ORPHAN = hub(POSTS) | {"/lone": page("/"), "/sitemap.xml": urlset("/", "/lone", *POSTS)}


def everything(result):
    return {(each["code"], result.path(each["url"])) for each in result.findings}


def test_a_possible_orphan_names_the_page_that_could_not_be_read(crawl):
    result = crawl(WITH_ORPHAN | {POSTS[7]: plain("", 500)})
    assert result.origin + POSTS[7] in result.finding("possible-orphan", "/lone")["message"]
    assert [(result.path(row["url"]), row["proven"]) for row in result.table("orphans.csv")] == [("/lone", "false")]
    assert result.found("orphan") == set() and result.summary.orphans == 0


def test_a_possible_orphan_names_the_limit(crawl):
    result = crawl(WITH_ORPHAN | {POSTS[0]: page("/deeper")}, max_depth=1)
    assert "--max-depth" in result.finding("possible-orphan", "/lone")["message"]


def test_checking_a_list_suspects_no_orphan(crawl):
    assert crawl(WITH_ORPHAN, only_listed=True).found("possible-orphan") == set()


def test_our_own_sitemap_causes_no_finding_and_an_unlinked_page_is_an_orphan(serve, crawl, out, days_pass):
    def published(request):
        path = out / "sitemaps" / request.path[1:]
        return Answer(path.read_bytes(), type="application/xml") if path.is_file() else plain("", 404)

    site = serve(hub([*POSTS, "/retired", "/moved", "/unlinked"]) | {"*": published})
    crawl(site)
    site.routes = hub([*POSTS, "/fresh"]) | {"*": published, "/moved": redirect("/"), "/unlinked": page("/")}
    result = crawl(site)
    assert everything(result) == {("orphan", "/unlinked")} and result.finding("orphan", "/unlinked")["sources"] == []
    assert "no link leads to it" in api.explain("/unlinked", out).rule
    days_pass(8)
    result = crawl(site)
    assert everything(result) == set() and result.reasons["/unlinked"] == "unlinked"


def test_a_page_in_grace_is_not_counted_as_healthy(serve, crawl):
    site = serve(hub(POSTS) | {"/sitemap.xml": urlset("/", *POSTS)})
    crawl(site)
    site.routes[POSTS[0]] = plain("", 500)
    summary = crawl(site).summary
    counts = summary.comparison
    assert (summary.in_grace, counts.included, counts.ok, counts.broken, counts.unhealthy) == (1, 13, 12, 1, 1)


def test_a_dead_seed_is_an_error(serve, crawl):
    site = serve(
        {"/": page(), "/ok": page("/"), "/down": plain("", 500), "/shut": plain("", 403), "/old": redirect("/x")}
    )
    result = crawl(
        site, seed=[site.origin + path for path in ("/ok", "/gone", "/down", "/shut", "/old")], only_listed=True
    )
    assert {pair for pair in everything(result) if pair[1] != "/"} == {
        ("seed-broken", "/gone"), ("seed-broken", "/down"), ("page-unreadable", "/shut"), ("redirect-broken", "/old"),
    }  # fmt: skip


def test_sloppy_http_is_no_broken_link(crawl):
    raw = b"HTTP/1.1 200 OK\r\nContent-Length: 16\r\nContent-Length: 16\r\n\r\n<title>T</title>"
    routes = hub(["/a"]) | {"/a": lambda request: request.stream.write(raw) and None, "/sitemap.xml": urlset("/", "/a")}
    assert everything(crawl(routes)) == {("page-unreadable", "/a")}


def test_a_canonical_that_redirects_straight_back_is_reported_and_its_page_stays(crawl):
    result = crawl(
        {"/": page("/intro/"), "/intro": redirect("/intro/"), "/intro/": page("/", head=canonical("/intro"))}
    )
    assert "/intro/" in result.listed and result.found("canonical-bad-target") == {"/intro/"}


def test_language_versions_are_no_duplicates_of_each_other(crawl):
    def version(title, text, *paths):
        tags = (f'<link rel=alternate hreflang=en-{path[1:3]} href="https://shop.example{path}">' for path in paths)
        return page("/", head="".join(tags), title=title, text=text)

    routes = dict.fromkeys(("/us-rose", "/gb-rose"), version("Roses", "All about roses", "/us-rose", "/gb-rose"))
    routes |= dict.fromkeys(("/us-fern", "/gb-fern"), version("Ferns", "At {word}", "/us-fern", "/gb-fern"))
    assert everything(crawl({"/": page(*routes)} | routes, public_url="https://shop.example")) == set()
    routes["/copy"] = version("Roses", "All about roses")
    result = crawl({"/": page(*routes)} | routes, public_url="https://shop.example")
    assert result.found("duplicate-content") == {"/copy", "/us-rose", "/gb-rose"}
    assert result.finding("duplicate-content", "/us-rose")["message"].endswith("/copy")


def test_spellings_of_a_page_and_of_the_site(serve, crawl):
    same = page("/", title="Same", text="One page")
    site = serve({"/": page("/a", "/a/", "http://www.shop.example/b"), "/a": same, "/a/": same, "/b": page("/")})
    result = crawl(site, public_url="https://shop.example")
    assert everything(result) == {("duplicate-address", "/a/"), ("link-other-spelling", "/")}


def test_pages_left_out_by_pattern_are_named_with_the_way_back(serve, cli, out):
    later = [f"/page/{number}/" for number in (2, 3, 4)]
    site = serve(
        dict.fromkeys(("/", *later), page("/", *later, title="Blog", text="Posts")) | {"/sitemap.xml": urlset("/")}
    )
    done = cli("crawl", site.url, "--out", out)
    assert done.returncode == 0 and Result(out, site.origin).found("unlisted") == set()
    said = done.stderr
    (line,) = [line.strip() for line in said.splitlines() if "--keep" in line]
    assert "3 URLs like " in said and line in (out / "report" / "summary.md").read_text()
    assert cli("build", "--out", out, *shlex.split(line[line.index("--keep") :])).returncode == 0
    assert Result(out, site.origin).listed == {"/", *later}


def test_hash_routes_are_named(crawl):
    result = crawl({"/": page("#/about", "#/prices", "#!/blog/1", body="<script>onhashchange=()=>{}</script>")})
    assert "hash routes" in result.summary.diagnosis and result.found("hash-routes") == {"/"}


@pytest.mark.parametrize(
    ("routes", "name", "value"),
    [
        ({"/": page(body='<form><input type="password"></form>')}, "header", "Cookie: session=old"),
        (hub(["/x1", "/x2"]) | {"/robots.txt": plain("User-agent: *\nDisallow: /x")}, "staging", True),
        ({"/": page(head=canonical("https://other.example/"))}, "public_url", "https://shop.example"),
    ],
)
def test_nobody_is_advised_an_option_that_they_gave(crawl, tmp_path, routes, name, value):
    flag = "--" + name.replace("_", "-")
    assert flag in crawl(routes).summary.diagnosis
    assert flag not in crawl(routes, out=tmp_path / "second", **{name: value}).summary.diagnosis


def test_a_dry_run_a_refusal_and_a_hold_are_worded_truly(serve, cli, out):
    site = serve(hub(POSTS, "/missing"))

    def last_words(code, *words):
        done = cli(*words, "--out", out)
        assert done.returncode == code
        return done.stderr.splitlines()[-1]

    assert last_words(0, "crawl", site.url, "--dry-run").endswith("A real run would publish 13 URLs in 2 files.")
    assert "would not publish either: --fail-on" in last_words(3, "build", "--dry-run", "--fail-on", "error")
    assert last_words(0, "build", "--no-fail-on").startswith("Sitemap: ")
    refusal = last_words(4, "build", "--omit", "/post/")
    assert "raise --max-loss" in refusal
    assert refusal.endswith("`sitechart build --force` publishes them.")
    assert "--force" not in last_words(4, "build", "--omit", ".", "--force")
    last_words(0, "build", "--omit", "/post/", "--force")
    assert "--force" in last_words(0, "rollback")
    assert "rollback" in last_words(4, "build", "--no-omit")


def test_ci_gets_valid_junit_and_never_an_earlier_verdict(serve, crawl, out):
    def counts():
        suite = etree.parse(out / "report" / "junit.xml").find("testsuite")
        assert suite.get("name") and int(suite.get("tests")) == len(suite)
        return suite.get("failures"), suite.get("errors")

    site = serve(hub(["/a"], "/missing"))
    crawl(site)
    assert counts() == ("1", "0")
    site.routes["/"] = plain("", 500)
    with pytest.raises(api.JobError):
        crawl(site)
    assert counts() == ("0", "1") and "HTTP 500" in (out / "report" / "summary.md").read_text()


def test_a_report_file_that_cannot_be_replaced_is_a_warning(serve, crawl, out):
    """On Windows a rename fails while Excel has the file open. A folder of that name stands in for that here."""
    site = serve(hub(["/a"]))
    crawl(site)
    (out / "report" / "pages.csv").unlink()
    (out / "report" / "pages.csv").mkdir()
    site.routes = hub(["/a", "/b"])
    result = crawl(site)
    assert "/b" in result.listed and "/b" in result.pages and "pages.csv could not" in result.summary.warnings[0]


def test_every_finding_code_is_named_by_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    assert [code.value for code in FindingCode if f'"{code}"' not in tests and f".{code.name}" not in tests] == []
