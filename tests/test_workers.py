"""One suite for both kinds of worker: local processes and Ray actors."""

import os
import socket
import threading
from importlib.util import find_spec

import psutil
import pytest

from crawler import api
from crawler.crawl.workers.cluster import connected
from loopback import hub, in_turn, numbered, page, plain, redirect, urlset
from processes import is_connected
from results import contents, sitechart

NO_RAY = 'the ray extra is not installed: pip install ".[ray]"'
PATHS = numbered("p", 100)
ROUTES = hub(PATHS, "/old", "/missing", "/busy") | {"/old": redirect("/new"), "/new": page(), "/lone": page()}
ROUTES["/sitemap.xml"] = urlset("/", "/lone")


@pytest.fixture(scope="module", params=["processes", pytest.param("ray", marks=pytest.mark.slow)])
def workers(request):
    """The options that choose them."""
    if request.param == "processes":
        yield {"workers": 2}
        return
    if not find_spec("ray"):  # importing it is left to `connected`
        pytest.skip(NO_RAY)
    with connected("local"):
        yield {"workers": 2, "ray": "local"}


def test_the_result_is_that_of_one_local_worker(serve, crawl, workers, tmp_path):
    site = serve(ROUTES | {"/busy": in_turn(plain("", 429, (("Retry-After", "0"),)), page())})
    result, alone = crawl(site, **workers), crawl(site, out=tmp_path / "alone")
    assert contents(result.folder) == contents(alone.folder) and result.steady_pages == alone.steady_pages
    assert result.found("orphan") == {"/lone"} and len(result.listed) == 104


def test_credentials_arrive_and_a_refusal_comes_back(serve, crawl, workers):
    site = serve({"/": plain("", 403, (("cf-mitigated", "challenge"),))})
    with pytest.raises(api.JobError, match="Cloudflare"):
        crawl(site, header=["X-Key: sesame"], **workers)
    assert site.asked("/")[0].headers["X-Key"] == "sesame"


def test_killing_a_worker_loses_no_url(serve, crawl, workers):
    once = threading.Lock()

    def deadly(request):
        if once.acquire(blocking=False):
            for process in psutil.Process(os.getpid()).children(recursive=True):
                if is_connected(process, site):
                    process.kill()
        return page()

    site = serve(hub(PATHS) | {PATHS[50]: deadly})
    assert crawl(site, **workers).listed == {"/", *PATHS} and len(site.asked(PATHS[50])) == 2


def test_a_cluster_that_is_not_there(out):
    if not find_spec("ray"):
        pytest.skip(NO_RAY)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = sitechart("demo", "--out", out, "--ray", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert done.returncode == 1 and "cannot join the Ray cluster" in done.stderr


def test_rendering(crawl, workers, chromium):
    script = "<script>document.body.append(Object.assign(document.createElement('a'), {href: '/a'}))</script>"
    assert crawl({"/": page(body=script), "/a": page()}, render=True, **workers).listed == {"/", "/a"}


def test_the_command_replaces_a_worker_that_it_forked_and_leaves_none_behind(serve, out):
    workers = []

    def deadly(request):
        if not workers:
            (command,) = (each for each in psutil.Process().children() if str(out) in each.cmdline())
            workers.extend(command.children())
            next(each for each in workers if is_connected(each, site)).kill()
        return page()

    site = serve(hub(PATHS) | {PATHS[50]: deadly})
    done = sitechart("crawl", site.origin, "--out", out, "--workers", "2")
    assert done.returncode == 0 and "In sitemaps 101" in done.stderr and "GET" not in done.stderr
    assert len(workers) == 2 and not any(each.is_running() for each in workers)
