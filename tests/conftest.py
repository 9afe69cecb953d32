import os
import shutil
import time
from contextlib import ExitStack

import pytest

from crawler import api
from crawler.limits import DAY
from loopback import Site
from results import Result


@pytest.fixture(autouse=True)
def _no_secrets_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SITECHART_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda routes, tls=None: stack.enter_context(Site(routes, tls))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def crawl(serve, out):
    """Crawls a site, or the routes of one, into `out`."""

    def run(site, start="/", **options):
        site = serve(site) if isinstance(site, dict) else site
        settings = api.Options(**{"out": out, "retries": 0, "workers": 1} | options)
        summary = api.crawl(site.origin + start, settings)
        return Result(type(out)(settings.out), options.get("public_url", site.origin), summary)

    return run


@pytest.fixture
def days_pass(monkeypatch):
    """Moves the coordinator's calendar on."""

    def skip(days):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + days * DAY)

    return skip


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("playwright", reason='the render extra is not installed: pip install ".[render]"')
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
