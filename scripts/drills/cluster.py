"""A real two-node Ray cluster: the same bytes as a local run, also after losing a node, and after losing the head."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from crawler.crawl.workers.cluster import NO_PROBES
from loopback import Site, hub, numbered, page
from processes import is_connected
from results import COMMAND, contents

RAY, HEAD = Path(sys.executable).with_name("ray"), "127.0.0.2:6379"
PATHS = [path for folder in "abcd" for path in numbered(folder, 600)]
os.environ |= NO_PROBES | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "PYTHONUNBUFFERED": "1"}
nodes = []


def start_node(*flags):
    """With --block, a node is a family of processes that can be killed as a machine would die."""
    command = [RAY, "start", "--block", "--num-cpus=1", "--object-store-memory=100000000", *flags]
    with tempfile.NamedTemporaryFile() as log:
        nodes.append(node := subprocess.Popen(command, stdout=log, stderr=log))
        while "Ray runtime started" not in (said := Path(log.name).read_text()):
            assert node.poll() is None, said
            time.sleep(0.1)
    return node


def start_cluster(folder):
    head = start_node("--head", "--node-ip-address=127.0.0.2", "--include-dashboard=false", f"--temp-dir={folder}")
    return head, start_node(f"--address={HEAD}", "--node-ip-address=127.0.0.3")


def family(node):
    return [psutil.Process(node.pid), *psutil.Process(node.pid).children(recursive=True)] if node.poll() is None else []


def kill(node):
    for process in family(node):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    node.wait()


def is_fetching(node, site):
    with suppress(psutil.NoSuchProcess):
        return any(is_connected(process, site) for process in family(node))


def crawl(site, out, *flags, victim=None):
    """Gives the exit code and the messages. The victim dies part of the way through, while it is fetching."""
    site.requests.clear()
    command = [*COMMAND, "crawl", site.url, "--out", out, *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        if victim:
            while len(site.requests) < len(PATHS) // 3 or not is_fetching(victim, site):
                assert process.poll() is None, f"the crawl ended first:\n{process.stderr.read()}"
                time.sleep(0.05)
            kill(victim)
        log = process.communicate()[1]
    assert "Traceback" not in log, log
    return process.returncode, log


def slow(request):
    time.sleep(0.03)
    return page("/")


def main(site, folder):
    def require_same(name, outcome, what):
        assert outcome[0] == 0 and contents(folder / name / "sitemaps") == local, outcome[1]
        print(
            f"{what}: the sitemaps are byte-identical to a local run's, from {len(site.requests):,} requests",
            flush=True,
        )

    crawl(site, folder / "local")
    local, on_ray = contents(folder / "local" / "sitemaps"), ("--ray", HEAD)
    head, node = start_cluster(folder / "ray")
    require_same("both", crawl(site, folder / "both", *on_ray), "Two nodes")
    require_same("node", crawl(site, folder / "node", *on_ray, victim=node), "A node killed")
    code, log = crawl(site, folder / "head", *on_ray, victim=head)
    assert code == 1 and not (folder / "head" / "sitemaps").exists(), log
    print("The head killed: exit 1, and nothing was published", flush=True)
    start_cluster(folder / "ray")
    require_same("head", crawl(site, folder / "head", *on_ray), "Resumed on a new cluster")
    assert len(site.requests) < len(PATHS) * 0.8


with tempfile.TemporaryDirectory() as temporary, Site(hub(PATHS) | dict.fromkeys(PATHS, slow)) as served:
    try:
        main(served, Path(temporary))
    finally:
        for each in nodes:
            kill(each)
