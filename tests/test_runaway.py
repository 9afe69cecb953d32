"""A query that would never end, or would take the machine: it can be stopped, has bounds, and leaves no file."""

import signal
import subprocess
import sys

import psutil
import pytest

from crawler import api
from crawler.limits import MIB, QUERY_DISK, QUERY_MEMORY
from crawler.tables.query import Bounds, bounds_for
from crawler.tables.query_process import Answer
from loopback import Site, hub
from processes import survivors

ENDLESS_SORT = "SELECT md5(range::TEXT) || repeat('x', 200) AS text FROM range(100000000000) ORDER BY text"
ENDLESS_CALL = "SELECT levenshtein(repeat('a', 3000000), repeat('b', 3000000))"  # DuckDB cannot interrupt it


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """One crawl serves every test, since a query changes nothing."""
    out = tmp_path_factory.mktemp("runaway") / "out"
    with Site(hub(["/a"]), None) as site:
        api.crawl(site.url, api.Options(out=out, workers=1))
    return out


@pytest.fixture
def spills(out):
    return lambda: list((out / "state").glob("spill-*"))


def with_memory(megabytes, code):
    """The command that runs this code with a lower limit for queries."""
    return [sys.executable, "-c", f"from crawler import limits; limits.QUERY_MEMORY = {megabytes * MIB}; {code}"]


def wait_until(condition, process):
    while not condition():
        with pytest.raises(psutil.TimeoutExpired):
            process.wait(0.01)


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (ENDLESS_SORT, "20 MiB of temporary files"),
        ("SELECT list(range) FROM range(100000000000)", "300 MiB of memory"),
        ("SELECT length(repeat('x', 2000000000 + range::INT)) FROM range(2)", "300 MiB of memory"),
        ("SELECT repeat('x', 5000) || range FROM range(100000000000)", "300 MiB of memory for its rows"),
    ],
)
def test_a_query_past_its_bounds_is_stopped(spills, out, monkeypatch, sql, cause):
    monkeypatch.setattr("crawler.limits.QUERY_MEMORY", 300 * MIB)
    monkeypatch.setattr("crawler.limits.QUERY_DISK", 20 * MIB)
    with pytest.raises(api.JobError, match=cause):
        api.query(sql, out)
    assert not spills()


@pytest.mark.parametrize("value", [["x" * 1000], {"key": ("x" * 1000,)}])
def test_what_a_list_or_a_struct_holds_counts_toward_the_rows(value):
    with pytest.raises(api.JobError, match="1 MiB of memory for its rows"):
        Answer(["value"], iter([(value,)] * 1000), Bounds(MIB, 0)).in_memory()


def test_the_bounds_grow_with_the_site_and_leave_half_of_the_disk():
    assert bounds_for(0, 10**12) == bounds_for(250_000, 10**12) == (QUERY_MEMORY, QUERY_DISK)
    assert bounds_for(1_000_000, 10**9) == (4 * QUERY_MEMORY, 10**9 // 2)


@pytest.mark.parametrize(("number", "sql"), [(signal.SIGINT, ENDLESS_CALL), (signal.SIGTERM, ENDLESS_SORT)])
def test_a_signal_stops_a_query(spills, out, number, sql):
    words = [*with_memory(400, "import crawler.__main__"), "query", sql, "--out", out]
    command = psutil.Popen(words, stderr=subprocess.PIPE, text=True)
    wait_until(spills if sql == ENDLESS_SORT else lambda: cpu_seconds(command) > 1, command)  # well past its start
    command.send_signal(number)
    assert command.communicate(timeout=60)[1].strip() == "Interrupted." and command.returncode == 130
    assert not spills()


@pytest.mark.parametrize("sql", ["SELECT repeat('x', 900000000)", "SELECT range(10000000)"])
def test_the_command_stops_at_a_giant_value(spills, out, sql):
    words = [*with_memory(200, "import crawler.__main__"), "query", sql, "--out", out]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1 and "more than 200 MiB of memory" in done.stderr and not spills()


def test_a_query_ends_with_a_caller_that_is_killed(spills, out):
    command = psutil.Popen(with_memory(400, f"from crawler import api; api.query({ENDLESS_SORT!r}, {str(out)!r})"))
    wait_until(spills, command)
    children = command.children()
    command.kill()
    command.wait()
    assert children and not survivors(children, 60) and not spills()


@pytest.mark.parametrize("call", ["db.value(SQL)", "list(db.rows(SQL))"])
def test_ctrl_c_stops_a_statement_of_our_own(tmp_path, call):
    script = f"""
from pathlib import Path
from crawler.tables.database import connect
SQL = "SELECT count(*) FROM range(100000000000000)"
with connect(Path(), megabytes=64, threads=2) as db:
    print("connected", flush=True)
    {call}
"""
    program = psutil.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        program.stdout.readline()
        connected = cpu_seconds(program)
        wait_until(lambda: cpu_seconds(program) > connected + 0.2, program)
        program.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in program.communicate(timeout=20)[1]
    finally:
        if program.poll() is None:
            program.kill()
