"""Links that give away by their markup, their text or their place that they act, where the address leaves it open.

| The link                                       | Example                                       | Is taken to |
|------------------------------------------------|-----------------------------------------------|-------------|
| asks for confirmation, and speaks of deleting  | `<a href=/x/k onclick="confirm(..)">Delete`   | delete      |
| asks for confirmation, in whatever language    | `<a href=/x/k data-confirm="..">Kustuta`      | maybe act   |
| reads "Delete", and its address names a thing  | `<a href="/x?n=7">Delete`                     | maybe act   |
| shows a bin, with at most one word             | `<a href=/x/7><i class="fa fa-trash"></i>`    | maybe act   |
| is the verb beside a page that is at hand      | `/posts/hello/delete` on `/posts/hello`       | maybe act   |

Class names and icons are in English whatever the site's language, so the bin tells where no known verb does.
The frontier never requests the first kind, and the others only if a seed or the site's sitemap names them.
"""

import re

from selectolax.lexbor import LexborNode

from crawler.model.pages import ActionLinks
from crawler.web import actions
from crawler.web.elements import Elements
from crawler.web.urls import path_of

_ASKS_FIRST = (
    "a:is([onclick*='confirm(' i],[onclick*='return confirm' i],[data-confirm],[data-turbo-confirm],"
    "[data-toggle=confirmation])"
)
_BIN = (
    ":is([class*=trash i],[class*=delete i],[data-feather*=trash],[data-lucide*=trash],[data-icon*=trash],"
    "[title^=delete i],[aria-label^=delete i],"  # the name of an icon that is drawn in place
    "img[src*='/trash.' i],img[src*='delete.' i],use[href*=trash],use[href*=delete])"
)
_SHOWS_A_BIN = f"a:is({_BIN},:has({_BIN}))"
_DANGER = "a[class*=danger]"  # the red button of CSS frameworks
# With one of these a script sends another request, and the address itself only shows the thing.
_OTHER_METHOD = frozenset({"data-method", "data-turbo-method"})
# "Delete your account" is as often the title of a help page, so a longer label counts only beside the verb.
_DELETE_LABEL = re.compile(r"\W{0,9}(?:delete|destroy|move to trash)(?: this \w+| permanently)?\W{0,9}", re.I)
_NAMES_A_THING = re.compile(r"\?.|/\d+(?:/|$)")
_STATIC_PAGE = (".html", ".htm")  # such as the page of a manual about a method called delete
_MOST_REMEMBERED = 30_000


class ActionLinkFinder:
    """Pages repeat each other's links, so what each address says is remembered."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._with_verb: set[str] = set()
        self._with_thing: set[str] = set()

    def find(self, url: str, page: Elements, links: dict[str, LexborNode], texts: str) -> ActionLinks | None:
        """`links` are those of the page at `url` to the site. `texts` has their texts, with NUL between them."""
        self._learn(links)
        with_verb = self._with_verb.intersection(links)
        asking = _selected(page, _ASKS_FIRST) if page.may_ask_to_confirm else set()
        bins = set() if self._with_thing.isdisjoint(links) else _bins(page)
        has_label = any(map(texts.lower().__contains__, ("delete", "destroy", "trash")))
        if not (with_verb or asking or bins or has_label):
            return None
        at_hand = {_segments(each)[-1] for each in (url, *links) if each not in with_verb} if with_verb else set()
        found = ActionLinks([], [])
        for (link, node), text in zip(links.items(), texts.split("\0")):
            is_bin = bool(bins) and node.mem_id in bins and len(text.split()) < 2
            if asking and node.mem_id in asking:
                speaks_of_deleting = is_bin or link in with_verb or _has_the_verb(text)
                kind = found.deleting if speaks_of_deleting else found.doubtful
            elif is_bin and link in self._with_thing:
                kind = found.deleting if link in with_verb else found.doubtful
            elif not link.endswith(_STATIC_PAGE) and _may_delete(link, text, at_hand, has_verb=link in with_verb):
                kind = found.doubtful
            else:
                continue
            is_harmless = link not in with_verb and not _OTHER_METHOD.isdisjoint(node.attributes)
            if not is_harmless and not actions.action_of(link, logged_in=False):  # else its address is enough
                kind.append(link)
        return found if found.deleting or found.doubtful else None

    def _learn(self, links: dict[str, LexborNode]) -> None:
        if len(self._known) > _MOST_REMEMBERED:
            for remembered in (self._known, self._with_verb, self._with_thing):
                remembered.clear()
        new = set(links).difference(self._known)
        self._known |= new
        self._with_verb.update(filter(actions.names_deleting, new))
        self._with_thing.update([link for link in new if _NAMES_A_THING.search(path_of(link))])


def _may_delete(link: str, text: str, at_hand: set[str], *, has_verb: bool) -> bool:
    """`at_hand` has the last segment of the page's own address, and of each of its other links."""
    if not has_verb:
        return bool(_DELETE_LABEL.fullmatch(text) and _NAMES_A_THING.search(path_of(link)))
    segments = _segments(link)
    is_icon = not any(map(str.isalpha, text))
    has_object = len(segments) > 2 or (len(segments) == 2 and _has_the_verb(segments[0]))  # unlike /sql/delete
    return not at_hand.isdisjoint(segments[-2:]) or (has_object and (is_icon or _has_the_verb(text)))


def _bins(page: Elements) -> set[int]:
    """A red button with a cross or another sign, and no word, counts as a bin."""
    red = page.tree.css(_DANGER) if page.may_have_a_red_button else []
    crosses = {node.mem_id for node in red if not any(map(str.isalnum, node.text_lexbor()))}
    return crosses | _selected(page, _SHOWS_A_BIN) if page.may_show_a_bin else crosses


def _selected(page: Elements, selector: str) -> set[int]:
    return {node.mem_id for node in page.tree.css(selector)}


def _has_the_verb(text: str) -> bool:
    return bool(re.search(rf"\b{actions.DELETE}\b", text, re.I))


def _segments(url: str) -> list[str]:
    return path_of(url).partition("?")[0].strip("/").split("/")
