import os
import shutil
import time
from contextlib import ExitStack, nullcontext
from itertools import count

import pytest

from crawler import api
from crawler.limits import DAY
from in_process import worker_in_this_process
from loopback import Site
from results import Result
from simulation import simulate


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
    """A whole run of a site, or of the routes of one, into `out`: real sockets, the tables, the report and sitemaps.

    The worker is in this process, unless the test says how many `workers` it wants or has pages rendered.
    """

    def run(site, start="/", **options):
        site = serve(site) if isinstance(site, dict) else site
        settings = api.Options(**{"out": out, "retries": 0, "workers": 1} | options)
        with nullcontext() if "workers" in options or settings.renders else worker_in_this_process():
            summary = api.crawl(site.origin + start, settings)
        return Result(type(out)(settings.out), options.get("public_url", site.origin), summary)

    return run


@pytest.fixture
def audit(tmp_path):
    """A first crawl of some routes and its audit, with no socket, no pause and nothing written but the state."""
    folders = (tmp_path / f"audit-{number}" for number in count())
    return lambda routes, start="/", **options: simulate(routes, start, out=next(folders), **options)


@pytest.fixture
def days_pass(monkeypatch):
    """Moves the calendar of this process on."""

    def skip(days):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + days * DAY)

    return skip


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("playwright", reason='the render extra is not installed: pip install ".[render]"')
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
