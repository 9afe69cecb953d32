"""What follows the swap, in order: --after-publish, the check of the public address, and IndexNow.

Each step relies on the one before it: search engines are told only once the files are where the public gets them.
"""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crawler import limits
from crawler.config import OPTIONS, Options, variable
from crawler.fetch.config import access_for, typed_url
from crawler.publish.locations import INDEX, SitemapLocation, locations_of
from crawler.store.crawl import Crawl
from crawler.store.state import Store
from crawler.summary.record import Summary
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.fetch.client import Client

_COMMAND_SECONDS = 3600  # time enough for a slow upload, and it frees the folder long before the next night's run
_STDERR = 2  # the command's output joins ours, and standard output stays free for results


def run_after_publish(store: Store, command: str, folder: Path) -> str | None:
    """Gives the problem if the command fails. The command may hold a secret, so it is neither stored nor quoted."""
    _note_upload(store, is_due=True)
    secrets = {variable(name) for name, option in OPTIONS.items() if option.secret}
    environment = {name: value for name, value in os.environ.items() if name not in secrets}
    environment["SITECHART_SITEMAPS"] = str(folder.absolute())
    if failure := _run_in_shell(command, environment):
        return f"The --after-publish command {failure}. The next run tries it again."
    _note_upload(store, is_due=False)
    return None


def _note_upload(store: Store, *, is_due: bool) -> None:
    """The swap has noted that one is due too. So a full disk need not stop the upload, and at worst repeats it."""
    try:
        store.upload_due.put(is_due)
        store.commit()
    except sqlite3.OperationalError:
        store.db.rollback()


def _run_in_shell(command: str, environment: dict[str, str]) -> str | None:
    """Says how it failed. A command that hangs is ended, or it would hold the folder against every later run."""
    import psutil

    output = _STDERR if sys.stderr else subprocess.DEVNULL
    with subprocess.Popen(command, shell=True, env=environment, stdin=subprocess.DEVNULL, stdout=output) as shell:
        try:
            code = shell.wait(_COMMAND_SECONDS)
        except subprocess.TimeoutExpired:
            return f"was stopped after {_COMMAND_SECONDS:,} s"
        finally:
            if shell.poll() is None:
                process = psutil.Process(shell.pid)
                for each in (process, *process.children(recursive=True)):
                    with suppress(psutil.Error):
                        each.kill()
    if code < 0:
        return f"ended with signal {-code}"
    return f"ended with exit code {code}" if code else None


def upload(store: Store, options: Options, summary: Summary) -> list[str]:
    """Run the command after each publication, and also after a refusal while it is still owed for an earlier one."""
    from crawler.publish.destination import path_of_folder

    if options.dry_run or not options.after_publish or not (summary.published or store.upload_due.get()):
        return []
    manifest = store.manifest.get()
    folder = (
        Path(summary.publish_dir) if summary.published else path_of_folder(store, manifest.folder if manifest else "")
    )
    problem = run_after_publish(store, options.after_publish, folder)
    summary.after_publish_failed = bool(problem) and summary.published
    return [problem] if problem else []


async def check_and_announce(url: str, options: Options, store: Store, crawl: Crawl, summary: Summary) -> list[str]:
    """Gives the problems. These requests carry no login, since they are to see what the public does."""
    from crawler.fetch.client import Client
    from crawler.publish import indexnow

    if indexnow.is_unreleased(crawl, options):
        if options.indexnow_key:
            summary.warnings = [*summary.warnings, "IndexNow was told nothing, since these pages are not public."]
        return []
    roots = crawl.rules.site.roots
    named = [options.indexnow_endpoint, options.sitemap_url or ""]
    named += [f"http://{host.rpartition('://')[2]}" for host in options.allow_host]
    access = (await access_for(url, options, named)).for_visitor()
    for root in roots[: 1 + len(options.allow_host)]:  # the rest are subdomains, which get no pass
        access = access.trusting(origin_of(root), typed_url(url))
    problems = []
    async with Client(access) as client:
        if options.publish_dir and (manifest := store.manifest.get()):
            locations = locations_of(roots, options.sitemap_url, manifest.files)
            up = [location for location in locations if location.root not in crawl.hosts_down]
            check = await _check_public(client, Scope(crawl.rules), up, Path(summary.publish_dir))
            summary.warnings = [*summary.warnings, *check.advice]
            problems += check.problems
        if options.indexnow_key:
            announced = await indexnow.send(store, client, roots, options.indexnow_key, options.indexnow_endpoint)
            summary.announced = announced.sent
            problems += announced.problems
    return problems


class _PublicCheck(NamedTuple):
    problems: list[str]  # the public does not get our files
    advice: list[str]  # search engines may not find them unless they were submitted


async def _check_public(
    client: "Client", scope: Scope, locations: Sequence[SitemapLocation], folder: Path
) -> _PublicCheck:
    """Whether the public address of each index gives what we wrote, and robots.txt names it."""
    check = _PublicCheck([], [])
    for location in locations:
        path = folder / location.folder / INDEX
        if not path.is_file():
            continue
        address = location.address + INDEX
        served = await client.download(address, limits.SITEMAP_BYTES)
        if served.facts.status != 200 or served.facts.error:
            check.problems.append(f"{address} gives {served.facts.answer}. Is {path.parent} the folder that serves it?")
        elif served.body != path.read_bytes():
            check.problems.append(f"{address} differs from {path}. A cache or a plug-in may be answering in its place.")
        if address not in scope.sitemaps(location.root):
            check.advice.append(f"{origin_of(location.root)}/robots.txt does not name {address}.")
    return check
