"""What the coordinator does for --folder: it checks where the build is served, and finds the files with no link.

The start URL is where the folder is served: with https://a.example/docs/, guide.html is
https://a.example/docs/guide.html. Once the links have run out, every HTML file that no URL has led to is crawled too,
and so shows as an orphan.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from crawler import limits
from crawler.config import Options
from crawler.crawl.static.files import HTML, html_files, name_of
from crawler.crawl.static.hosts import INDEX_FILES
from crawler.crawl.static.project import hosting_of
from crawler.crawl.static.router import Router
from crawler.crawl.workers.messages import BuiltFolder
from crawler.errors import JobError
from crawler.fetch.config import typed_url
from crawler.keys import KeyTable, key_of
from crawler.model.pages import ParseResult
from crawler.model.states import UrlState
from crawler.sitemap.protocol import NAMESPACE, SIGNATURE
from crawler.web.onpage import is_our_html_sitemap
from crawler.web.response import REDIRECTS
from crawler.web.scope import Site
from crawler.web.urls import folder_of, normalise, origin_of, path_of

if TYPE_CHECKING:
    from crawler.store.state import Store

EMPTY_SITEMAP = f'{SIGNATURE}\n<urlset xmlns="{NAMESPACE}"></urlset>'.encode()
_HEAD_LENGTH = 4096  # our own HTML sitemap is recognised by its head
_DEEPEST_BASE = 6  # folders. `require_base` looks for files under each base path, so their number is bounded
# The names of error and fallback pages, and the files that prove ownership to a search engine. Hosts look for 404.html
# in any folder. Other names count only at the top, or below a language or errors/, since posts/500/ is a post.
_ERROR_PAGE_NAME = r"(?:200|40[0134]|410|50[0234x]|_?not-?found|error|offline)"
_NEEDS_NO_LINK = re.compile(
    rf"(?:^|/)(?:404|50x)\.html?$|^(?:[a-z]{{2}}(?:[-_][a-z]{{2,4}})?/|errors?/)?{_ERROR_PAGE_NAME}(?:/index)?\.html?$"
    r"|^(?:google[0-9a-f]{16}|yandex_[0-9a-f]+|pinterest-[0-9a-f]+|baidu_verify_[\w-]+|naver[0-9a-f]{32,})\.html$",
    re.I,
)


def base_of(start: str) -> str:
    """The URL at which the folder is served, given the start URL: that URL, unless it names a file."""
    address = start.partition("?")[0]
    is_file = address.lower().endswith((*HTML, ".xml", ".xml.gz"))
    return folder_of(address) if is_file else address.removesuffix("/") + "/"


def built_folder(options: Options, start: str, say: Callable[[str], None]) -> BuiltFolder | None:
    if not options.folder:
        return None
    path = os.path.realpath(options.folder)
    hosting = hosting_of(Path(path), typed_url(options.public_url or start), options.host, say)
    return BuiltFolder(path, base_of(start), _promised_files(options), hosting)


def require_base(folder: str, base: str, site: Site, start: ParseResult) -> None:
    """Refuse a build whose start page was made for another base path. A crawl would find that one page alone."""
    named = [*start.follow, *start.nofollow, *(start.outbound.urls if start.outbound else ())]
    urls = [url for url in map(site.fetch_url, named) if origin_of(url) == origin_of(base)]
    found = _files_named(folder, base, urls)
    if any(name.lower().endswith(HTML) for name in found):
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
    """The files that these URLs would name if the folder were served at `base`.

    The folder's own index file is left out, since any URL that ends in a slash would fit that under some base.
    """
    names = filter(None, (name_of(url, base) for url in urls))
    endings = ("", ".html", *(f"/{index}" for index in INDEX_FILES))
    files = {name.removesuffix("/") + ending for name in names for ending in endings}
    return {file for file in files.difference(INDEX_FILES) if os.path.isfile(f"{folder}/{file}")}  # noqa: PTH113


def unreached_files(store: "Store", site: Site, folder: BuiltFolder, states: Sequence[int]) -> list[int]:
    """The ids of the URLs of the HTML files that no URL seen so far leads to, under any spelling."""
    router = Router(folder.path, folder.url, folder.hosting)
    reached = KeyTable()
    for url_id, url in store.urls.all():
        if url_id < len(states) and states[url_id] != UrlState.UNSEEN:
            reached.claim(_key(_served(router, site.fetch_url(url))[1]))
    for rule in folder.hosting.redirects:  # an error page, or the page of an app, needs no link
        if rule.status not in REDIRECTS and (name := name_of(rule.target, path_of(folder.url))):
            reached.claim(_key(name))
    urls = []
    for name in html_files(folder.path):
        if not reached.lookup([_key(name)])[0] and _is_page(Path(folder.path), name, store.out):
            spellings = (
                quote(each, safe="/!$&'()*+,;=:@", errors="surrogateescape") for each in (_shortest(name), name)
            )
            served = (_served(router, folder.url + spelling) for spelling in spellings)
            urls += [site.public(url) for url, file in served if file == name][:1]  # a rule may hide it altogether
    return store.urls.intern(list(filter(site.contains, urls)))


def _served(router: Router, url: str) -> tuple[str, str]:
    """The URL at the end of the host's redirects, and the name of the file that is served there, if one is."""
    with suppress(OSError):
        for _ in range(limits.HOPS):
            if not router.serves(url):
                break
            answer = router.answer(url)
            if not answer.location:
                return url, answer.file
            url = normalise(answer.location, url) or ""
    return url, ""


def _is_page(folder: Path, name: str, out: Path) -> bool:
    """Error pages, files that prove ownership to a search engine, and our own output are no orphans."""
    path = folder / name
    if _NEEDS_NO_LINK.search(name) or path.resolve().is_relative_to((out / "report").resolve()):
        return False
    if path.name.startswith("sitemap") and path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            return not is_our_html_sitemap(file.read(_HEAD_LENGTH))
    return True


def _promised_files(options: Options) -> dict[str, bytes]:
    """A build's robots.txt and pages may name the sitemaps before this run has written them. That is no fault."""
    files = {"sitemap.xml": EMPTY_SITEMAP}
    if options.html_sitemap:
        files["sitemap.html"] = b'<!doctype html><html lang="en"><title>Sitemap</title><h1>Sitemap</h1>All pages.'
    return files if options.publish_dir else {}


def _key(name: str) -> int:
    """A name may have lone surrogates, from bytes that are not UTF-8, which `key_of` cannot encode."""
    return key_of(name if name.isascii() else ascii(name))


def _shortest(name: str) -> str:
    """guide/ for guide/index.html."""
    head, slash, tail = name.rpartition("/")
    return head + slash if tail in INDEX_FILES else name
