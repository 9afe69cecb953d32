"""A built site in a folder: which file a URL is, as static hosts serve them, and which files no URL has reached.

| URL           | Gives, in this order                                       |
|---------------|------------------------------------------------------------|
| `/guide/`     | `guide/index.html` or `index.htm`; a redirect to `/guide`  |
| `/guide`      | the file `guide`; `guide.html`; a redirect to `/guide/`    |

A query is disregarded. No URL names anything outside the folder.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from crawler.keys import KeyTable, key_of
from crawler.model.states import UrlState
from crawler.web.scope import Site
from crawler.web.urls import folder_of

if TYPE_CHECKING:
    from crawler.store.state import Store

INDEX_FILES = ("index.html", "index.htm")
_HTML = (".html", ".htm")
_ERROR_PAGE = re.compile(r"(?:^|/)(?:40[0134]|410|50[0234x]|_?not-?found|error)(?:/index)?\.html?$", re.I)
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


def html_files(folder: str | Path) -> Iterator[str]:
    """Their paths below the folder, in a fixed order. Hidden folders, such as .git, are no part of a site."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = Path(parent).relative_to(folder).as_posix() + "/"
        yield from (prefix.removeprefix("./") + name for name in sorted(files) if name.lower().endswith(_HTML))


def unreached_files(store: "Store", site: Site, folder: str | Path, states: Sequence[int]) -> list[int]:
    """The ids of the URLs of the HTML files that no URL seen so far leads to, under any spelling. Error pages aside."""
    base = site.roots[0]
    reached = KeyTable()
    for url_id, url in store.urls.all():
        is_seen = url_id < len(states) and states[url_id] != UrlState.UNSEEN
        if is_seen and (name := name_of(url, base)) is not None:
            for candidate in candidates(name):
                reached.claim(_key(candidate))
    urls = [
        base + quote(_shortest(name), safe="/!$&'()*+,;=:@", errors="surrogateescape")
        for name in html_files(folder)
        if not reached.lookup([_key(name)])[0] and not _ERROR_PAGE.search(name)
    ]
    return store.urls.intern(list(filter(site.contains, urls)))


def _key(name: str) -> int:
    return key_of(name if name.isascii() else ascii(name))


def _shortest(name: str) -> str:
    head, slash, tail = name.rpartition("/")
    return head + slash if tail in INDEX_FILES else name
