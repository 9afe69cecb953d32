"""`sitechart open`: whom its server answers, what it accepts, and a first crawl from the browser."""

import http.client
import json
import socket
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import runs
from browser import aside, explorer, launched, user_of
from crawler.config import OPTIONS
from crawler.explorer.job import Form
from loopback import Site, hub, numbered, page, plain


def request(address, path, ask=None, body=None, token=None, **headers):
    """The status, the text and the headers of the response."""
    url = urlsplit(address)
    query = urlencode(
        {"token": url.query.removeprefix("token=") if token is None else token, "ask": json.dumps(ask or {})}
    )
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=30)
    connection.request("GET" if body is None else "POST", f"{path}?{query}", body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    out = tmp_path_factory.mktemp("served")
    with Site(hub(["/a", "/it's"])) as site:
        aside(runs.crawl, site, out=out)
    with explorer(out) as address:
        yield address


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as browser:
        yield browser


def test_only_its_own_address_gets_an_answer(served):
    assert urlsplit(served).hostname == "127.0.0.1"
    for path in ("/", "/api/overview", "/api/status", "/api/download"):
        assert [request(served, path, token=token)[0] for token in ("", "wrong", "é")] == [403] * 3
        assert request(served, path, Host="elsewhere.example")[0] == 421
    assert request(served, "/api/stop", body={}, token="")[0] == 403
    status, _, headers = request(served, "/")
    assert status == 200 and headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers
    policy = headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(
    "ask, named",
    [
        ({"list": "runs"}, "no list named"),
        ({"columns": ["url; DROP VIEW urls"]}, "has no column"),
        ({"columns": []}, "choose the columns"),
        ({"choices": {"sort": "finding"}}, "cannot be sorted"),
        ({"choices": {"filters": [{"column": "depth", "test": "min", "values": ["nan"]}]}}, "not a number"),
        ({"choices": {"filters": [{"column": "title", "test": "under", "values": ["x"]}]}}, "has no filter"),
        ({"limit": 10**9}, "limit"),
        ({"list": "differences", "runs": [1, 2]}, "among those that are kept: 1"),
    ],
)
def test_a_wrong_request_is_named(served, ask, named):
    status, text, _ = request(served, "/api/rows", {"list": "pages", "columns": ["url"]} | ask)
    assert status == 400 and named in text


def test_a_quote_in_a_search_is_text(served):
    def count(term):
        return json.loads(request(served, "/api/count", {"list": "pages", "choices": {"terms": [term]}})[1])

    assert (count("it's"), count("') or true or contains('', '"), count("$x ?")) == (1, 0, 0)


def test_the_browser_sets_no_option_that_names_a_path_or_runs_a_command(out):
    for name in set(Form.__struct_fields__) - {"url"}:
        assert OPTIONS[name].metavar in ("", "N", "REGEX") and not OPTIONS[name].secret
    with explorer(out) as address:
        for extra in ({"after_publish": "true"}, {"out": "elsewhere"}, {"folder": "."}, {"exclude": ["("]}):
            assert request(address, "/api/start", body={"url": "http://127.0.0.1:1/"} | extra)[0] == 400
        assert json.loads(request(address, "/api/status")[1])["job"]["state"] == "idle" and not out.exists()


def test_a_folder_with_results_is_not_crawled_again_with_other_options(served):
    status, text, _ = request(served, "/api/start", body={"url": "http://127.0.0.1:1/"})
    assert status == 400 and "has results already" in text


def test_a_folder_of_the_first_release_opens(tmp_path, out):
    with tarfile.open(Path(__file__).with_name("states") / "1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with explorer(out) as address:
        assert json.loads(request(address, "/api/status")[1])["results"]
        assert json.loads(request(address, "/api/overview")[1])["lists"]["pages"]["total"] > 50


def test_a_port_that_is_taken_is_named(out):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "-m", "crawler", "open", "--no-browser", "--out", out, "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and f"port {port}" in done.stderr and "Traceback" not in done.stderr


def test_a_first_crawl_is_started_stopped_and_resumed_from_the_browser(browser, serve, out):
    paths = numbered("blog", 30)
    may_answer = threading.Event()
    site = serve(hub(paths, "/skipped") | {paths[-1]: lambda _: may_answer.wait(60) and page("/")})
    with explorer(out) as address, user_of(browser, address, expected=["400"]) as user:
        user.tab.get_by_label("The site's address").fill(site.url)
        user.tab.get_by_label("URLs to skip").fill("(skipped")
        user.press("Start").tab.get_by_text("not a regular expression").wait_for()
        user.tab.get_by_label("URLs to skip").fill("skipped")
        user.press("Start").figure("Done").filter(has_text="30").wait_for()
        user.press("Stop").tab.get_by_role("heading", name="Resume the crawl").wait_for()
        for wrong, told in (("file:///site/", "file:"), (serve({}).url, "127.0.0.1")):
            user.tab.get_by_label("The site's address").fill(wrong)
            user.press("Resume").tab.get_by_role("alert").filter(has_text=told).wait_for()
            assert user.text("h1") == "Resume the crawl"
    may_answer.set()
    with explorer(out) as address, user_of(browser, address) as user:
        assert user.tab.get_by_label("URLs to skip").input_value() == "skipped"
        user.press("Resume").tab.get_by_text("The sitemaps were published, with 31 URLs").wait_for()
        assert len(user.follow("Pages").rows()) == 32
    requested = [each.path for each in site.requests]
    assert requested.count(paths[0]) == 1 and "/skipped" not in requested


def test_an_address_that_fails_is_told_and_can_be_corrected(browser, serve, out):
    down = serve({"/": plain("down", 404)})
    site = serve(hub(["/a"]))
    with explorer(out) as address, user_of(browser, address) as user:
        user.tab.get_by_label("The site's address").fill(down.url)
        user.press("Start").tab.get_by_role("alert").filter(has_text="404").wait_for()
        user.tab.get_by_label("The site's address").fill(site.url)
        user.press("Start").tab.get_by_text("The sitemaps were published, with 2 URLs").wait_for()


def test_a_crawl_of_another_command_is_told_and_its_results_appear(browser, serve, crawl, out):
    has_begun, may_answer = threading.Event(), threading.Event()
    site = serve(hub(["/a"]) | {"/a": lambda _: has_begun.set() or (may_answer.wait(60) and page("/"))})
    with ThreadPoolExecutor(1) as thread:
        thread.submit(crawl, site)
        has_begun.wait(60)
        with explorer(out) as address, user_of(browser, address) as user:
            heading = user.text("h1")
            may_answer.set()
            assert heading == "A crawl has begun"
            user.tab.get_by_text("The sitemaps were published, with 2 URLs").wait_for()


def test_a_newer_run_takes_the_place_of_the_one_on_show(browser, serve, crawl, out):
    site = serve(hub(["/a"]))
    aside(crawl, site)
    with explorer(out) as address, user_of(browser, address) as user:
        site.routes = hub(["/a", "/b"])
        aside(crawl, site)
        user.tab.get_by_role("link", name="Pages", exact=True).click()
        user.tab.get_by_text("from run 2").wait_for()
        assert user.settled().first_cells() == ["/", "/a", "/b"]
