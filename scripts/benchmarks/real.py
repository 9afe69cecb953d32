"""Real sites: Debian's documentation behind nginx."""

import shutil
import time

from benchmarks import servers
from benchmarks.measure import PEER_PYTHON, PEERS, SITECHART, Cost, answered, crawl, medians, require_same, row, run
from crawler import api

JDK = "openjdk-17-doc"


def _against_scrapy(package, folder, runs, floor=False, certificate=None):
    out, found = folder / "out", folder / "scrapy.jsonl"
    trust = ("--ca-file", certificate) if certificate else ()
    with servers.docs(package, certificate=certificate) as url:
        jobs = [
            lambda: crawl(url, out, *trust),
            lambda: run(PEER_PYTHON, PEERS / "spider.py", url, found, "audit"),
            lambda: run(PEER_PYTHON, PEERS / "spider.py", url, folder / "links.jsonl", "links"),
        ]
        if floor:
            wget = servers.need("wget2", shutil.which("wget2"))
            flags = "--spider", "-q", "-r", "-l", "0", "--max-threads=32", "--follow-tags=a/href"
            jobs.append(lambda: run(wget, *flags, url, codes=(0, 8), cwd=folder))
        ours, *peers = medians(runs, *jobs)
    pages = answered(out / "report" / "pages.jsonl")
    require_same(pages, answered(found))
    names = "Scrapy with the same facts", "Scrapy for links alone", "wget2"
    theirs = (f"{name} {peer.seconds:.2f} s: {peer.seconds / ours.seconds:.1f}x" for name, peer in zip(names, peers))
    row(
        f"{package}{' over TLS' if certificate else ''}, {len(pages):,} pages",
        "; ".join([f"{ours.seconds:.2f} s", *theirs]),
    )


def jdk(folder, runs):
    _against_scrapy(JDK, folder, runs, floor=True)


def small(folder, runs):
    for package in servers.DOCS:
        if package != JDK:
            _against_scrapy(package, folder, runs)


def tls(folder, runs):
    for package in (JDK, "sqlite3-doc"):
        _against_scrapy(package, folder, runs, certificate=servers.self_signed(folder))


def recrawl(folder, runs, package=JDK):
    out = folder / "out"
    with servers.docs(package, validators=False) as url:
        first, again = medians(runs, lambda: crawl(url, out), lambda: crawl(url, out, fresh=False))
    cpu = f"{again.cpu:.2f} s of CPU against {first.cpu:.2f} s: {again.cpu / first.cpu:.0%}"
    row(f"{package}, unchanged, crawled again with no validators", f"{again.seconds:.2f} s; {cpu}")


def features(folder, runs, package=JDK):
    out, log = folder / "out", folder / "sizes"
    with servers.docs(package) as url:
        stages = {}

        def through_api():
            shutil.rmtree(out)
            started = time.perf_counter()
            options = api.Options(out=out, concurrency=32)
            api.crawl(url, options, on_progress=lambda progress: stages.update({progress.stage: time.perf_counter()}))
            stages["done"] = time.perf_counter()
            return Cost(stages["done"] - started)

        def offline():
            return Cost(stages["done"] - stages["auditing"])

        everything, plain, again, called, audit = medians(
            runs,
            lambda: crawl(url, out, "--images", "--videos", "--news", "Docs"),
            lambda: crawl(url, out),
            lambda: crawl(url, out, fresh=False),
            through_api,
            offline,
        )
    with servers.docs(package, log=log) as url:
        sizes = []
        for fresh in (True, False):
            crawl(url, out, fresh=fresh)
            sizes.append(sum(map(int, log.read_text().split())) - sum(sizes))
        crawl(url, out)
    row("JDK, through the Python API", f"{called.seconds:.2f} s; the command {plain.seconds:.2f} s")
    row("JDK, audit, sitemaps and report", f"{audit.seconds:.2f} s: {audit.seconds / plain.seconds:.0%} of the command")
    row(
        "JDK, with images, videos and news",
        f"{everything.seconds:.2f} s: {everything.seconds / plain.seconds - 1:+.0%}",
    )
    part = f"{again.seconds / plain.seconds:.0%} of the time, {sizes[1] / sizes[0]:.1%} of the bytes"
    row("JDK, unchanged, crawled again", f"{again.seconds:.2f} s: {part}")
    stored_commands("JDK", out, url + "java.base/java/lang/String.html" if package == JDK else url, runs, plain)


def stored_commands(name, out, url, runs, crawled):
    """`crawled` is the cost of the crawl that they work from."""
    commands = {
        "diff": ("diff", "--out", out),  # before `build`, while it has every URL to print
        "build": ("build", "--out", out, "--omit", url + "$"),  # a change, so that the sitemaps are published anew
        "explain": ("explain", url, "--out", out),
        "query": ("query", f"select source, anchor from links where target = '{url}'", "--out", out),
        "export links": ("export", "links", "--out", out),
        "validate": ("validate", out / "sitemaps" / "sitemap.xml"),
    }
    for command, words in commands.items():
        (cost,) = medians(runs, lambda words=words: run(SITECHART, *words, memory=True))
        share = f"{cost.seconds / crawled.seconds:.0%} of the crawl"
        row(f"{name}: `{command}`", f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB; {share}")
