"""Views: pages that show another listed page again, filtered, sorted or further down, and forms under every item.

An address only makes a page a suspect. It is left out if it has nothing of its own beyond its *base*, the listed page
whose address it extends. These keep it in:

- text or a picture of its own; with the base's very title, `SUBSTANTIAL` letters of it. Teasers do not count;
- a title of its own, unless the address says that it is a sorted view, a later page or a mix of filters;
- a parameter that names an item, such as `id`, where the base is only the script that shows all pages.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

import numpy as np

from crawler.audit.content.addresses import View, has_page_parameter, views_of, without_digits
from crawler.audit.content.copies import MANY, language_versions
from crawler.audit.content.pages import Census, Page
from crawler.audit.graph import link_chunks
from crawler.audit.result import Flags, Numbers, ids_of
from crawler.keys import key_of
from crawler.model.verdicts import Reason
from crawler.store.state import Store
from crawler.web.blocks import COMMON, SUBSTANTIAL, blocks_of
from crawler.web.urls import path_of
from crawler.web.words import words_of

_NAMES_AN_ITEM = re.compile(
    r"(?:\w+_|[a-ru-z])?id=|(?:p|v|t|cat|article|item|product|post|topic|title|route|name)=", re.I
)
_REARRANGES = re.compile(
    r"[\w%-]*(?:sort|order|filter|facet)|(?:dir|view|display|mode|limit|per_?page|page_?size|print)=", re.I
)
_SEARCHES = re.compile(r"[?&](?:search\w*|query|keywords?|(q|s|k|term|text))=[^&]", re.I)
_SAYS_SEARCH = re.compile(r"search|result|suche|recherch|busca|búsqueda|cerca|zoek", re.I)
_SAYS_RESULTS = re.compile(r"results? for|search results?|searched for|suchergebnis|résultats|resultados", re.I)
_IS_A_SCRIPT = re.compile(r"/|.*\.(?:php|aspx?|jsp|cgi|cfm)")
_ACTS_ON_AN_ITEM = re.compile(
    r"review|comment|reply|report|enquir|inquir|question|share|email|send|friend|notify|alert|\badd\b|\bnew\b", re.I
)
_WIKI_ACTION = re.compile(r"[?&](?:action|do)=(?:edit|history|info|raw|diff|revisions|backlink|print)(?:&|$)")
_ENDS_IN_A_NUMBER = re.compile(r"\d(?:\.\w+)?$")
_A_PARAGRAPH = 45  # letters
_PAGE_WORDS = frozenset(b"page pages of seite von pagina de".split())
_MOST_TITLES_CHECKED = 200


class LeftOutView(NamedTuple):
    url_id: int
    reason: Reason
    base: int = 0


class _Bases:
    """Finds the listed page whose address a URL extends."""

    def __init__(self, store: Store, listed: Flags) -> None:
        @lru_cache(maxsize=4096)  # neighbours ask for the same folders
        def listed_id(url: str) -> int:
            url_id = store.urls.find(url)
            return url_id if listed[url_id] else 0

        self._listed_id = listed_id

    def nearest(self, url: str) -> tuple[int, View] | None:
        for view in views_of(url):
            if base := self._listed_id(view.base):
                return base, view
        return None


def find_views(census: Census, listed: Flags) -> Iterator[LeftOutView]:
    """`listed` marks the pages that no other part of the rule has left out."""
    finder = _Bases(census.store, listed)
    suspects = _suspects(census, listed, finder)
    judge = _Judge(census, listed, suspects)
    for page in census.each(ids_of(suspects.flags)):
        found = finder.nearest(page.url)
        reason = judge.reason_with_base(page, *found) if found else None
        if reason := reason or judge.reason_alone(page):
            yield LeftOutView(page.url_id, reason, found[0] if found else 0)


class _Suspects(NamedTuple):
    flags: Flags
    bases: Numbers
    repeated: Flags  # its suffix is found under many pages


def _suspects(census: Census, listed: Flags, finder: _Bases) -> _Suspects:
    """One cheap look at every address, so that only these pages have to be compared."""
    flags = listed & census.asks_for_input
    bases = np.zeros(len(listed), np.uint32)
    suffixes = np.zeros(len(listed), np.uint32)
    is_numbered = np.zeros(len(listed), np.bool_)
    endings = np.zeros(len(listed), np.uint32)
    for url_id, url in census.store.urls.all():
        if "?" in url or "/search/" in url:
            flags[url_id] = listed[url_id]
        ending = url.removesuffix("/index.html").removesuffix("/index.htm").rstrip("/").rpartition("/")[2]
        if _ENDS_IN_A_NUMBER.search(ending):
            is_numbered[url_id] = True
        else:
            endings[url_id] = key_of(without_digits(url.rstrip("/").rpartition("/")[2])) >> 32
    names, counts = np.unique(endings[listed], return_counts=True)
    may_have_base = listed & (flags | is_numbered | np.isin(endings, names[counts >= MANY]))
    for url_id, url in census.store.urls.each(ids_of(may_have_base).data):
        if found := finder.nearest(url):
            bases[url_id], view = found
            if view.has_page_number or view.is_bare_number:
                flags[url_id] = True
            if view.suffix and not view.in_name:
                suffixes[url_id] = key_of(without_digits(view.suffix)) >> 32
    pairs = np.unique(suffixes[suffixes > 0].astype(np.uint64) << np.uint64(32) | bases[suffixes > 0])
    names, counts = np.unique(pairs >> np.uint64(32), return_counts=True)
    repeated = np.isin(suffixes, names[counts >= MANY])
    return _Suspects(flags | repeated, bases, repeated)


class _Judge:
    """Holds what is counted over all suspects, and decides about one at a time."""

    def __init__(self, census: Census, listed: Flags, suspects: _Suspects) -> None:
        self._census = census
        self._listed = listed
        self._suspects = suspects
        self._base = lru_cache(maxsize=256)(census.page)
        self._is_site_title = cache(self._many_pages_have_title)
        self._counts = cache(self._count_suspects)

    def reason_with_base(self, page: Page, base_id: int, view: View) -> Reason | None:
        base = self._base(base_id)
        if view.parameters and {page.url, base.url} <= language_versions(self._census.store, page.url_id):
            return None
        own = self._census.own_letters(page, apart_from=blocks_of(base.data.prints))
        if self._is_later_page(page, base, view):
            return None if self._continues_the_text(page, base) else Reason.PAGINATION
        if not (view.parameters or self._suspects.repeated[page.url_id]):
            return None
        if view.suffix and page.data.form and not base.data.form and own < SUBSTANTIAL:
            return Reason.REPEATED_FORM
        is_id = any(pair.lower().startswith("id=") for pair in view.parameters)
        if any(map(_NAMES_AN_ITEM.match, view.parameters)) and (own or is_id or _is_script(base)):
            return None
        if self._has_content(page, base, view, own):
            return None
        return Reason.REPEATED_FORM if page.data.form and view.suffix else Reason.VARIANT

    def reason_alone(self, page: Page) -> Reason | None:
        """Some views need no listed base to be told."""
        if _WIKI_ACTION.search(page.url):
            return Reason.VARIANT
        is_slight = self._lists(page) or self._census.own_letters(page) < SUBSTANTIAL
        if is_slight and _is_search(page):
            return Reason.VARIANT
        if is_slight and page.data.form and _ACTS_ON_AN_ITEM.search(shape := _form_address(page)):
            return Reason.REPEATED_FORM if self._counts().forms[shape] >= MANY else None
        if self._lists(page) and has_page_parameter(page.url) and not self._suspects.bases[page.url_id]:
            return Reason.PAGINATION if self._counts().first_pages[without_digits(page.url)] != page.url else None
        return None

    def _is_later_page(self, page: Page, base: Page, view: View) -> bool:
        """?p=7, /p/7 and /7/ may also name a page of its own, which then has another title or lists nothing."""
        base_words = set(words_of(base.title.encode()))
        words = set(words_of(page.title.encode()))
        only_adds_number = all(word.isdigit() or word in _PAGE_WORDS for word in words ^ base_words)
        if only_adds_number and not _PAGE_WORDS.isdisjoint(words - base_words):
            return True
        if view.may_number_an_item:
            return self._lists(page)
        if view.has_page_number and not (any(map(_NAMES_AN_ITEM.match, view.parameters)) and _is_script(base)):
            return base_words <= words or self._lists(page)
        return (view.has_page_number or view.is_bare_number) and only_adds_number and self._lists(page)

    def _continues_the_text(self, page: Page, base: Page) -> bool:
        """Whether a later page has more of its own than teasers and a line such as "Showing 13-24 of 60"."""
        if self._lists(page):
            return False
        title_block = blocks_of(page.data.prints)[0]
        sizes = self._census.own_sizes(page, apart_from=[*blocks_of(base.data.prints), title_block])
        if sum(sizes) >= SUBSTANTIAL or max(sizes, default=0) >= _A_PARAGRAPH:
            return True
        may_be_any_page = _is_script(base) and self._is_site_title(int(self._census.titles[base.url_id]))
        has_text = sum(sizes) > self._census.noise_of(page)
        if has_text and may_be_any_page:
            return True
        # A later page leads to items. Past the last item it says nothing, and only leads back.
        store = self._census.store
        targets = _targets(store, page) - {base.url_id, page.url_id}
        shapes = {each: without_digits(store.urls.text(each)) for each in targets}
        neighbours = {each for each, shape in shapes.items() if shape == without_digits(page.url)}
        return not (targets - neighbours - _targets(store, base)) and (has_text or not neighbours)

    def _has_content(self, page: Page, base: Page, view: View, own: int) -> bool:
        is_combination = bool(view.parameters) and self._census.derived[page.url_id] and page.title != base.title
        if is_combination or _mixes_filters(page, view) or any(map(_REARRANGES.match, view.parameters)):
            return own >= SUBSTANTIAL and not self._lists(page)
        if page.title != base.title:
            has_own_title = self._counts().titles[base.url_id, page.title] < COMMON
            return has_own_title or (own > self._census.noise_of(page) and not self._lists(page))
        if self._is_site_title(int(self._census.titles[base.url_id])):
            return own > self._census.noise_of(page) or not view.parameters
        return own >= SUBSTANTIAL and not self._lists(page)

    def _lists(self, page: Page) -> bool:
        """Whether it is a list of teasers. A paragraph above them that no other view has makes it an article."""
        if not (listing := page.data.listing) or not listing.introduction:
            return listing is not None
        return self._counts().introductions[listing.introduction] > 1

    def _many_pages_have_title(self, title: int) -> bool:
        """Whether a title stands on different pages, so that having it says nothing about a page."""
        ids = ids_of(self._listed & (self._census.titles == title))
        if np.count_nonzero(~self._suspects.flags[ids]) >= COMMON:
            return True
        pages = self._census.each(ids[:_MOST_TITLES_CHECKED])
        return sum(not self._lists(page) and self._census.own_letters(page) >= SUBSTANTIAL for page in pages) >= COMMON

    def _count_suspects(self) -> "_Counts":
        counts = _Counts(Counter(), Counter(), Counter(), {})
        for page in self._census.each(ids_of(self._suspects.flags)):
            counts.titles[int(self._suspects.bases[page.url_id]), page.title] += 1
            if page.data.listing:
                counts.introductions[page.data.listing.introduction] += 1
            if page.data.form:
                counts.forms[_form_address(page)] += 1
            if page.data.listing and has_page_parameter(page.url):
                first = counts.first_pages.get(shape := without_digits(page.url), page.url)
                counts.first_pages[shape] = min(first, page.url, key=lambda url: (len(url), url))
        return counts


class _Counts(NamedTuple):
    titles: Counter[tuple[int, str]]  # by base and title
    forms: Counter[str]  # by address without digits
    introductions: Counter[int]
    first_pages: dict[str, str]  # of a listing that has no address without a page number


def _targets(store: Store, page: Page) -> set[int]:
    return {target for chunk in link_chunks(store, np.array([page.url_id])) for target in chunk.targets.tolist()}


def _is_script(page: Page) -> bool:
    return bool(_IS_A_SCRIPT.fullmatch(path_of(page.url).partition("?")[0]))


def _is_search(page: Page) -> bool:
    """A parameter such as `q` may also name a page, so it needs the path or the title to confirm it."""
    if "/search/" in page.url and not page.url.endswith("/search/"):
        return bool(_SAYS_RESULTS.search(page.title))
    search = _SEARCHES.search(page.url)
    context = f"{path_of(page.url).partition('?')[0]} {page.title}"
    return bool(search and (not search[1] or _SAYS_SEARCH.search(context)))


def _form_address(page: Page) -> str:
    """Equal for the forms of different items: /review/add?item=7 and /review/7/."""
    path, _, query = path_of(page.url).partition("?")
    return without_digits(path) + "?" + re.sub(r"=[^&]*", "", query)


def _mixes_filters(page: Page, view: View) -> bool:
    """Two choices at once make a filter, where one may be a tag or a product's colour."""
    if not view.parameters:
        return False
    has_list = any(re.search(r"[,|]", unquote_plus(pair)) for pair in view.parameters)
    return has_list or (page.data.listing is not None and page.url.count("=") > 1 and not _is_script(page))
