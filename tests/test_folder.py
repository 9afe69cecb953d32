"""--folder: a static build, crawled with no server."""

import os
import socket
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

import runs
from crawler import api
from crawler.crawl.folder import base_of, require_base
from crawler.crawl.static.files import name_of
from crawler.model.pages import PageData, ParseResult
from crawler.web.scope import Site
from loopback import page, urlset, word
from results import contents
from test_resources import healths

SITE = "http://garden.localhost"


@pytest.fixture
def build(tmp_path, out, monkeypatch):
    """Writes files into the folder, and crawls it."""
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name was looked up"))

    def run(files, start="/", job=runs.crawl, **options):
        for name, answer in files.items():
            path = run.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = answer if isinstance(answer, str) else answer.body
            path.write_text(text.replace("{word}", word(name)).replace("{site}", SITE))
        return job(SimpleNamespace(origin=SITE), start, out=out, folder=run.folder, **options)

    run.folder = tmp_path / "public"
    return run


def test_no_url_names_a_file_outside_the_folder():
    base = SITE + "/docs/"
    outside = [
        "/secret",
        "/docs/..%2Fsecret",
        "/docs/a/%2e%2e%2F..%2Fsecret",
        "/docs/%2Fetc/passwd",
        "/docs//etc",
        "/docs/a%00",
    ]
    assert [name_of(SITE + path, base) for path in outside] == [None] * len(outside)
    assert name_of(base + "caf%C3%A9/a..b.html?v=../1", base) == "café/a..b.html"


def test_the_start_url_is_where_the_folder_is_served():
    assert {base_of(SITE + path) for path in ("/docs", "/docs/", "/docs/index.html", "/docs/?a")} == {SITE + "/docs/"}


@pytest.mark.parametrize(
    ("base", "links", "built_for"),
    [
        ("/", ["/project/", "/project/guide/", "/project/about"], "/project/"),
        ("/project/", ["/", "/guide", "/about.html"], "/"),
        ("/v2/", ["/docs/v1/guide/", "/docs/v1/site.css?v=2", "/v2/logo.png"], "/docs/v1/"),
        ("/de/", ["/de/guide/", "/guide/", "/about", "/site.css"], None),
        ("/project/", ["/", "/blog/", "/shop/index.html", "/about"], None),
        ("/", [], None),
    ],
    ids=["deeper", "higher", "elsewhere", "its own pages too", "the host's other pages", "no links"],
)
def test_the_base_path_of_a_build_is_told_by_its_links(tmp_path, base, links, built_for):
    (tmp_path / "guide").mkdir()
    for name in ("index.html", "guide/index.html", "about.html", "site.css", "logo.png"):
        (tmp_path / name).touch()
    start = ParseResult(PageData(200), [SITE + link for link in links])
    with pytest.raises(api.JobError, match=f"built for {SITE}{built_for},") if built_for else nullcontext():
        require_base(str(tmp_path), SITE + base, Site((SITE + base,)), start)


@pytest.mark.parametrize(("given", "built_for"), [("/", "/project/"), ("/project/", "/"), ("/other/", "/project/")])
def test_a_build_for_another_base_path_is_refused_and_the_right_one_named(build, out, given, built_for):
    home = page(f"{built_for}guide/", head=f'<link rel=stylesheet href="{built_for}site.css">')
    with pytest.raises(api.JobError, match=f"was built for {SITE}{built_for}, not for {SITE}{given}:"):
        build({"index.html": home, "guide/index.html": page(), "site.css": ""}, start=given)
    assert not (out / "sitemaps" / "sitemap.xml").exists()
    assert build({}, built_for, runs.publish).listed == {built_for, f"{built_for}guide/"}


def test_force_crawls_a_build_for_another_base_path(build):
    files = {"index.html": page("/project/a", "/project/b"), "a.html": page(), "b.html": page()}
    assert build(files, force=True).found("broken-link") == {"/project/a", "/project/b"}


def test_index_files_and_clean_urls_are_served_as_static_hosts_do(build, out):
    result = build({
        "index.html": page("guide", "/about", "/gone", "/café", "/..%2Fsecret.html", "/a.pdf", "/empty/", "/team/",
                           body='<img src="/lost.png" alt=""><img src="/rose.png?v=2" alt="">'),
        "about.html": page(), "team.html": page(), "café.html": page(), "rose.png": "", "a.pdf": "%PDF",
        "guide/index.html": page("soil.html"), "guide/soil.html": page(), "empty/.keep": "", "../secret.html": page(),
    }, workers=1)  # fmt: skip
    assert result.listed == {"/", "/about", "/team", "/caf%C3%A9", "/a.pdf", "/guide/", "/guide/soil.html"}
    assert result.found("broken-link") == {"/gone", "/empty/", "/..%2Fsecret.html"}
    assert healths(out, SITE) == {"/lost.png": "broken", "/rose.png?v=2": "ok"}


def test_a_file_that_no_link_reaches_is_an_orphan_and_is_not_listed(build):
    result = build({
        "index.html": page("/a", "/b.html?x=1", "/c/index.html"), "a.html": page(), "b.html": page(),
        "c/index.html": page(), "draft.html": page(), "old news/index.html": page(),
        "404.html": page(), "de/404.html": page(), ".git/x.html": page(),
    })  # fmt: skip
    assert result.found("orphan") == {"/draft.html", "/old%20news/"}
    assert result.listed == {"/", "/a", "/b.html?x=1", "/c/index.html"}


def test_files_that_are_meant_to_have_no_link_are_no_orphans(build):
    files = ["index.html", "200.html", "500/index.html", "docs/404.html", "google1a2b3c4d5e6f7a8b.html"]
    assert build(dict.fromkeys([*files, "posts/500/index.html"], page())).found("orphan") == {"/posts/500/"}


@pytest.mark.parametrize("links", [(), ("/sitemap.xml", "/sitemap.html")])
def test_the_sitemaps_that_the_run_writes_into_the_build_are_no_fault(build, links):
    files = {"index.html": page("/a", *links), "a.html": page(), "robots.txt": "Sitemap: {site}/sitemap.xml"}
    for _ in range(2):
        result = build(files, publish_dir=build.folder, html_sitemap=True, fail_on=["warning"])
        assert result.summary.published and result.listed >= {"/", "/a"}


def test_its_robots_txt_and_sitemap_count_but_not_the_pace(build):
    robots = "User-agent: *\nDisallow: /private\nCrawl-delay: 1000\nSitemap: {site}/map.xml"
    files = {
        "index.html": page("/private"),
        "private.html": page(),
        "lone.html": page(),
        "map.xml": urlset("/", "/lone"),
    }
    result = build(files | {"robots.txt": robots}, rate=0.001)
    assert (result.reasons, result.found("orphan")) == ({"/private": "blocked"}, {"/lone"})


@pytest.mark.parametrize("start", ["/docs/", "/docs"])
def test_a_build_that_is_served_below_a_path(build, start):
    assert build({"index.html": page("a.html", "/elsewhere"), "a.html": page()}, start, runs.publish).listed == {
        "/docs/",
        "/docs/a.html",
    }


def test_lastmod_follows_the_content_and_not_the_file_times(build, days_pass):
    files = {"index.html": page("/a", "/b.pdf"), "a.html": page(), "b.pdf": "%PDF one"}
    before = contents(build(files, job=runs.publish).folder)
    for name in files:
        os.utime(build.folder / name, (1e9, 1e9))
    days_pass(1)
    assert contents(build({}, job=runs.publish).folder) == before
    lastmods = build({"a.html": page(text="Something else entirely."), "b.pdf": "%PDF two"}, job=runs.publish).lastmods
    assert lastmods["/a"] and lastmods["/b.pdf"] and not lastmods["/"]


def test_a_symbolic_link_out_of_the_folder_exists_but_is_never_read(build, tmp_path, out):
    build.folder.mkdir()
    for name in ("secret.html", "shared.js"):
        (tmp_path / name).write_text("<title>Secret</title>")
        (build.folder / name).symlink_to(tmp_path / name)
    (build.folder / "up").symlink_to(tmp_path)
    (build.folder / "alias.html").symlink_to("index.html")
    os.mkfifo(build.folder / "pipe")
    home = page("/secret.html", "/up/secret.html", "/alias.html", "/pipe", body='<script src="/shared.js"></script>')
    result = build({"index.html": home})
    assert [result.pages[path]["error"] for path in ("/secret.html", "/up/secret.html", "/alias.html")] == [
        "file",
        "file",
        None,
    ]
    assert healths(out, SITE) == {"/shared.js": "ok"} and b"Secret" not in b"".join(contents(out).values())


def test_a_folder_with_no_start_page(build):
    with pytest.raises(api.JobError, match=r"has no file for .* such as an index\.html"):
        build({"dist/index.html": page()})


def test_scripts_come_from_the_folder_too(build, chromium):
    script = "document.body.append(Object.assign(document.createElement('a'), {href: '/a'}))"
    files = {"index.html": page(body='<script src="/app.js"></script>'), "app.js": script, "a.html": page()}
    assert build(files, render=True).listed == {"/", "/a"}


def test_the_hosts_rules_count_and_what_it_fetches_from_elsewhere_is_no_fault(build, out):
    proxied = [f"/blog/{number}" for number in range(60)]
    files = {
        "index.html": page("/old", "/draft", "/copy", "/pretty", *proxied, body='<img src="/blog/a.png" alt="">'),
        **dict.fromkeys(["new.html", "draft.html", "copy.html", "ugly.html", "hidden.html", "missing.html"], page()),
        "robots.txt": "Sitemap: {site}/blog/sitemap.xml",
        "_redirects": "/old /new\n/pretty /ugly.html 200\n/blog/* http://blog.localhost/:splat 200\n"
        "/hidden.html / 301!\n/* /missing.html 404",
        "_headers": '/draft\n  X-Robots-Tag: noindex\n/copy\n  Link: <{site}/new>; rel="canonical"',
    }
    result = build(files, fail_on=["error"])
    assert result.summary.published and result.listed == {"/", "/new", "/pretty"} and not result.found("orphan")
    expected = {"/old": "redirect", "/draft": "noindex", "/copy": "canonicalised"}
    assert result.reasons == expected | dict.fromkeys(proxied, "not-a-page")
    assert healths(out, SITE) == {"/blog/a.png": "ok"}
    assert build({"_headers": ""}, job=runs.publish).listed >= {"/draft", "/copy"}


@pytest.mark.parametrize(
    ("host", "broken", "orphans"),
    [
        ("github-pages", {"/a/"}, {"/a.html", "/lone.html"}),
        ("cloudflare-pages", set(), {"/lone"}),
        ("nginx", {"/a/", "/b"}, {"/a.html", "/b.html", "/lone.html"}),
    ],
)
def test_broken_links_and_orphans_are_those_of_the_host(build, host, broken, orphans):
    result = build(
        {"index.html": page("/a/", "/b"), "a.html": page(), "b.html": page(), "lone.html": page()}, host=host
    )
    assert (result.found("broken-link"), result.found("orphan")) == (broken, orphans)


def test_a_host_needs_a_folder(out):
    with pytest.raises(api.UsageError, match="needs --folder"):
        api.crawl(SITE, api.Options(out=out, host="nginx"))
