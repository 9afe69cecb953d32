"""Finds out which host a build is for, and reads the rule files that this host would.

Without --host, the first of these decides: the site's address (x.netlify.app), a file of the host's in the project
(vercel.json), or a file in the build that only suggests it (_redirects).
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from crawler.codec import decode
from crawler.crawl.static.hosts import EVERY_OWN_PATH, HOSTS, UNKNOWN_HOST, Draft, Hosting, StaticHost
from crawler.crawl.static.patterns import splat_source
from crawler.crawl.static.rule_files import read_headers, read_netlify_toml, read_redirects, read_routes_json
from crawler.crawl.static.rules import Redirect
from crawler.crawl.static.vercel import read_vercel_json
from crawler.errors import JobError
from crawler.web.urls import host_of

_READERS = {
    "_routes.json": read_routes_json,
    "_redirects": read_redirects,
    "_headers": read_headers,
    "netlify.toml": read_netlify_toml,
    "vercel.json": read_vercel_json,
}
_MOST_WARNINGS = 10  # a generator that gets one rule wrong gets thousands wrong
# The folders and the name of a function's source file. A name that starts with _ or a dot is no route.
_FUNCTION_FILE = re.compile(r"((?:[^_./][^/]*/)*?)(?:index|([^_./][^/]*))\.(?:[cm]?[jt]sx?|py|go|rb)")


def hosting_of(folder: Path, url: str, name: str | None, say: Callable[[str], None]) -> Hosting:
    """`name` is that of --host, and `url` the site's public address."""
    places = _project_folders(folder)
    host, why = (HOSTS[name], "") if name else _detect_host(places, url)
    draft = Draft(host)
    read = []
    if host.functions:
        draft.redirects += _function_routes(places, *host.functions)
    for file in host.rule_files:
        if path := _nearest(file, places if file in host.project_files else [folder]):
            try:
                _READERS[file](decode(path.read_bytes()), draft)
            except OSError as error:
                raise JobError(f"cannot read {path}: {error.strerror}") from None
            except ValueError as error:
                raise JobError(f"{path} is not valid: {error}") from None
            read.append(file if path.parent == folder else str(path))
    rules = f", with the rules of {' and '.join(read)}" if read else ""
    say(f"The folder is served as on {host.title}{rules}.{why and f' {why}; --host names another.'}")
    for warning in draft.warnings[:_MOST_WARNINGS]:
        say(warning)
    if len(draft.warnings) > _MOST_WARNINGS:
        say(f"{len(draft.warnings) - _MOST_WARNINGS:,} more rules are ignored.")
    return draft.finished()


def _project_folders(folder: Path) -> list[Path]:
    """The build and the folders above it, up to the top of its repository. Outside of one, only its parent."""
    above = [folder, *folder.parents]
    top = next((depth for depth, each in enumerate(above) if os.path.exists(each / ".git")), 1)  # noqa: PTH110
    return above[: top + 1]


def _nearest(name: str, places: list[Path]) -> Path | None:
    return next(filter(os.path.isfile, (place / name for place in places)), None)


def _detect_host(places: list[Path], url: str) -> tuple[StaticHost, str]:
    """The host, and a sentence that says how it was recognised."""
    for host in HOSTS.values():
        if host.domain and host_of(url).endswith("." + host.domain):
            return host, "Its address tells the host"
    for place in places:
        for host in HOSTS.values():
            for name in host.project_files:
                if os.path.exists(place / name):  # noqa: PTH110 (Path's raises where it may not look)
                    return host, f"{name} tells the host"
    for host in HOSTS.values():
        for name in host.build_files:
            if _nearest(name, places[:1]):
                # The guess may be wrong, and then these would hide broken links, or list URLs that do not exist.
                cautious = replace(host, ignores_case=False, lowers_case=False, prefers_file=False)
                return replace(cautious, own_paths=EVERY_OWN_PATH), f"{name} suggests that host"
    return UNKNOWN_HOST, "Nothing tells the host"


def _function_routes(places: list[Path], name: str, served_at: str) -> Iterator[Redirect]:
    """`a/[id].js` answers for `a/1`, and `a/[[all]].js` or `a/[...all].js` for everything below `a/`."""
    if not (root := next(filter(os.path.isdir, (place / name for place in places[1:])), None)):
        return
    for file in sorted(root.rglob("*")):
        if route := _FUNCTION_FILE.fullmatch(file.relative_to(root).as_posix()):
            path = re.sub(r"\[(?:\[|\.\.\.).*", "*", route[1] + (route[2] or ""))
            yield Redirect(splat_source(served_at + re.sub(r"\[.*?\]|\?", ":id", path), ignores_slash=True), "", 200)
