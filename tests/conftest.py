import os
import shutil
import time
from contextlib import ExitStack
from subprocess import CompletedProcess

import pytest

import runs
from crawler.cli.main import main
from crawler.limits import DAY
from in_process import worker_in_this_process
from loopback import Site
from simulation import Web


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


def _on_sockets(job, serve, out):
    def run(site, start="/", **options):
        return job(serve(site) if isinstance(site, dict) else site, start, **{"out": out} | options)

    return run


@pytest.fixture
def crawl(serve, out):
    """A whole run of a site, or of the routes of one, into `out`."""
    return _on_sockets(runs.crawl, serve, out)


@pytest.fixture
def publish(serve, out):
    """Like `crawl`, with no tables and no report."""
    return _on_sockets(runs.publish, serve, out)


@pytest.fixture
def web(out):
    """Sites in memory, on a clock that jumps."""
    return Web(out)


@pytest.fixture
def audit(web):
    """A crawl of some routes, or of a site of `web`, that stops after the audit."""
    return web.audit


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives what `results.sitechart` would."""

    def run(*words):
        capsys.readouterr()
        with worker_in_this_process():
            code = main(list(map(str, words)))
        return CompletedProcess(words, code, *capsys.readouterr())

    return run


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
    names = ("chromium-headless-shell", "chromium", "google-chrome")  # the shell takes far less CPU
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip("no Chromium on PATH")
