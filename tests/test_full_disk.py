"""Whatever a full disk does to a command, the files that give its verdict tell the truth."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from crawler import api
from crawler.store.disk import write_even_if_full
from loopback import hub, numbered
from results import contents, sitechart, xml

PATHS = numbered("p", 20)


def status(out):
    return json.loads((out / "status.json").read_bytes())


def no_room(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def assert_all_tell_of_failure(out):
    assert (status(out)["outcome"], status(out)["exit"], status(out)["published"]) == ("failed", 1, False)
    assert "did not finish" in (out / "report" / "summary.md").read_text()
    assert xml(out / "report" / "junit.xml").find(".//error").get("type") == "failed"


@pytest.fixture
def site(serve, crawl, publish):
    """Published twice, and changed again."""
    site = serve({})
    for size, run in ((18, publish), (19, crawl)):
        site.routes = hub(PATHS[:size])
        run(site)
    site.routes = hub(PATHS)
    return site


@pytest.fixture
def command(site, crawl, out):
    jobs = {
        "crawl": lambda: crawl(site),
        "build": lambda: api.build(out, gzip=True),
        "rollback": lambda: api.rollback(out),
    }
    return lambda name: jobs[name]()


def test_a_file_is_written_over_where_no_new_one_fits(tmp_path, monkeypatch):
    path = tmp_path / "log"
    write_even_if_full(path, b"one\n", spare=8)
    monkeypatch.setattr(Path, "write_bytes", no_room)
    for lines, wanted in ((b"one\ntwo\n", b"one\ntwo    \n"), (b"one\ntwo\nthree\n", b"one\ntwo\nthree\n")):
        write_even_if_full(path, lines, spare=8)
        assert contents(tmp_path) == {"log": wanted}


@pytest.mark.parametrize("name", ["crawl", "build", "rollback"])
def test_a_command_that_can_make_no_file_says_that_it_failed(command, out, monkeypatch, name):
    before = contents(out / "sitemaps")
    monkeypatch.setattr(Path, "write_bytes", no_room)
    monkeypatch.setattr(shutil, "copyfile", no_room)
    with pytest.raises(api.JobError, match="No space"):
        command(name)
    assert_all_tell_of_failure(out)
    assert [run.outcome for run in api.history(out)] == ["published", "published", *["failed"] * (name == "crawl")]
    assert contents(out / "sitemaps") == before


@pytest.mark.parametrize(
    ("name", "outcome"), [("crawl", "published"), ("build", "published"), ("rollback", "rolled-back")]
)
def test_a_disk_that_fills_after_the_swap_does_not_hide_it(command, out, monkeypatch, name, outcome):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    before = contents(out / "sitemaps")
    with monkeypatch.context() as patch:
        patch.setattr("crawler.publish.indexnow.enqueue", full)
        command(name)
    assert status(out)["outcome"] == outcome and "disk is full" in status(out)["problems"][0]
    assert contents(out / "sitemaps") != before
    assert contents(api.rollback(out)) == before


def test_a_damaged_history_leaves_no_earlier_verdict(command, out):
    (out / "state" / "runs.jsonl").write_text("{")
    with pytest.raises(api.JobError, match="is damaged"):
        command("crawl")
    assert_all_tell_of_failure(out)


@pytest.fixture
def small_disk(out):
    out.mkdir()
    if not shutil.which("mount") or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", out]).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield
    subprocess.run(["umount", out], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["crawl", "build", "rollback"])
def test_on_a_disk_that_is_really_full(small_disk, site, out, name):
    """From no room at all, to enough for the command."""
    words = {"crawl": ["crawl", site.url], "build": ["build", "--gzip"], "rollback": ["rollback"]}[name]
    before, filler = contents(out / "sitemaps"), out / "filler"
    for free in (0, *(2**power for power in range(12, 22))):
        with suppress(OSError):
            filler.write_bytes(bytes(5_000_000))
        os.truncate(filler, max(filler.stat().st_size - free, 0))
        done = sitechart(*words, "--out", out)
        assert status(out)["exit"] == done.returncode and "Traceback" not in done.stderr
        if done.returncode == 0:
            break
        assert_all_tell_of_failure(out)
        assert contents(out / "sitemaps") == before
        assert name != "crawl" or api.history(out)[-1].message == status(out)["message"]
    assert free and done.returncode == 0 and contents(out / "sitemaps") != before
