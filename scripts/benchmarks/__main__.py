import argparse
import tempfile
from pathlib import Path

from benchmarks.real import features, jdk, small
from benchmarks.synthetic import coordinator, latency, render, scale, shapes, start, urls

ALL = {job.__name__: job for job in (jdk, small, features, start, urls, latency, render, coordinator, scale, shapes)}

parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(ALL)}; by default all")
parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of (default 3)")
args = parser.parse_args()
if unknown := set(args.names) - set(ALL):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
print("| Work | Result |\n|---|---|")
for name in args.names or ALL:
    with tempfile.TemporaryDirectory() as folder:
        ALL[name](Path(folder), args.runs)
