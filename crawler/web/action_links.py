"""Recognises a link that deletes something by its markup or its text, where its URL alone does not show it.

| The link                                      | Example                                       | Counts as |
|-----------------------------------------------|-----------------------------------------------|-----------|
| asks for confirmation, and speaks of deleting | `<a href=/x/k onclick="confirm(..)">Delete`   | deleting  |
| asks for confirmation, in whatever language   | `<a href=/x/k data-confirm="..">Kustuta`      | doubtful  |
| reads "Delete", and has an id or a query      | `<a href="/x?n=7">Delete`                     | doubtful  |
| shows a bin icon, and has an id or a query    | `<a href=/x/7><i class="fa fa-trash"></i>`    | doubtful  |
| adds the verb to this page or a linked one    | `/posts/hello/delete` on `/posts/hello`       | doubtful  |

The frontier never requests a deleting link, and a doubtful one only if a seed or the site's sitemap names it. Class
names and icons are in English whatever the site's language, so the bin is recognised where the verb is not.
"""

import re

from selectolax.lexbor import LexborNode

from crawler.model.pages import ActionLinks
from crawler.web import actions
from crawler.web.elements import Elements
from crawler.web.urls import path_of

_ASKS_TO_CONFIRM = (
    "a:is([onclick*='confirm(' i],[onclick*='return confirm' i],[data-confirm],[data-turbo-confirm],"
    "[data-toggle=confirmation])"
)
# A selector for a bin icon, as icon fonts, SVG sprites and image files name it.
_BIN = (
    ":is([class*=trash i],[class*=delete i],[data-feather*=trash],[data-lucide*=trash],[data-icon*=trash],"
    "[title^=delete i],[aria-label^=delete i],"  # the name of an icon that is drawn in place
    "img[src*='/trash.' i],img[src*='delete.' i],use[href*=trash],use[href*=delete])"
)
_SHOWS_A_BIN = f"a:is({_BIN},:has({_BIN}))"
_DANGER = "a[class*=danger]"  # the red button of CSS frameworks
# With one of these attributes a script sends DELETE or POST on a click. A plain GET of the URL only shows the item.
_METHOD_ATTRIBUTES = frozenset({"data-method", "data-turbo-method"})
# The whole text of a delete button: "Delete", "[delete]", "Delete this post". Longer texts are not matched, because
# "Delete your account" is as often the title of a help page.
_DELETE_LABEL = re.compile(r"\W{0,9}(?:delete|destroy|move to trash)(?: this \w+| permanently)?\W{0,9}", re.I)
_HAS_ID_OR_QUERY = re.compile(r"\?.|/\d+(?:/|$)")  # /x/7 or /x?n=7
_STATIC_PAGE = (".html", ".htm")  # a static file cannot act: /api/delete.html is a page of a manual
_MOST_CACHED_URLS = 30_000  # a few megabytes, and far more than any menu has


class ActionLinkFinder:
    """Finds such links on the pages of one site.

    Pages repeat each other's links, so what each URL says is cached. Without the cache, extraction takes 8% longer on
    the JDK's documentation and 16% on a shop with a menu of 600 links.
    """

    def __init__(self) -> None:
        self._known: set[str] = set()  # the URLs that have been classified
        self._with_verb: set[str] = set()  # those that have a delete verb near their end
        self._with_id: set[str] = set()  # those that have an id or a query

    def find(self, url: str, page: Elements, links: dict[str, LexborNode], texts: str) -> ActionLinks | None:
        """`links` are the page's internal links by URL. `texts` has their texts, in order and separated by NUL."""
        self._classify_new(links)
        with_verb = self._with_verb.intersection(links)
        asking = _selected(page, _ASKS_TO_CONFIRM) if page.may_ask_to_confirm else set()
        bins = set() if self._with_id.isdisjoint(links) else _bins(page)
        lowered = texts.lower()
        has_label = "delete" in lowered or "destroy" in lowered or "trash" in lowered
        if not (with_verb or asking or bins or has_label):
            return None
        known_pages = {_segments(each)[-1] for each in (url, *links) if each not in with_verb} if with_verb else set()
        found = ActionLinks([], [])
        for (link, node), text in zip(links.items(), texts.split("\0")):
            is_bin = bool(bins) and node.mem_id in bins and len(text.split()) < 2
            if asking and node.mem_id in asking:
                speaks_of_deleting = is_bin or link in with_verb or _has_the_verb(text)
                kind = found.deleting if speaks_of_deleting else found.doubtful
            elif is_bin and link in self._with_id:
                kind = found.deleting if link in with_verb else found.doubtful
            elif not link.endswith(_STATIC_PAGE) and _may_delete(link, text, known_pages, has_verb=link in with_verb):
                kind = found.doubtful
            else:
                continue
            is_harmless = link not in with_verb and not _METHOD_ATTRIBUTES.isdisjoint(node.attributes)
            is_refused_by_url = actions.action_of(link, logged_in=False)
            if not is_harmless and not is_refused_by_url:
                kind.append(link)
        return found if found.deleting or found.doubtful else None

    def _classify_new(self, links: dict[str, LexborNode]) -> None:
        if len(self._known) > _MOST_CACHED_URLS:
            for remembered in (self._known, self._with_verb, self._with_id):
                remembered.clear()
        new = set(links).difference(self._known)
        self._known |= new
        self._with_verb.update(filter(actions.names_deleting, new))
        self._with_id.update([link for link in new if _HAS_ID_OR_QUERY.search(path_of(link))])


def _may_delete(link: str, text: str, known_pages: set[str], *, has_verb: bool) -> bool:
    """Whether a link with no confirmation and no bin may delete.

    `known_pages` has the last path segment of the page's own URL and of each of its other links. `has_verb` says that
    the link's URL has a delete verb.
    """
    if not has_verb:
        return bool(_DELETE_LABEL.fullmatch(text) and _HAS_ID_OR_QUERY.search(path_of(link)))
    segments = _segments(link)
    is_icon = not any(map(str.isalpha, text))
    # /posts/hello/delete and /delete/hello say what they delete. /sql/delete is more likely a page about the verb.
    has_object = len(segments) > 2 or (len(segments) == 2 and _has_the_verb(segments[0]))
    return not known_pages.isdisjoint(segments[-2:]) or (has_object and (is_icon or _has_the_verb(text)))


def _bins(page: Elements) -> set[int]:
    """The `mem_id` of each link that shows a bin. A red button with a sign and no word counts as one."""
    red = page.tree.css(_DANGER) if page.may_have_a_red_button else []
    crosses = {node.mem_id for node in red if not any(map(str.isalnum, node.text_lexbor()))}
    return crosses | _selected(page, _SHOWS_A_BIN) if page.may_show_a_bin else crosses


def _selected(page: Elements, selector: str) -> set[int]:
    return {node.mem_id for node in page.tree.css(selector)}


def _has_the_verb(text: str) -> bool:
    return bool(re.search(rf"\b{actions.DELETE}\b", text, re.I))


def _segments(url: str) -> list[str]:
    return path_of(url).partition("?")[0].strip("/").split("/")
