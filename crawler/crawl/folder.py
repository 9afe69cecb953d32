"""A built site in a folder: which file a URL is, as static hosts serve them, and which files no URL has reached.

| URL           | Gives, in this order                                       |
|---------------|------------------------------------------------------------|
| `/guide/`     | `guide/index.html` or `index.htm`; a redirect to `/guide`  |
| `/guide`      | the file `guide`; `guide.html`; a redirect to `/guide/`    |

A query is disregarded. No URL names anything outside the folder.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from crawler.config import Options
from crawler.errors import JobError
from crawler.keys import KeyTable, key_of
from crawler.model.pages import ParseResult
from crawler.model.states import UrlState
from crawler.sitemap.protocol import NAMESPACE, SIGNATURE
from crawler.web.own_pages import is_our_html_sitemap
from crawler.web.scope import Site
from crawler.web.urls import folder_of, origin_of, path_of

if TYPE_CHECKING:
    from crawler.store.state import Store

INDEX_FILES = ("index.html", "index.htm")
_DEEPEST_BASE = 6  # folders
_HTML = (".html", ".htm")
# Files that are meant to have no link. Hosts look for an error page in any folder, but posts/500/ is a post.
_STATUS = r"(?:200|40[0134]|410|50[0234x]|_?not-?found|error|offline)"
_NO_PAGE = re.compile(
    rf"(?:^|/)(?:404|50x)\.html?$|^(?:[a-z]{{2}}(?:[-_][a-z]{{2,4}})?/|errors?/)?{_STATUS}(?:/index)?\.html?$"
    r"|^(?:google[0-9a-f]{16}|yandex_[0-9a-f]+|pinterest-[0-9a-f]+|baidu_verify_[\w-]+|naver[0-9a-f]{32,})\.html$",
    re.I,
)
_LEAVES_FOLDER = re.compile(r"(?:^|/)\.\.?(?:/|$)|^/|\0" + (r"|[\\:]" if os.name == "nt" else ""))


def base_of(start: str) -> str:
    """The URL at which the folder is served, given the start URL: that URL, unless it names a file."""
    address = start.partition("?")[0]
    is_file = address.lower().endswith((*_HTML, ".xml", ".xml.gz"))
    return folder_of(address) if is_file else address.removesuffix("/") + "/"


def name_of(url: str, base: str) -> str | None:
    """The URL's path below the folder, or None if it is not below it."""
    if not url.startswith(base):
        return None
    name = url[len(base) :].partition("?")[0]
    if "%" in name:
        name = unquote(name, errors="surrogateescape")
    return None if _LEAVES_FOLDER.search(name) else name


def candidates(name: str) -> tuple[str, ...]:
    """The files that could be served for a path, in order."""
    if not name or name.endswith("/"):
        return tuple(name + index for index in INDEX_FILES)
    return name, name + ".html"


def require_base(folder: str, base: str, site: Site, start: ParseResult) -> None:
    """Refuse a build whose start page was made for another base path. A crawl would find that one page alone."""
    named = [*start.follow, *start.nofollow, *(start.outbound.urls if start.outbound else ())]
    urls = [url for url in map(site.fetch_url, named) if origin_of(url) == origin_of(base)]
    found = _files_named(folder, base, urls)
    if any(name.lower().endswith(_HTML) for name in found):
        return
    below: dict[str, list[str]] = defaultdict(list)
    for url in urls:
        for other in _folders_above(url):
            below[other].append(url)
    fits = {other: len(_files_named(folder, other, its_urls)) for other, its_urls in below.items()}
    best = max(fits, key=fits.__getitem__, default=base)
    if fits.get(best, 0) > max(len(found), 1):  # one file may fit by chance
        raise JobError(
            f"--folder {folder} was built for {best}, not for {base}: the links of its start page fit only there. "
            f"Crawl that address, or build the site with the base path {path_of(base)}. --force crawls it as it is"
        )


def _folders_above(url: str) -> list[str]:
    segments = path_of(url).partition("?")[0].split("/")[:-1]
    return [origin_of(url) + "/".join(segments[:depth]) + "/" for depth in range(1, len(segments) + 1)][:_DEEPEST_BASE]


def _files_named(folder: str, base: str, urls: Iterable[str]) -> set[str]:
    """If the folder were served at `base`. Its own index is left out, since every URL with a last slash fits that."""
    names = filter(None, (name_of(url, base) for url in urls))
    files = {file for name in names for slash in ("", "/") for file in candidates(name.removesuffix("/") + slash)}
    return {file for file in files.difference(INDEX_FILES) if os.path.isfile(f"{folder}/{file}")}  # noqa: PTH113


def _html_files(folder: str | Path) -> Iterator[str]:
    """Their paths below the folder, in a fixed order. Hidden folders, such as .git, are no part of a site."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = Path(parent).relative_to(folder).as_posix() + "/"
        yield from (prefix.removeprefix("./") + name for name in sorted(files) if name.lower().endswith(_HTML))


def unreached_files(store: "Store", site: Site, folder: str | Path, states: Sequence[int]) -> list[int]:
    """The ids of the URLs of the HTML files that no URL seen so far leads to, under any spelling."""
    base = site.roots[0]
    reached = KeyTable()
    for url_id, url in store.urls.all():
        is_seen = url_id < len(states) and states[url_id] != UrlState.UNSEEN
        if is_seen and (name := name_of(url, base)) is not None:
            for candidate in candidates(name):
                reached.claim(_key(candidate))
    urls = [
        base + quote(_shortest(name), safe="/!$&'()*+,;=:@", errors="surrogateescape")
        for name in _html_files(folder)
        if not reached.lookup([_key(name)])[0] and _is_page(Path(folder), name, store.out)
    ]
    return store.urls.intern(list(filter(site.contains, urls)))


def _is_page(folder: Path, name: str, out: Path) -> bool:
    """Error pages, files that prove ownership to a search engine, and our own output are no orphans."""
    path = folder / name
    if _NO_PAGE.search(name) or path.resolve().is_relative_to((out / "report").resolve()):
        return False
    if path.name.startswith("sitemap") and path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            return not is_our_html_sitemap(file.read(4096))
    return True


def promised_files(options: Options) -> dict[str, bytes]:
    """A build's robots.txt and pages may name the sitemaps before this run has written them. That is no fault."""
    files = {"sitemap.xml": f'{SIGNATURE}\n<urlset xmlns="{NAMESPACE}"></urlset>'.encode()}
    if options.html_sitemap:
        files["sitemap.html"] = b'<!doctype html><html lang="en"><title>Sitemap</title><h1>Sitemap</h1>All pages.'
    return files if options.publish_dir else {}


def _key(name: str) -> int:
    return key_of(name if name.isascii() else ascii(name))


def _shortest(name: str) -> str:
    head, slash, tail = name.rpartition("/")
    return head + slash if tail in INDEX_FILES else name
