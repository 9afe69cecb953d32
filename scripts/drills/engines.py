"""Scores the sitemaps of real site engines against the pages that each engine's own data says are real.

    export ENGINES=~/engines                                   # the recordings, outside the repository
    scripts/drill engines --add scripts/engines/trac.sh 8470   # sets an engine up, and leaves it running
    scripts/drill engines --twice                              # all of them; the first time, this records
    scripts/drill engines trac --show 20 --keep out

The crawl goes to a replay of the recording, on the engine's port plus 1000. A URL that is not recorded is fetched from
the engine and kept. If the engine is down, that is a miss, and gets a 404. PYTHONPATH can name the code to crawl with.

An engine's script is called as `NAME.sh PORT DIR`, starts the engine, and prints the URLs of its real pages. A comment
in it may give the `Start:` path, and patterns for the paths that `May be listed or not:` and for the real ones that are
`Only in its sitemap:`. All this is kept in ENGINES/NAME/engine.json.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import unquote

from drills.recording import Replay, replaying
from results import COMMAND, Result

MOST_EXTRA = 3
NO_PATH = "^$"
COLUMNS = ("Engine", "Real", "Missing", "Extra", "Requests", "Budget", "Ended", "Misses", "Seconds", "Moved", "Verdict")


@dataclass
class Engine:
    port: int
    start: str
    optional: str
    unlinked: str
    real: list[str]


def describe(script: Path, port: int, printed: str) -> Engine:
    def said(label: str, default: str) -> str:
        found = re.search(rf"^#.*{label}: (\S+)", script.read_text(encoding="utf-8"), re.M)
        return found[1] if found else default

    real = sorted({unquote(url.removeprefix(f"http://127.0.0.1:{port}")) for url in printed.splitlines()})
    patterns = said("May be listed or not", NO_PATH), said("Only in its sitemap", NO_PATH)
    return Engine(port, said("Start", "/"), *patterns, real)


def add(folder: Path, script: Path, port: int) -> None:
    """A recording of an earlier setup would no longer fit, and goes."""
    home = folder / script.stem
    home.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(["bash", script, str(port), home / "site"], check=True, stdout=subprocess.PIPE, text=True)
    for file in home.glob("responses.sqlite*"):
        file.unlink()
    engine = describe(script, port, done.stdout)
    (home / "engine.json").write_text(json.dumps(asdict(engine), indent=1))
    print(f"{home.name} is running on port {port}, with {len(engine.real)} real pages")


async def crawl(home: Path, engine: Engine, take: int, out: Path, options: argparse.Namespace) -> tuple[Result, Replay]:
    async with replaying(home / "responses.sqlite", engine.port, take, options.sitemaps) as replay:
        words = ["crawl", replay.origin + engine.start, "--out", out, "--max-pages", str(options.max_pages)]
        # In the checkout, `python -m` would take its code and not that on PYTHONPATH.
        done = await asyncio.to_thread(
            subprocess.run, [*COMMAND, *words], env=os.environ | {"PYTHONSAFEPATH": "1"}, capture_output=True, text=True
        )
    if done.returncode not in (0, 4):  # a run that refuses to publish has still written its report
        raise ChildProcessError(f"exit {done.returncode}: {done.stderr[-2000:]}")
    return Result(out, replay.origin), replay


def dates(result: Result) -> dict[str, str | None]:
    return {unquote(path): row["lastmod"] for path, row in result.pages.items() if row["included"]}


def score(home: Path, out: Path, options: argparse.Namespace) -> bool:
    """Prints the engine's row, and gives whether it passed."""
    engine = Engine(**json.loads((home / "engine.json").read_text()))
    shutil.rmtree(out, ignore_errors=True)
    began = time.monotonic()
    result, replay = asyncio.run(crawl(home, engine, 1, out, options))
    listed, misses, moved = dates(result), replay.misses, []
    if options.twice:
        second, again = asyncio.run(crawl(home, engine, 2, out, options))
        misses += again.misses
        changed = {path: date for path, date in dates(second).items() if listed.get(path, date) != date}
        moved = [f"{path}  {listed[path]} -> {date}" for path, date in changed.items()]

    reasons = {unquote(path): reason for path, reason in result.reasons.items()}
    real = {path for path in engine.real if options.sitemaps or not re.search(engine.unlinked, path)}
    missing = [f"{path}  {reasons.get(path, 'not-found')}" for path in sorted(real - listed.keys())]
    extra = [path for path in sorted(listed.keys() - engine.real) if not re.search(engine.optional, path)]
    budget = 3 * len(real) + 500
    ended = "limit" not in reasons.values()
    passed = ended and not missing and len(extra) <= MOST_EXTRA and replay.page_requests <= budget and not moved

    cells = (
        home.name, len(real), len(missing), len(extra), replay.page_requests, budget, "yes" if ended else "no", misses,
        round(time.monotonic() - began), len(moved) if options.twice else "-", "right" if passed else "wrong",
    )  # fmt: skip
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    titles = {unquote(path): row["title"] for path, row in result.pages.items()}
    for name, lines in ("missing", missing), ("extra", [f"{path}  {titles[path]}" for path in extra]), ("moved", moved):
        count = min(options.show, len(lines))
        for step in range(count):  # from the whole list, whose first lines may all be of one kind
            print(f"    {name} {lines[step * len(lines) // count]}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser("scripts/drill engines", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every engine in the folder")
    parser.add_argument("--folder", type=Path, default=os.environ.get("ENGINES"), help="in place of ENGINES")
    parser.add_argument("--add", nargs=2, metavar=("SCRIPT", "PORT"), help="set up an engine, and score nothing")
    parser.add_argument("--twice", action="store_true", help="crawl again, and count the dates that moved")
    parser.add_argument("--sitemaps", action="store_true", help="let the crawler see the engines' own sitemaps")
    parser.add_argument("--max-pages", type=int, default=6000, metavar="N", help="for crawls that do not end")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print this many URLs of each fault")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="replace DIR/NAME with each engine's output folder")
    options = parser.parse_args()
    if not options.folder:
        parser.error("name the folder of the recordings with --folder or ENGINES")
    folder = options.folder.resolve()
    if options.add:
        add(folder, Path(options.add[0]), int(options.add[1]))
        return 0
    known = sorted(file.parent.name for file in folder.glob("*/engine.json"))
    if not known or set(options.names) - set(known):
        parser.error(f"{folder} has these engines: {', '.join(known) or 'none'}")
    if options.keep and options.keep.resolve() == folder:
        parser.error("--keep would replace the recordings")

    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|", flush=True)
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or known:
            try:
                passed.append(score(folder / name, (options.keep or Path(scratch)) / name, options))
            except OSError as error:  # the crawl failed, or another run has the port
                print(f"| {name} | {error}", flush=True)
                passed.append(False)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
