"""Which section each URL belongs to. Each has its own sitemap files, so that an owner can see how well it is indexed.

The first of these decides:

1. a --section rule;
2. with --section-from-sitemaps, the existing sitemap that lists the URL: post-sitemap2.xml gives `post`;
3. the first segment of its path, if ten listed URLs share that: /blog/a gives `blog`, and /de/blog/a gives `de-blog`;
4. its language prefix, if ten of the URLs that are left share that: /de/about gives `de`;
5. otherwise `pages`.

If nearly all URLs lie in one folder, as in /forum/topic/1 and /forum/member/1, the segments below it count: `topic`.

A path that has become a section stays one for as long as it has a URL, so that files do not come and go.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from crawler.columns import Flags, Hashes, Numbers, column_of, ids_of, is_among
from crawler.config import Options, pairs
from crawler.keys import key_of, zeros
from crawler.store.published import PublishManifest
from crawler.store.state import Store
from crawler.web.languages import is_language
from crawler.web.scope import Site

REST = "pages"  # the section of all other URLs
NEWS = "google-news"  # the name of the news files, which no section may take
_NAME_LENGTH = 60  # so that a file's name stays well within what any file system takes
_NEARLY_ALL = 0.9  # so that a home page and a few legal pages may lie outside the site's one folder
_SAMPLED_URLS = 20_000  # in which that folder is looked for
_LEAST_URLS = 10  # fewer would give many tiny files, and more would leave small sites with no sections
# The first two segments of a path. The name of a script, as in /index.php/blog/, is not one.
_SCRIPT = r"(?:[^/?]+\.(?:php|aspx?|jsp|cgi|cfm)(?:/|(?=\?|$)))?"
_SEGMENTS = re.compile(rf"{_SCRIPT}([^/?]*)(?:/{_SCRIPT}([^/?]*))?")
# The parts of a sitemap's file name that do not say what it lists: extensions, the word sitemap, and page numbers.
_NOT_THE_SUBJECT = re.compile(
    r"(\.(xml|txt|gz|php|aspx?))+\b|wp-sitemap-(posts|taxonomies)-(?=[a-z])|(wp-)?sitemaps?"
    r"|\bpage=|(?<![a-z])\d+|\d+(?![a-z])"
)


def slug(text: str) -> str:
    """A name that is safe in a file name and a URL, on any system."""
    plain = unicodedata.normalize("NFKD", unquote(text)).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9._]+|\.{2,}", "-", plain)[:_NAME_LENGTH].strip("-._") or f"section-{_short_hash(text)}"
    return f"section-{name}" if name.startswith(NEWS) else name


def _short_hash(text: str) -> str:
    """The first six hex digits of the 64-bit key."""
    return f"{key_of(text):016x}"[:6]


def _section_of_file(source: str) -> str:
    """Gives `post` for both post-sitemap2.xml and wp-sitemap-posts-post-1.xml, and nothing for sitemap.xml."""
    stem = _NOT_THE_SUBJECT.sub("", re.split(r"[/\\]", source.lower().rstrip("/"))[-1]).strip("-_.?=&")
    return slug(stem) if stem else ""


class Sections(NamedTuple):
    column: Numbers  # for each URL, a position in `names`
    names: list[str]
    paths: dict[str, str]  # the name of each path that is a section
    top_folder: str  # below which those paths lie


def assign_sections(store: Store, site: Site, options: Options, manifest: PublishManifest, included: Flags) -> Sections:
    """The --section rules come first, then the existing sitemaps if that is asked for, then the path."""
    positions = {"": 0}

    def position_of(name: str) -> int:
        return positions.setdefault(name, len(positions))

    size = len(included)
    column = (
        _sections_from_sitemaps(store, manifest, position_of)
        if options.section_from_sitemaps
        else np.zeros(size, np.uint32)
    )
    rules = [(slug(name), re.compile(pattern)) for name, pattern in pairs(options.section)]
    # Paths are counted by their hashes, because a site with flat addresses has as many paths as pages. A million take 8
    # MB so, and 92 MB as texts.
    top = _common_folder(store, site, manifest, included)
    folders, languages = zeros("Q", size), zeros("Q", size)
    for url_id, url in store.urls.all():
        if rules and (name := next((name for name, rule in rules if rule.search(url)), None)):
            column[url_id] = position_of(name)
        elif paths := _paths_of(site, url, top):
            folders[url_id] = key_of(paths[0])
            languages[url_id] = key_of(paths[-1]) if len(paths) > 1 else 0

    earlier = np.array([key_of(path) for path in manifest.sections], np.uint64)
    keys = np.frombuffer(folders, np.uint64)
    counted = included & (column == 0)
    is_section = _is_section(keys, counted, earlier)
    # URLs whose own path makes no section fall back to their language prefix.
    language_keys = np.frombuffer(languages, np.uint64)
    np.copyto(keys, language_keys, where=~is_section & (language_keys > 0))
    del languages, language_keys
    is_section = _is_section(keys, counted, earlier) & (column == 0)

    # Only hashes were kept, so the text of each section's path is taken from one of its URLs.
    wanted = np.unique(keys[is_section])
    which = wanted.searchsorted(keys[is_section])
    example_ids = np.zeros(len(wanted), np.uint32)
    example_ids[which] = ids_of(is_section)
    examples = store.urls.texts(example_ids.tolist())
    by_key = {key_of(path): path for url in examples for path in _paths_of(site, url, top)}
    names = _name_paths([by_key[key] for key in wanted.tolist()], manifest.sections)
    column[is_section] = np.array([position_of(names[by_key[key]]) for key in wanted.tolist()], np.uint32)[which]
    column[column == 0] = position_of(REST)
    return Sections(column, list(positions), names, top)


def _common_folder(store: Store, site: Site, manifest: PublishManifest, included: Flags) -> str:
    """The folder below the first root that holds nearly all listed URLs, such as `forum/`, if it has sections in it.

    Sections that are published stay, so once there are some, they say which folder that is.
    """
    if manifest.files:
        return manifest.top_folder
    ids = ids_of(included)
    urls = store.urls.texts(ids[:: len(ids) // _SAMPLED_URLS + 1].tolist())
    paths = [url.removeprefix(site.roots[0]).partition("?")[0] for url in urls if url.startswith(site.roots[0])]
    best = top = ""
    while folders := Counter(path[len(top) :].partition("/")[0] for path in paths if "/" in path[len(top) :]):
        name, count = folders.most_common(1)[0]
        if count < _NEARLY_ALL * len(paths):
            best = top if count * len(ids) >= _LEAST_URLS * len(urls) else best
            break
        top += name + "/"
        paths = [path for path in paths if path.startswith(top)]
    return best


def _paths_of(site: Site, url: str, top: str) -> tuple[str, ...]:
    """The paths that could be a URL's section, best first. Each starts with the position of the URL's root.

    /blog/a gives ("0/blog",), and /de/blog/a gives ("0/de/blog", "0/de").
    """
    if not site.contains(url):
        return ()
    root = site.root_of(url)
    start = len(site.roots[root])
    found = _SEGMENTS.match(url, start + len(top) if url.startswith(top, start) else start)
    if not found or not found[1]:
        return ()
    path = f"{root}/{found[1]}"
    if found[2] and is_language(found[1].replace("_", "-")):
        return f"{path}/{found[2]}", path
    return (path,)


def _is_section(keys: Hashes, counted: Flags, earlier: Hashes) -> Flags:
    """Flags the URLs whose path has enough `counted` URLs, or has one and was a section `earlier`."""
    paths, counts = np.unique(keys[counted & (keys > 0)], return_counts=True)
    sections = paths[(counts >= _LEAST_URLS) | np.isin(paths, earlier)]
    return is_among(keys, sections)


def _sections_from_sitemaps(store: Store, manifest: PublishManifest, position_of: Callable[[str], int]) -> Numbers:
    """For each URL, the section of the file that lists it: one of the site's own, or else our last one."""
    before = np.array([0, *(position_of(file.section) for file in manifest.files)], np.uint32)
    column = before[column_of(manifest.placement, np.uint32, store.urls.size)]
    files = [file for file in store.listed.files() if not (file.ours and manifest.files)]
    files.sort(key=lambda file: "news" in file.source)  # a news sitemap repeats what others list
    for file in reversed(files):
        if name := _section_of_file(file.source):
            column[np.array(file.ids, np.uint32)] = position_of(name)
    return column


def _name_paths(paths: list[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """The section's name for each path. A name that was given `earlier` stays.

    If /Blog and /blog both want `blog`, the path that is spelt just so gets it, and the other gets a hash added.
    """
    names = {path: earlier[path] for path in paths if path in earlier}
    taken = {(path.partition("/")[0], name) for path, name in names.items()}
    new = [path for path in paths if path not in names]
    for path in sorted(new, key=lambda path: (slug(path.partition("/")[2]) != path.partition("/")[2], path)):
        root, _, text = path.partition("/")
        name = slug(text)
        if name == REST or (root, name) in taken:
            name = f"{name}-{_short_hash(text)}"
        taken.add((root, name))
        names[path] = name
    return dict(sorted(names.items()))
