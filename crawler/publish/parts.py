"""Which file each entry goes into. A URL stays in its file from run to run, and files split by count and by bytes.

So one new post in a blog of three files changes only the first that has room, and search engines fetch only that one.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count

from crawler import limits
from crawler.audit.sections import NEWS
from crawler.config import Options
from crawler.errors import UsageError
from crawler.publish.locations import INDEX
from crawler.sitemap import write

# The bytes of a file that are left for entries, after the longest opening tag and the closing one.
_ROOM = limits.FILE_BYTES - len(write.urlset_start(True)) - len(write.URLSET_END)
_Key = tuple[str, str]  # a host's folder, and a section; --single-file has one section, with no name


class Part:
    """One file in the making. Its entries are positions in the order of all entries."""

    def __init__(self, name: str, section: str, number: int, most: int) -> None:
        self.name = name
        self.section = section
        self.number = number
        self.entries = array("I")
        self._most = most
        self._size = 0

    def take(self, entry: int, size: int) -> bool:
        """False if the file is full."""
        if len(self.entries) >= self._most or self._size + size > _ROOM:
            return False
        self.entries.append(entry)
        self._size += size
        return True


class Parts:
    """Entries go back to their earlier file as they are added. `place_the_rest` then fills the room that is left."""

    def __init__(self, options: Options, foreign: Collection[str]) -> None:
        """`foreign` names files that are not ours to replace."""
        self._options = options
        self._foreign = foreign
        self._parts: dict[_Key, dict[int, Part]] = defaultdict(dict)
        self._unplaced: dict[_Key, array[int]] = defaultdict(lambda: array("I"))
        self._sizes = array("I")

    def add(self, folder: str, section: str, size: int, earlier_part: int) -> None:
        """`earlier_part` is the number of the file that it had in this section, or 0."""
        entry = len(self._sizes)
        self._sizes.append(size)
        part = self._part(folder, section, earlier_part) if earlier_part else None
        if not part or part.name in self._foreign or not part.take(entry, size):
            self._unplaced[folder, section].append(entry)

    def place_the_rest(self) -> None:
        # `blog-2` may be a section of its own, and then the second file of `blog` must take another number.
        owners = {self._name(folder, section, 1): section for folder, section in (*self._parts, *self._unplaced)}
        owners |= {part.name: part.section for parts in self._parts.values() for part in parts.values()}
        for (folder, section), entries in sorted(self._unplaced.items()):
            candidates = self._candidates(folder, section, owners)
            part = next(candidates)
            for entry in entries:
                while not part.take(entry, self._sizes[entry]):
                    if not section:
                        raise UsageError("the URLs do not fit in one file. Run `sitechart build --no-single-file`")
                    if self._sizes[entry] > _ROOM:
                        raise UsageError("one page has more images and videos than a file can hold; --omit it")
                    part = next(candidates)

    def in_folder(self, folder: str) -> list[Part]:
        """A host's files, in the order of its index."""
        parts = [
            part for key, each in self._parts.items() if key[0] == folder for part in each.values() if part.entries
        ]
        if len(parts) > limits.FILE_URLS:
            raise UsageError(
                f"the sitemaps need {len(parts):,} files, and an index may list {limits.FILE_URLS:,}. "
                "Run `sitechart build` with a higher --max-urls-per-file"
            )
        return sorted(parts, key=lambda part: (not part.section, part.section, part.number))

    def _candidates(self, folder: str, section: str, owners: dict[str, str]) -> Iterator[Part]:
        for number in count(1):
            name = self._name(folder, section, number)
            if name not in self._foreign and owners.setdefault(name, section) == section:
                yield self._part(folder, section, number)

    def _part(self, folder: str, section: str, number: int) -> Part:
        parts = self._parts[folder, section]
        if number not in parts:
            most = min(self._options.max_urls_per_file, limits.NEWS_URLS if section == NEWS else limits.FILE_URLS)
            parts[number] = Part(self._name(folder, section, number), section, number, most)
        return parts[number]

    def _name(self, folder: str, section: str, number: int) -> str:
        if not section:
            return folder + INDEX
        suffix = f"-{number}" if number > 1 else ""
        return f"{folder}sitemap-{section}{suffix}.xml" + (".gz" if self._options.gzip else "")
