"""Wall time, CPU time and memory of whole commands."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

SITECHART = Path(sys.executable).with_name("sitechart")
PEERS = Path(__file__).with_name("peers")
PEER_PYTHON = Path(__file__).parents[2] / ".venv-peers" / "bin" / "python"


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0
    cpu: float = 0  # seconds, of all its processes


def sized(count):
    """A generated size, after --shrink."""
    return max(count // int(os.environ.get("BENCH_SHRINK", 1)), 50)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _resident(pid):
    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            total += each.memory_info().rss
    return total


def run(*command, memory=False, stdout=subprocess.DEVNULL, codes=(0,), cwd=None):
    """With `memory`, the resident memory of the command and all its children is added up ten times a second."""
    peak, started, cpu = 0, time.perf_counter(), _cpu_of_children()
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=stdout, stderr=log, cwd=cwd) as process:
        while memory and process.poll() is None:
            peak = max(peak, _resident(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        code = process.wait()
        seconds = time.perf_counter() - started
        if code not in codes:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} exited {code}:\n{log.read().decode()[-2000:]}")
    return Cost(seconds, peak / 1e6, _cpu_of_children() - cpu)


def crawl(url, out, *flags, memory=False, fresh=True):
    if fresh:
        shutil.rmtree(out, ignore_errors=True)
    return run(SITECHART, "crawl", url, "--out", out, "--concurrency", "32", *flags, memory=memory)


def medians(runs, *jobs):
    """The jobs take turns, so that a slow minute falls on all of them."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [Cost(*map(median, zip(*costs))) for costs in zip(*rounds)]


def summary(out):
    return json.loads((out / "report" / "summary.json").read_bytes())


def query(out, sql):
    done = subprocess.run(
        [SITECHART, "query", sql, "--out", out, "--format", "jsonl"], stdout=subprocess.PIPE, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def answered(path):
    """The URLs that answered 200, from JSON Lines."""
    with path.open() as lines:
        return {row["url"] for row in map(json.loads, lines) if row["status"] == 200}


def require_same(ours, theirs):
    if ours != theirs:
        sys.exit(
            f"The results differ. Only ours: {sorted(ours - theirs)[:5]}. Only theirs: {sorted(theirs - ours)[:5]}"
        )


def row(work, result):
    print(f"| {work} | {result} |", flush=True)
