"""A page's main content, and the fingerprints taken of it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import unquote

from selectolax.lexbor import LexborNode
from xxhash import xxh3_64_intdigest as digest

from crawler.model.pages import Fingerprints
from crawler.web import traps
from crawler.web.elements import NEVER_CONTENT, Elements
from crawler.web.urls import path_of

# Without a main element, the frame around the content has to be told by its usual names.
_FRAME = (
    "body>header,body>div>header,[role=banner],[role=navigation],[role=contentinfo],[role=complementary],"
    "#header,#footer,#nav,#sidebar,.footer,.site-header,.site-footer,.navbar,.sidebar"
)
_MOUNTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
# What a shell says while it waits, with the spaces squeezed out.
_PLACEHOLDER = re.compile(
    rb"(?i)loading\W*(?:pleasewait\W*)?$|^loading.{0,30}(?:\.\.\.|\xe2\x80\xa6)$"
    rb"|(?:enable|requires?|needs?|without|turnon)javascript|javascript(?:is)?(?:required|disabled|enabled)"
)
_SPACE = b" \t\r\n\f"
_QUERY = re.compile(r"\?(.{0,2000})")


def _squeezed(text: str) -> bytes:
    return text.encode().translate(None, _SPACE)


class Content:
    """Reading the content removes the rest from the tree, so it comes after all other extraction."""

    def __init__(self, page: Elements, selector: str | None, ignored: Sequence[str]) -> None:
        self._page, tree = page, page.tree
        if ignored:
            _remove(tree.css(",".join(ignored)))
        self._parts = tree.css(selector) if selector else []
        noise = ("script", "style") if self._parts else NEVER_CONTENT
        if not self._parts and (main := next(iter(page.named["main"]), None) or tree.css_first("[role=main]")):
            self._parts = [main]
        for name in noise:
            _remove(page.named[name])
        if not self._parts and tree.body:
            self._parts = [tree.body]
            _remove(tree.body.css(_FRAME))
        self.text = _squeezed("".join([part.text_lexbor() for part in self._parts]))

    def is_shell(self) -> bool:
        """Whether scripts have yet to fill the page."""
        tree = self._page.tree
        if len(self.text) > 100 or all("json" in node.attrs.sget("type") for node in self._page.named["script"]):
            return False
        if not self.text:
            return not any(part.css_first("img,video,iframe,form,a") for part in self._parts)
        if _PLACEHOLDER.search(self.text):
            return True
        return any(not mount.css_first("a,img,h1") for mount in tree.css(_MOUNTS)[:1])

    def prints(self, url: str, title: str, repeats: bool) -> Fingerprints:
        """`repeats`: whatever its text, the page adds nothing to the set."""
        text = _squeezed(title) + b"\0" + self.text
        images = b""
        if self._page.named["img"]:
            sources = [node.attrs.sget("src") for part in self._parts for node in part.css("img")]
            images = " ".join([source.partition("?")[0] for source in sources]).encode()
        path = path_of(url)
        plain = text
        if len(path) > 1:
            plain = plain.replace(path.encode(), b"")
            if "%" in path:
                plain = plain.replace(_squeezed(unquote(path)), b"")
        template_hash = 0
        if has_kin := traps.has_kin(url):
            masked = b"" if repeats else text + images.hex().encode().translate(_LETTERS)
            for echo in traps.echoes(url)[:32]:
                masked = masked.replace(_squeezed(echo) or b"\0", b"")
            template_hash = digest(masked.translate(None, b"0123456789"))
        content = digest(text)
        links = _without_tokens("\n".join(self._page.follow), url if has_kin else "").encode()
        body = digest(links + images, content)
        # With no text to go by, only a page that is the same throughout is alike.
        soft404_hash = body if not self.text else content if len(plain) == len(text) else digest(plain)
        return Fingerprints(content, body, soft404_hash, template_hash)


# Numbered images make numbered pages different, so their names are spelt without digits before digits are dropped.
_LETTERS = bytes.maketrans(b"0123456789", b"GHIJKLMNOP")


def _remove(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def _without_tokens(hrefs: str, url: str) -> str:
    """Links without what may be minted for each visit: tokens, and parameters that the page's own URL hands on."""
    if url and traps.TOKEN.search(url):
        hrefs = traps.TOKEN.sub("", hrefs)
    handed_on = frozenset(pair.partition("=")[0] for pair in url.partition("?")[2].split("&")) if "?" in url else None
    return _QUERY.sub(lambda query: _lasting(query[1], handed_on), hrefs)


@lru_cache(maxsize=1024)
def _lasting(query: str, handed_on: frozenset[str] | None) -> str:
    pairs = (pair for pair in query.split("&") if not (handed_on and pair.partition("=")[0] in handed_on))
    return "".join(f"&{pair}" for pair in pairs if not traps.TOKEN.search(pair))
