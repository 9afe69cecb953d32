"""Fifty stops at random moments. Each crawl must still end as an unbroken one does, with little done twice."""

import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from loopback import Site, page
from processes import survivors
from results import COMMAND, contents, entries

KILLS, PAGES, MOST_REDONE = 50, 2000, 2.5
PATHS = ["/", *(f"/{'abcd'[n % 4]}/{n}" for n in range(1, PAGES))]
INNER = set(PATHS[1:])  # the start page is asked on every run
LINKS = {path: PATHS[n * 5 + 1 : n * 5 + 6] for n, path in enumerate(PATHS)}
chance = random.Random(1)


def answer(request):
    time.sleep(0.01)
    return page("/", *LINKS[request.path])


def stop(process):
    """Gives what was done, and the processes that must now end."""
    how, workers = (
        chance.choice(["kill -9", "kill -9", "Ctrl-C", "dead worker"]),
        psutil.Process(process.pid).children(),
    )
    if how == "dead worker" and workers:
        with suppress(psutil.NoSuchProcess):
            chance.choice(workers).kill()
        time.sleep(chance.random())
    process.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    return how, workers


def main(site, out):
    command = [*COMMAND, "crawl", site.url, "--out", out]
    subprocess.run(command, check=True, capture_output=True)
    unbroken, stops, crawls, redone = contents(out / "sitemaps"), Counter(), 0, 0.0
    while stops.total() < KILLS:
        shutil.rmtree(out)
        idle = {}  # for each page, how long the run went on after asking for it
        while True:
            site.requests.clear()
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                try:
                    process.wait(chance.uniform(0.3, 2.5) if stops.total() < KILLS else None)
                    workers = []
                except subprocess.TimeoutExpired:
                    how, workers = stop(process)
                    stops[how] += 1
                stopped, log = time.monotonic(), process.communicate()[1]
            assert "Traceback" not in log and process.returncode in (0, 130, -signal.SIGINT, -signal.SIGKILL), log
            left = survivors(workers, 0.2)
            assert not left, left
            asked = {request.path: request.time for request in site.crawled if request.path in INNER}
            redone = max([redone, *(idle[path] for path in asked.keys() & idle.keys())])
            idle |= {path: stopped - moment for path, moment in asked.items()}
            if (out / "sitemaps" / "sitemap.xml").exists():
                break
        assert len(entries(out / "sitemaps")) == PAGES and contents(out / "sitemaps") == unbroken
        crawls += 1
    print(f"{stops.total()} stops ({', '.join(f'{count} {how}' for how, count in stops.items())}) in {crawls} crawls:")
    print(f"each set equals the unbroken one, no process was left, and at most {redone:.1f} s of work was done again")
    assert redone < MOST_REDONE


with tempfile.TemporaryDirectory() as folder, Site(dict.fromkeys(PATHS, answer)) as served:
    main(served, Path(folder, "out"))
