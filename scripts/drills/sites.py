"""Generated sites that mix real pages with traps and noise: every crawl ends by itself, and none loses a real page."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from crawler import api
from generated_sites import GeneratedSite
from loopback import Site
from results import Result

SITES = 200
MOST_REQUESTS = 20_000


def crawl(seed):
    """The faults, the number of real pages, and the number of other URLs that were listed."""
    generated = GeneratedSite(seed)
    with Site({"*": generated.answer}) as site, tempfile.TemporaryDirectory() as folder:
        summary = api.crawl(site.url, api.Options(out=folder, workers=1, max_pages=MOST_REQUESTS))
        listed = Result(Path(folder), site.origin, summary).listed
    faults = [f"it lost {path}" for path in sorted(generated.real - listed)[:3]] + summary.gaps
    return [f"site {seed}: {fault}" for fault in faults], len(generated.real), len(listed & generated.junk)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        faults, real, junk = zip(*pool.map(crawl, range(int(sys.argv[1]) if sys.argv[1:] else SITES)))
    print(f"{len(faults)} sites with {sum(real):,} real pages; {sum(junk):,} junk URLs were listed")
    sys.exit("\n".join(fault for each in faults for fault in each) or 0)
