"""Real sites: Debian's documentation behind nginx."""

import shutil
import time

from benchmarks import servers
from benchmarks.measure import PEER_PYTHON, PEERS, SITECHART, Cost, answered, crawl, medians, require_same, row, run
from crawler import api

JDK = "openjdk-17-doc"


def _against_scrapy(package, folder, runs, floor=False):
    out, found = folder / "out", folder / "scrapy.jsonl"
    with servers.docs(package) as url:
        jobs = [lambda: crawl(url, out), lambda: run(PEER_PYTHON, PEERS / "spider.py", url, found)]
        if floor:
            wget = servers.need("wget2", shutil.which("wget2"))
            flags = "--spider", "-q", "-r", "-l", "0", "--max-threads=32", "--follow-tags=a/href"
            jobs.append(lambda: run(wget, *flags, url, codes=(0, 8), cwd=folder))
        ours, scrapy, *native = medians(runs, *jobs)
    pages = answered(out / "report" / "pages.jsonl")
    require_same(pages, answered(found))
    result = f"{ours.seconds:.2f} s; Scrapy {scrapy.seconds:.2f} s: {scrapy.seconds / ours.seconds:.1f}x"
    row(f"{package}, {len(pages):,} pages", result + "".join(f"; wget2 {each.seconds:.2f} s" for each in native))


def jdk(folder, runs):
    _against_scrapy(JDK, folder, runs, floor=True)


def small(folder, runs):
    for package in servers.DOCS:
        if package != JDK:
            _against_scrapy(package, folder, runs)


def features(folder, runs):
    out, log = folder / "out", folder / "sizes"
    with servers.docs(JDK) as url:
        stages = {}

        def through_api():
            shutil.rmtree(out)
            started = time.perf_counter()
            options = api.Options(out=out, concurrency=32)
            api.crawl(url, options, on_progress=lambda progress: stages.update({progress.stage: time.perf_counter()}))
            stages["done"] = time.perf_counter()
            return Cost(stages["done"] - started, 0)

        def offline():
            return Cost(
                stages["writing the set"] - stages["auditing"] + stages["publishing"] - stages["writing the report"], 0
            )

        everything, plain, again, called, audit = medians(
            runs,
            lambda: crawl(url, out, "--images", "--videos", "--news", "Docs"),
            lambda: crawl(url, out),
            lambda: crawl(url, out, fresh=False),
            through_api,
            offline,
        )
    with servers.docs(JDK, log) as url:
        sizes = []
        for fresh in (True, False):
            crawl(url, out, fresh=fresh)
            sizes.append(sum(map(int, log.read_text().split())) - sum(sizes))
        crawl(url, out)
    row("JDK, through the Python API", f"{called.seconds:.2f} s; the command {plain.seconds:.2f} s")
    row("JDK, audit and report", f"{audit.seconds:.2f} s: {audit.seconds / plain.seconds:.0%} of the command")
    row(
        "JDK, with images, videos and news",
        f"{everything.seconds:.2f} s: {everything.seconds / plain.seconds - 1:+.0%}",
    )
    part = f"{again.seconds / plain.seconds:.0%} of the time, {sizes[1] / sizes[0]:.1%} of the bytes"
    row("JDK, unchanged, crawled again", f"{again.seconds:.2f} s: {part}")
    stored_commands("JDK", out, url + "java.base/java/lang/String.html", runs)


def stored_commands(name, out, url, runs):
    commands = {
        "diff": ("diff", "--out", out),  # before `build`, while it has every URL to print
        "build": ("build", "--out", out),
        "explain": ("explain", url, "--out", out),
        "export links": ("export", "links", "--out", out),
        "validate": ("validate", out / "sitemaps" / "sitemap.xml"),
    }
    costs = [medians(runs, lambda words=words: run(SITECHART, *words))[0] for words in commands.values()]
    row(f"{name}: {' / '.join(commands)}", " / ".join(f"{cost.seconds:.2f}" for cost in costs) + " s")
