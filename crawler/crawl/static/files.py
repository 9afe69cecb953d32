"""The files of a build, by the paths of their URLs. No path can name anything outside the folder.

Names are looked up in the listings of their folders, so that case counts as it will on the host: /Guide.html does not
find guide.html, even on a disk that ignores case.
"""

import errno
import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

HTML = (".html", ".htm")
# These errors mean that there is no such folder, so a URL below it is a 404 and not a failure of the run.
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.ELOOP, errno.EILSEQ)
# A . or .. segment, an absolute path, NUL, and on Windows a backslash or a drive.
_LEAVES_FOLDER = re.compile(r"(?:^|/)\.\.?(?:/|$)|^/|\0" + (r"|[\\:]" if os.name == "nt" else ""))
# A crawl stays in one part of a site for a while. With listings cached, 10,000 URLs of the JDK's documentation are
# found in 0.09 s, and without in 1.08 s.
_CACHED_FOLDERS = 4096


def name_of(url: str, base: str) -> str | None:
    """The URL's path below the folder, or None if it is not below it. Both may also be paths."""
    if not url.startswith(base):
        return None
    name = url[len(base) :].partition("?")[0]
    if "%" in name:
        name = unquote(name, errors="surrogateescape")
    return None if _LEAVES_FOLDER.search(name) else name


def html_files(folder: str) -> Iterator[str]:
    """The paths of a folder's HTML files, in a fixed order. Hidden folders, such as .git, are no part of a site."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = Path(parent).relative_to(folder).as_posix() + "/"
        yield from (prefix.removeprefix("./") + name for name in sorted(files) if name.lower().endswith(HTML))


class Files:
    """Finds files by the paths of their URLs. A folder that may not be listed raises OSError."""

    def __init__(self, folder: str, base: str, promised: Collection[str], *, ignores_case: bool) -> None:
        """`base` is the path at which the folder is served. `promised` names files that this run has yet to write."""
        self._folder = folder
        self._base = base
        self._promised = promised
        self._ignores_case = ignores_case
        self._listing = lru_cache(_CACHED_FOLDERS)(self._list)

    def file(self, path: str) -> str | None:
        """The name below the folder of the file at a URL's path, as the disk spells it. None if there is none."""
        name = name_of(path, self._base)
        found = name and self._spelt(name)
        if found and os.path.isfile(f"{self._folder}/{found}"):  # noqa: PTH113 (Path would add 7 µs to these 9)
            return found
        return name if name in self._promised else None

    def is_folder(self, path: str) -> bool:
        name = name_of(path + "/", self._base)
        found = name and self._spelt(name.removesuffix("/"))
        return found is not None and os.path.isdir(f"{self._folder}/{found}")  # noqa: PTH112

    def _spelt(self, name: str) -> str | None:
        found = ""
        for segment in name.split("/"):
            listing = self._listing(found)
            if not (spelling := listing.get(segment) or (self._ignores_case and listing.get(segment.lower()))):
                return None
            found += spelling + "/"
        return found.removesuffix("/")

    def _list(self, name: str) -> dict[str, str]:
        try:
            names = os.listdir(f"{self._folder}/{name}")  # noqa: PTH208
        except OSError as error:
            if error.errno in _ABSENT:
                return {}
            raise
        lowered = {each.lower(): each for each in sorted(names)} if self._ignores_case else {}
        return lowered | {each: each for each in names}
