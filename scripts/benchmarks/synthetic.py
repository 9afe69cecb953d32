"""Generated sites: size, slow servers, awkward shapes, sitemap reading, rendering."""

import shutil
import sys
import time
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks import servers
from benchmarks.generated import Site
from benchmarks.measure import (
    PEER_PYTHON,
    PEERS,
    SITECHART,
    answered,
    crawl,
    medians,
    require_same,
    row,
    run,
    sized,
    summary,
)
from benchmarks.real import stored_commands
from crawler import api


def _crawl(shape, pages, folder, runs, *flags):
    out = folder / "out"
    with servers.generated(shape, pages) as url:
        (cost,) = medians(runs, lambda: crawl(url, out, *flags, memory=shape not in ("slow", "mixed")))
    if (included := summary(out)["included"]) != pages:
        sys.exit(f"{shape}: {included:,} of {pages:,} pages are in the sitemaps")
    return cost, url


def latency(folder, runs):
    for shape, work in (("slow", "50 ms server"), ("mixed", "10 ms server with a 200 ms quarter")):
        site = Site("", shape, sized(10_000))
        ideal = sum(map(site.delay, range(site.size))) / 16
        cost, _ = _crawl(shape, site.size, folder, runs, "--concurrency", "16")
        row(
            f"{work}, {site.size:,} pages",
            f"{cost.seconds:.1f} s: {ideal / cost.seconds:.0%} of what 16 connections allow",
        )


def scale(folder, runs):
    tenth, _ = _crawl("mesh", sized(100_000), folder, runs)
    row("100,000 pages of 50 links", f"{tenth.seconds:.1f} s, {tenth.megabytes:.0f} MB")
    whole, url = _crawl("mesh", sized(1_000_000), folder, runs)
    ratio = f"{whole.seconds / tenth.seconds / 10:.2f}x the time per page"
    row("1,000,000 pages of 50 links", f"{whole.seconds:.0f} s, {whole.megabytes:.0f} MB; {ratio}")
    stored_commands("1,000,000 pages", folder / "out", url + f"tea/item-{sized(1_000_000) - 1}", runs, whole)
    row("1,000,000 pages: opening the report", f"{_opening(folder / 'out' / 'report' / 'index.html', runs):.1f} s")


def _opening(report, runs):
    times = []
    with sync_playwright() as driver:
        path = servers.need("chromium", shutil.which("chromium"))
        browser = driver.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        for _ in range(runs):
            tab, started = browser.new_page(), time.perf_counter()
            tab.goto(report.as_uri())
            tab.wait_for_selector("h1")
            times.append(time.perf_counter() - started)
    return median(times)


def shapes(folder, runs):
    for shape, pages, work in (
        ("hub", 100_001, "A page with 100,000 links"),
        ("chain", 100_000, "A chain 100,000 deep"),
        ("orphans", 1_000_000, "1,000,000 listed URLs, all orphans"),
    ):
        cost, _ = _crawl(shape, sized(pages), folder, runs)
        row(work, f"{cost.seconds:.0f} s, {cost.megabytes:.0f} MB")


def urls(folder, runs):
    static = folder / "static"
    static.mkdir()
    folder.chmod(0o755)  # for nginx's own user
    with servers.nginx(static) as url:
        site = Site(url.rstrip("/"), "orphans", sized(1_000_000))
        for name in ("sitemap.xml", *(f"part-{first}.xml" for first in range(0, site.size, 50_000))):
            (static / name).write_text(site.sitemap("/" + name))

        def printing(name, *command):
            with (folder / name).open("wb") as output:
                return run(*command, url + "sitemap.xml", stdout=output, memory=True)

        ours, peer = medians(
            runs,
            lambda: printing("ours", SITECHART, "urls"),
            lambda: printing("peer", PEER_PYTHON, PEERS / "usp_urls.py"),
        )
    require_same(*(set((folder / name).read_text().split()) for name in ("ours", "peer")))
    theirs = f"ultimate-sitemap-parser {peer.seconds:.1f} s: {peer.seconds / ours.seconds:.1f}x"
    row("`urls`, 1,000,000 URLs in 20 files", f"{ours.seconds:.1f} s, {ours.megabytes:.0f} MB; {theirs}")


def render(folder, runs):
    for package in ("chromium", "chromium-headless-shell"):
        _render_with(package, folder, runs)


def _render_with(package, folder, runs):
    browser = servers.need(package, shutil.which(package))
    out, found = folder / "out", folder / "found.jsonl"
    with servers.generated("app", sized(500)) as url:
        ours, peer = medians(
            runs,
            lambda: crawl(url, out, "--render", "--concurrency", "8", "--chromium", browser),
            lambda: run(sys.executable, PEERS / "browser_loop.py", url, "8", found, browser),
        )
    require_same(answered(out / "report" / "pages.jsonl"), answered(found))
    theirs = f"plain Playwright {peer.seconds:.1f} s: {peer.seconds / ours.seconds:.1f}x"
    row(f"`--render` with {package}, an app of 500 routes, 8 at a time", f"{ours.seconds:.1f} s; {theirs}")


def coordinator(folder, runs):
    """The coordinator is this process, so its CPU time is ours."""
    rates = []
    with servers.generated("mesh", sized(100_000)) as url:
        for _ in range(runs):
            shutil.rmtree(folder / "out", ignore_errors=True)
            clock = {}
            options = api.Options(out=folder / "out", concurrency=32)
            api.crawl(
                url, options, on_progress=lambda each, clock=clock: clock.update({each.stage: time.process_time()})
            )
            rates.append(sized(100_000) / (clock["crawling"] - clock["starting"]))
    row("The coordinator, pages of 50 links", f"{median(rates):,.0f} results per second of its CPU time")


def start(folder, runs):
    helped, demo = medians(
        runs * 5, lambda: run(SITECHART, "--help"), lambda: run(SITECHART, "demo", "--out", folder / "demo")
    )
    row("`--help` / `demo`", f"{helped.seconds:.2f} / {demo.seconds:.2f} s")
