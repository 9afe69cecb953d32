"""After any stop, the same command resumes, and gives the sitemaps of an unbroken run."""

import signal
import subprocess
import threading

import psutil
import pytest

from crawler import api
from crawler.store.state import open_store
from loopback import hub, numbered, page
from processes import survivors
from results import COMMAND, Result, contents, sitechart

PATHS = numbered("p", 120)


@pytest.fixture
def site(serve):
    """It holds one page back until `opened` is set."""

    def held(request):
        site.reached.set()
        site.opened.wait()
        return page("/last")

    site = serve(hub(PATHS, "/held") | {"/held": held, "/last": page()})
    site.reached, site.opened = threading.Event(), threading.Event()
    yield site
    site.opened.set()


@pytest.fixture
def running(site, out):
    """A crawl that has stored every page but the one held back."""
    with subprocess.Popen([*COMMAND, "crawl", site.url, "--out", out], stderr=subprocess.PIPE, text=True) as process:
        assert site.reached.wait(60)
        while True:
            with open_store(out, write=False) as store:
                if len(list(store.pages.checked())) > len(PATHS):
                    break
            site.closing.wait(0.05)
        yield process
        process.kill()


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_crawl_goes_on(site, running, publish, out, tmp_path, stop, code):
    workers = psutil.Process(running.pid).children()
    running.send_signal(stop)
    assert "Traceback" not in running.communicate()[1] and running.returncode == code
    assert workers and not survivors(workers, 3)
    assert not (out / "sitemaps").exists()

    site.opened.set()
    assert "Resuming" in sitechart("crawl", site.url, "--out", out).stderr
    assert all(len(site.asked(path)) == 1 for path in PATHS)
    assert contents(out / "sitemaps") == contents(publish(site, out=tmp_path / "unbroken").folder)


def test_dead_workers_are_replaced(site, running, out):
    for worker in psutil.Process(running.pid).children():
        worker.kill()
    site.opened.set()
    assert running.wait(60) == 0 and Result(out, site.origin).listed == {"/", "/held", "/last", *PATHS}


def test_a_folder_in_use_is_refused(site, running, publish):
    with pytest.raises(api.JobError, match="in use"):
        publish(site)


@pytest.mark.parametrize(("options", "days"), [({"exclude": "/none"}, 0), ({}, 2), ({"restart": True}, 0)])
def test_other_options_or_a_long_wait_start_afresh(site, running, publish, days_pass, options, days):
    running.kill()
    running.wait()
    site.opened.set()
    days_pass(days)
    publish(site, **options)
    assert len(site.asked(PATHS[0])) == 2


def test_a_full_disk_ends_the_run_and_loses_nothing(serve, publish, out, tmp_path):
    resource = pytest.importorskip("resource")
    site = serve({"/": page(*PATHS)} | {path: page(*numbered(path[1:], 20)) for path in PATHS} | {"*": page()})

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))

    failed = sitechart("crawl", site.url, "--out", out, preexec_fn=little_room)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr and not (out / "sitemaps").exists()
    assert contents(publish(site).folder) == contents(publish(site, out=tmp_path / "unbroken").folder)
