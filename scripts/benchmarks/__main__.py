import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.inputs import folder, logs
from benchmarks.real import features, jdk, recrawl, small, tls
from benchmarks.synthetic import coordinator, latency, render, scale, shapes, start, urls

JOBS = jdk, small, tls, features, recrawl, folder, logs, start, urls, latency, render, coordinator, scale, shapes
ALL = {job.__name__: job for job in JOBS}

parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(ALL)}; by default all")
parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of (default 3)")
parser.add_argument("--shrink", type=int, default=1, help="divide generated sizes by this, to try a benchmark out")
args = parser.parse_args()
os.environ["BENCH_SHRINK"] = str(args.shrink)
if unknown := set(args.names) - set(ALL):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
print("| Work | Result |\n|---|---|")
for name in args.names or ALL:
    with tempfile.TemporaryDirectory() as work:
        ALL[name](Path(work), args.runs)
