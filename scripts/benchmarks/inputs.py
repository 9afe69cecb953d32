"""Inputs other than a live site, each against a native tool: a built folder, and an access log."""

import json
import random
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchmarks import servers
from benchmarks.generated import Site
from benchmarks.measure import PEER_PYTHON, SITECHART, crawl, medians, query, require_same, row, run, sized
from benchmarks.real import JDK

SITE = "https://docs.example"  # never requested: --folder reads from the disk
AGENTS = {  # and how often each comes
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)": 15,
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)": 5,
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0": 30,
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36": 50,
}


def folder(work, runs, package=JDK):
    built = servers.docs_folder(package).resolve()
    out, report = work / "out", work / "lychee.json"

    def lychee():
        flags = "--offline", "--no-progress", "--format", "json", "--root-dir", built, "--extensions", "html"
        with report.open("wb") as output:
            return run(PEER_PYTHON.with_name("lychee"), *flags, built, stdout=output, codes=(0, 2))

    ours, peer = medians(runs, lambda: crawl(SITE, out, "--folder", built), lychee)
    found = query(out, "select url from findings where code in ('broken-link', 'broken-resource')")
    broken = {unquote(urlsplit(each["url"]).path) for each in found}
    failed = (each["url"] for errors in json.loads(report.read_bytes())["error_map"].values() for each in errors)
    # A link that climbs out of the folder is another file to lychee, but stops at the root on a web server.
    paths = {Path(unquote(urlsplit(url).path)) for url in failed}
    inside = {f"/{path.relative_to(built)}" for path in paths if path.is_relative_to(built)}
    if missed := inside - {path.rstrip("/") for path in broken}:
        sys.exit(f"Only lychee names {sorted(missed)[:5]}")
    targets = f"{len(broken):,} broken targets; lychee {len(inside):,}, and {len(paths) - len(inside):,} outside"
    theirs = f"lychee {peer.seconds:.2f} s: {peer.seconds / ours.seconds:.1f}x"
    row(f"`--folder` on {package}", f"{ours.seconds:.2f} s; {theirs}; {targets}")


def _write_log(path, paths, lines):
    """Gives the number of lines that are a search engine's."""
    chance = random.Random(1)
    agents = chance.choices(list(AGENTS), list(AGENTS.values()), k=lines)
    with path.open("w") as log:
        for number, agent in enumerate(agents):
            day, second = divmod(number * 28 * 86_400 // lines, 86_400)
            time = f"{day + 1:02}/Mar/2026:{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02} +0000"
            request = f"GET {chance.choice(paths)} HTTP/1.1"
            log.write(f'192.0.2.{number % 250} - - [{time}] "{request}" 200 5120 "-" "{agent}"\n')
    return sum("bot/" in agent for agent in agents)


def logs(work, runs):
    """The whole of `build` is timed, with its audit and report, as the whole of GoAccess is."""
    goaccess = servers.need("goaccess", shutil.which("goaccess"))
    out, log, lines, pages = work / "out", work / "access.log", sized(1_000_000), sized(2_000)
    with servers.generated("mesh", pages) as url:
        crawl(url, out)
    by_bots = _write_log(log, Site("", "mesh", pages).paths, lines)
    flags = (
        "--log-format=COMBINED",
        "--crawlers-only",
        "--no-progress",
        "--no-global-config",
        "-o",
        work / "report.json",
    )
    plain, ours, peer = medians(
        runs,
        lambda: run(SITECHART, "build", "--out", out),
        lambda: run(SITECHART, "build", "--out", out, "--access-log", log, memory=True),
        lambda: run(goaccess, log, *flags),
    )
    require_same({by_bots}, {each["hits"] for each in query(out, "select sum(bot_hits)::bigint as hits from pages")})
    mine = f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB ({plain.seconds:.2f} s with no log)"
    row(
        f"`build --access-log`, {lines:,} lines",
        f"{mine}; GoAccess {peer.seconds:.2f} s: {peer.seconds / ours.seconds:.1f}x",
    )
