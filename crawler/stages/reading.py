"""`validate` and `urls`: a tree of sitemaps from a file, a URL or a site's root."""

import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from msgspec import Struct

from crawler import limits
from crawler.checks.gate import failing, without_ignored
from crawler.config import Options, is_url
from crawler.errors import JobError, UsageError
from crawler.fetch import files
from crawler.fetch.config import access_for, typed_url
from crawler.model.findings import Finding, FindingCode
from crawler.model.pages import Download, Note
from crawler.sitemap.discovery import USUAL_NAMES, Discovery, RobotsFiles
from crawler.sitemap.protocol import is_absolute
from crawler.sitemap.tree import Loader, Tree
from crawler.web.urls import site_name


class Validation(Struct, frozen=True):
    urls: int
    files: dict[str, int]  # the page entries in each
    findings: list[Finding]
    failed_on: list[FindingCode]


@asynccontextmanager
async def _loader(source: str, options: Options) -> AsyncIterator[Loader]:
    if not is_url(source):
        if not Path(source).exists():
            raise UsageError(f"{source}: there is no such file. A URL must start with http:// or https://")
        yield files.load
        return
    from crawler.fetch.client import Client

    typed = typed_url(source)
    config = await access_for(source, options)
    for prefix in ("http://", "https://", "http://www.", "https://www."):
        config = config.trusting(prefix + site_name(typed), typed)
    async with Client(config) as client:

        async def load(address: str, index: str | None) -> Download:
            return await client.download(address, limits.SITEMAP_BYTES)

        yield load


async def _roots(tree: Tree, robots: RobotsFiles, source: str) -> list[str]:
    if not is_url(source):
        if not Path(source).is_dir():
            return [source]
        paths = [Path(source) / name for name in USUAL_NAMES]
        return [str(next(filter(Path.is_file, paths), paths[0]))]
    url = typed_url(source)
    if not (roots := await Discovery(tree, robots).of_address(url)):
        message = f"no sitemap found: robots.txt and the page name none, and none of {', '.join(USUAL_NAMES)} is one"
        tree.report(url, Note(FindingCode.SITEMAP_HTTP_ERROR, f"{message} ({tree.first_miss})"))
    return roots


async def validate(source: str, options: Options) -> Validation:
    async with _loader(source, options) as load:
        robots = RobotsFiles(load)
        tree = Tree(load, time.time(), robots)
        async for _ in tree.walk(await _roots(tree, robots, source)):
            pass
    findings = sorted(without_ignored(tree.findings, options.ignore_finding), key=lambda each: each.code.urgency)
    failed_on = failing((finding.code for finding in findings), options.fail_on or ["error"])
    return Validation(sum(tree.counts.values()), tree.counts, findings, failed_on)


async def urls(source: str, options: Options) -> AsyncGenerator[list[str] | Finding]:
    """Batches of page URLs as they are written, and then the damage."""
    async with _loader(source, options) as load:
        tree = Tree(load, time.time(), None)
        found = 0
        skipped = Counter[str]()
        async with aclosing(tree.walk(await _roots(tree, RobotsFiles(load), source))) as batches:
            async for batch in batches:
                good = list(filter(is_absolute, [entry.loc for entry in batch.entries]))
                if lost := len(batch.entries) - len(good):
                    skipped[batch.source] += lost
                found += len(good)
                yield good
    for file, count in skipped.items():
        tree.report(file, Note(FindingCode.LOC_INVALID, f"{count:,} of its entries have no absolute URL"))
    if not found and not tree.counts and tree.findings:
        raise JobError(f"cannot read {tree.findings[0].url}: {tree.findings[0].message}")
    for finding in tree.findings:
        yield finding
