"""Which section each URL belongs to. Sections let an owner read index coverage area by area."""

import re
import unicodedata
from array import array
from urllib.parse import unquote

from crawler.audit.evidence import AuditContext
from crawler.config import pairs
from crawler.keys import KeyTable, key_of, zeros
from crawler.store.arrays import unpacked
from crawler.store.published import PublishManifest
from crawler.web.languages import is_language

REST = "pages"
NEWS = "google-news"
_LEAST_URLS = 10
_SEGMENTS = re.compile(r"([^/?]*)(?:/([^/?]*))?")
_FILE_NOISE = re.compile(
    r"(\.(xml|txt|gz|php|aspx?))+\b|wp-sitemap-(posts|taxonomies)-(?=[a-z])|(wp-)?sitemaps?"
    r"|\bpage=|(?<![a-z])\d+|\d+(?![a-z])"
)


def slug(text: str) -> str:
    """A name that is safe in a file name and a URL, on any system."""
    plain = unicodedata.normalize("NFKD", unquote(text)).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9._]+|\.{2,}", "-", plain)[:60].strip("-._") or f"section-{key_of(text) >> 40:06x}"
    return f"section-{name}" if name.startswith(NEWS) else name


def _named_after(source: str) -> str:
    """`post-sitemap2.xml` and `wp-sitemap-posts-post-1.xml` both hold posts."""
    stem = _FILE_NOISE.sub("", re.split(r"[/\\]", source.lower().rstrip("/"))[-1]).strip("-_.?=&")
    return slug(stem) if stem else ""


class Sections:
    """Rules come first, then the existing sitemaps if that is asked for, then the path."""

    def __init__(self, evidence: AuditContext, manifest: PublishManifest) -> None:
        self._evidence, self._verdicts, self._ledger = evidence, evidence.verdicts, manifest
        self._rules = [(slug(name), re.compile(pattern)) for name, pattern in pairs(evidence.options.section)]
        self._positions: dict[str, int] = {}
        self.paths: dict[str, str] = {}  # the name of each path that is a section
        self._table, self._counts, self._outer = KeyTable(), array("I", [0]), array("I", [0])
        self._wanted: dict[int, str] = {}  # the paths that are large enough, or were a section before
        self._assign()

    def _position(self, name: str) -> int:
        if name not in self._positions:
            self._positions[name] = len(self._verdicts.sections)
            self._verdicts.sections.append(name)
        return self._positions[name]

    def _inherited(self) -> list[str]:
        """For each URL, the name of the file that lists it: somebody else's, or else our own last one."""
        names = [""] * self._verdicts.size
        before = ["", *(file.section for file in self._ledger.files)]
        for number, position in enumerate(unpacked("I", self._ledger.placement)):
            names[number] = before[position]
        files = [file for file in self._evidence.store.listed.files() if not (file.ours and self._ledger.files)]
        files.sort(key=lambda file: "news" in file.source)  # a news sitemap repeats what others list
        for file in reversed(files):
            if name := _named_after(file.source):
                for number in file.ids:
                    names[number] = name
        return names

    def _slot(self, path: str) -> int:
        if slot := self._table.claim(key_of(path), len(self._counts)):
            return slot
        self._counts.append(0)
        self._outer.append(0)
        return len(self._counts) - 1

    def _assign(self) -> None:
        verdicts, site = self._verdicts, self._evidence.scope.site
        inherited = self._inherited() if self._evidence.options.section_from_sitemaps else None
        slots, languages = zeros("I", verdicts.size), dict[int, str]()
        for number, url in self._evidence.store.urls.all():
            name = next((name for name, rule in self._rules if rule.search(url)), "") if self._rules else ""
            if name := name or (inherited[number] if inherited else ""):
                verdicts.section[number] = self._position(name)
            elif site.contains(url) and (found := _SEGMENTS.match(url, len(site.roots[root := site.root_of(url)]))):
                if not found[1]:
                    continue
                path = f"{root}/{found[1]}"
                slot = self._slot(path)
                if found[2] and len(found[1]) <= 10 and is_language(found[1].replace("_", "-")):
                    languages[slot], outer, path = path, slot, f"{path}/{found[2]}"
                    slot = self._slot(path)
                    self._outer[slot] = outer
                slots[number] = slot
                if verdicts.reason[number] is None:
                    self._count(slot, path, 1)
        # What is left behind a language prefix can make a section of that language.
        for slot, outer in enumerate(self._outer):
            if outer and slot not in self._wanted and self._counts[slot]:
                self._count(outer, languages[outer], self._counts[slot])
        named = self._name_paths()
        rest = self._position(REST)
        for number, slot in enumerate(slots):
            if not verdicts.section[number]:
                verdicts.section[number] = named.get(slot) or named.get(self._outer[slot], rest)

    def _count(self, slot: int, path: str, more: int) -> None:
        self._counts[slot] += more
        if self._counts[slot] >= _LEAST_URLS or path in self._ledger.sections:
            self._wanted[slot] = path

    def _name_paths(self) -> dict[int, int]:
        """A name once given stays. Of paths that want one name, the one that is spelt just so gets it."""
        kept = {path: name for path in self._wanted.values() if (name := self._ledger.sections.get(path))}
        taken = {(path.partition("/")[0], name) for path, name in kept.items()}
        self.paths = kept
        new = [path for path in self._wanted.values() if path not in kept]
        for path in sorted(new, key=lambda path: (slug(path.partition("/")[2]) != path.partition("/")[2], path)):
            root, _, text = path.partition("/")
            name = slug(text)
            if name == REST or (root, name) in taken:
                name = f"{name}-{key_of(text) >> 40:06x}"
            taken.add((root, name))
            self.paths[path] = name
        self.paths = dict(sorted(self.paths.items()))
        return {slot: self._position(self.paths[path]) for slot, path in self._wanted.items()}
