"""Sites that scripts build, in a real Chromium."""

import os
import threading
import time

import psutil
import pytest

import runs
from crawler import api
from loopback import Answer, Site, page, plain
from processes import survivors

pytestmark = pytest.mark.usefixtures("chromium")


def app(script, head=""):
    return Answer(f"<!doctype html><head>{head}</head><div id=root></div><script>{script}</script>")


def showing(*links):
    return "root.innerHTML = '<h1>{word}</h1>" + "".join(f'<a href="{link}">on</a>' for link in links) + "';"


def test_links_that_scripts_add_are_followed(serve, crawl):
    site = serve({
        "/": app("fetch('/api').then(r => r.text()).then(t => { root.innerHTML = t })"),
        "/api": plain('<h1>Home</h1><a href="/late">a</a><a href="/missing">b</a><img src="/big.png">'),
        "/late": app(f"setTimeout(() => {{ {showing('/shadow')} }}, 300)"),
        "/shadow": app("root.attachShadow({mode: 'open'}).innerHTML = '<a href=/end>end</a>'"),
        "/end": page(),
    })  # fmt: skip
    assert "--render" in crawl(site).summary.diagnosis
    result = crawl(site, render=True, check_resources=False)
    assert result.listed == {"/", "/late", "/shadow", "/end"} and result.pages["/missing"]["status"] == 404
    assert not site.asked("/big.png")


@pytest.fixture(scope="module")
def rendered(chromium, tmp_path_factory):
    """One crawl for two tests, since starting a browser is most of its cost. Gives the result and both servers."""

    def adding(html):
        return app(showing() + f"document.head.insertAdjacentHTML('beforeend', '{html}')")

    with Site({"/lib.js": Answer("", type="text/javascript")}) as other, Site({
        "/robots.txt": plain("User-agent: *\nDisallow: /private"),
        "/": page("/moved", "/hidden", "/copy", "/app"),
        "/app": app(showing() + "fetch('/private'); fetch('/api')", f'<script src="{other.origin}/lib.js"></script>'),
        "/moved": app("location.replace('/new')"),
        "/hidden": adding("<meta name=robots content=noindex>"),
        "/copy": adding("<link rel=canonical href=/new>"),
        "/new": page(),
    }) as site:  # fmt: skip
        return runs.crawl(site, out=tmp_path_factory.mktemp("out"), render=True, header=["X-Key: sesame"]), site, other


def test_scripts_can_redirect_and_change_directives(rendered):
    result = rendered[0]
    assert result.reasons == {"/moved": "redirect", "/hidden": "noindex", "/copy": "canonicalised"}
    assert result.pages["/moved"]["status"] == 200 and result.found("render-mismatch") == {"/hidden", "/copy"}


def test_render_match_confines_it(crawl):
    routes = {"/": page("/app", "/other"), "/app": app(showing("/a")), "/other": app(showing("/b")), "/a": page()}
    result = crawl(routes, render_match=["/app"])
    assert "/a" in result.listed and "/b" not in result.pages and result.found("needs-rendering") == {"/other"}


def test_robots_txt_and_credentials_hold_for_the_browser(rendered):
    _, site, other = rendered
    assert site.asked("/api")[0].headers["X-Key"] == "sesame" and not site.asked("/private")
    assert other.asked("/lib.js")[0].headers["X-Key"] is None


@pytest.mark.slow
def test_a_page_that_never_settles_costs_that_page(crawl):
    result = crawl({"/": page("/spin", "/a"), "/spin": app("while (true);"), "/a": page()}, render=True, timeout=5)
    assert result.pages["/spin"]["error"] == "timeout" and result.listed == {"/", "/a"}


@pytest.mark.slow
def test_a_crashed_browser_is_replaced_and_none_is_left_behind(crawl):
    once, started = threading.Lock(), []

    def deadly(request):
        started.extend(each for each in psutil.Process(os.getpid()).children(True) if "chrom" in each.name())
        if once.acquire(blocking=False):
            started[0].kill()
        return plain("<a href=/b>b</a>")

    fetching = app("fetch('/api').then(r => r.text()).then(t => { root.innerHTML = t })")
    result = crawl({"/": page("/a"), "/a": fetching, "/api": deadly, "/b": page()}, render=True)
    assert result.listed == {"/", "/a", "/b"}
    assert not survivors(started, 5)


def test_a_missing_browser_is_named(crawl, tmp_path):
    with pytest.raises(api.JobError, match="Chromium does not start"):
        crawl({"/": page()}, render=True, chromium=tmp_path / "none")


def test_scripts_are_paced_on_other_hosts_too(serve, publish):
    under_way, overlaps = [], []

    def slow(request):
        under_way.append(request)
        overlaps.append(len(under_way))
        time.sleep(0.03)
        under_way.remove(request)
        return plain("x")

    api_host = serve({"*": slow})
    calls = f"for (let i = 0; i < 8; i++) fetch('{api_host.origin}/' + i, {{mode: 'no-cors'}});"
    publish({"/": app(showing() + calls)}, render=True, rate=10)
    times = [request.time for request in api_host.requests[:8]]
    assert max(overlaps) == 1 and times[7] - times[0] > 0.7


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("HOME", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("PROGRAMFILES", "Google/Chrome/Application/chrome.exe"),
        ("PROGRAMFILES(X86)", "Microsoft/Edge/Application/msedge.exe"),
    ],
)
def test_a_browser_is_found_where_macos_and_windows_put_it(tmp_path, monkeypatch, variable, place):
    from crawler.fetch.chromium import installed_browser  # it needs Playwright, without which these tests skip

    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path))
    assert installed_browser() == str(tmp_path / place)


def test_a_sandbox_that_cannot_start_is_named_with_its_fix(crawl, tmp_path):
    (tmp_path / "chrome").write_text("#!/bin/sh\necho 'FATAL:zygote_host_impl_linux.cc No usable sandbox!' >&2\nexit 1")
    (tmp_path / "chrome").chmod(0o755)
    with pytest.raises(api.JobError, match=r"sandbox.*user namespaces"):
        crawl({"/": page()}, render=True, chromium=tmp_path / "chrome")
