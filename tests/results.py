"""What a run left in its folder, read as a user's program would. URLs of the site are shortened to their paths."""

import csv
import gzip
import json
import signal
import subprocess
import sys
from pathlib import Path

from lxml import etree

from crawler.stages import stored
from crawler.tables.query_process import asked_here
from loopback import NAMESPACE

ROOT = Path(__file__).parents[1]
COMMAND = (sys.executable, "-m", "crawler")
# A job that a shell put in the background ignores Ctrl-C, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def sitechart(*words, **details):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, encoding="utf-8", timeout=120, **details)


def rows(out, sql):
    """What `api.query` gives, as tuples, without the cost of its child process."""
    with stored.query(Path(out), sql, ask=asked_here) as answer:
        return list(answer.rows)


def xml(path):
    return etree.fromstring(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def entries(folder):
    """The file and the element of each URL that sitemap.xml leads to. Fails if a file is missing or broken."""
    root, found = xml(folder / "sitemap.xml"), {}
    names = [loc.text.rpartition("/")[2] for loc in root.iterfind("{*}sitemap/{*}loc")] or ["sitemap.xml"]
    for name in sorted(names, key=lambda name: "google-news" not in name):
        urlset = xml(folder / name)
        assert urlset.tag == f"{{{NAMESPACE}}}urlset" and len(urlset)
        found |= {url.findtext("{*}loc"): (name, url) for url in urlset}
    return found


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Sitemaps:
    def __init__(self, out, origin, summary=None):
        self.out, self.origin, self.summary = out, origin, summary
        self.folder = Path(summary.publish_dir) if summary else out / "sitemaps"

    def path(self, url):
        return url.removeprefix(self.origin)

    @property
    def entries(self):
        return {self.path(url): element for url, (_, element) in entries(self.folder).items()}

    @property
    def files(self):
        return {self.path(url): name for url, (name, _) in entries(self.folder).items()}

    @property
    def listed(self):
        return set(self.files)

    @property
    def lastmods(self):
        return {path: element.findtext("{*}lastmod") for path, element in self.entries.items()}


class Result(Sitemaps):
    """The sitemaps and the report."""

    def __init__(self, out, origin, summary=None):
        super().__init__(out, origin, summary)
        self.pages = {self.path(row["url"]): row for row in self._lines("pages.jsonl")}
        self.findings = self._lines("findings.jsonl")

    def _lines(self, name):
        return [json.loads(line) for line in (self.out / "report" / name).read_bytes().splitlines()]

    @property
    def steady_pages(self):
        """Without what differs from one request to the next."""
        return {path: row | {"response_ms": None} for path, row in self.pages.items()}

    @property
    def reasons(self):
        return {path: row["reason"] for path, row in self.pages.items() if row["reason"]}

    def found(self, code):
        return {self.path(finding["url"]) for finding in self.findings if finding["code"] == code}

    def finding(self, code, path):
        return next(each for each in self.findings if each["code"] == code and self.path(each["url"]) == path)

    def table(self, name):
        with (self.out / "report" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
