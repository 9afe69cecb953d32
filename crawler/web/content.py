"""A page's main content, and the fingerprints taken of it."""

import re
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh3_64_intdigest as digest

from crawler.model import Prints
from crawler.web import traps
from crawler.web.urls import path_of

_NEVER_CONTENT = "script,style,noscript,nav,footer,aside"
# Without a main element, the frame around the content has to be told by its usual names.
_FRAME = (
    "body>header,body>div>header,[role=banner],[role=navigation],[role=contentinfo],[role=complementary],"
    "#header,#footer,#nav,#sidebar,.footer,.site-header,.site-footer,.navbar,.sidebar"
)
_MOUNTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
_SPACE = b" \t\r\n\f"
_PAIR = re.compile(r"(?<=[?&])([^=&\n]{1,64})=[^&\n]*")


def _squeezed(text: str) -> bytes:
    return text.encode().translate(None, _SPACE)


class Content:
    """Reading the content removes the rest from the tree, so it comes after all other extraction."""

    def __init__(self, tree: LexborHTMLParser, selector: str | None, ignored: Sequence[str]) -> None:
        self._tree = tree
        if ignored:
            _remove(tree.css(",".join(ignored)))
        self._parts = tree.css(selector) if selector else []
        noise = "script,style" if self._parts else _NEVER_CONTENT
        if not self._parts:
            if main := tree.css_first("main") or tree.css_first("[role=main]"):
                self._parts = [main]
            elif tree.body:
                self._parts, noise = [tree.body], f"{noise},{_FRAME}"
        self._had_script = False
        for part in self._parts:
            removed = part.css(noise)
            self._had_script = self._had_script or any(node.tag == "script" for node in removed)
            _remove(removed)
        self.text = _squeezed("".join([part.text_lexbor() for part in self._parts]))

    def is_shell(self) -> bool:
        """Whether scripts have yet to fill the page."""
        tree = self._tree
        if len(self.text) > 100 or not (self._had_script or tree.css_first("script:not([type*=json])")):
            return False
        if not self.text:
            return not any(part.css_first("img,video,iframe,form,a") for part in self._parts)
        if re.search(rb"(?i)loading|javascript", self.text):
            return True
        return any(not mount.css_first("a,img,h1") for mount in tree.css(_MOUNTS)[:1])

    def prints(self, url: str, title: str, hrefs: Collection[str], has_images: bool, repeats: bool) -> Prints:
        """`repeats`: whatever its text, the page adds nothing to the set."""
        text = _squeezed(title) + b"\0" + self.text
        images = b""
        if has_images:
            sources = [node.attrs.sget("src") for part in self._parts for node in part.css("img")]
            images = " ".join([source.partition("?")[0] for source in sources]).encode()
        path = path_of(url)
        plain = text
        if len(path) > 1:
            plain = plain.replace(path.encode(), b"")
            if "%" in path:
                plain = plain.replace(_squeezed(unquote(path)), b"")
        shape = 0
        if traps.has_kin(url):
            masked = b"" if repeats else text + images.hex().encode().translate(_LETTERS)
            for echo in traps.echoes(url)[:32]:
                masked = masked.replace(_squeezed(echo) or b"\0", b"")
            shape = digest(masked.translate(None, b"0123456789"))
        content = digest(text)
        links = _without_tokens("\n".join(hrefs), url).encode()
        body = digest(links + images, content)
        # With no text to go by, only a page that is the same throughout is alike.
        likeness = body if not self.text else content if len(plain) == len(text) else digest(plain)
        return Prints(content, body, likeness, shape)


# Numbered images make numbered pages different, so their names are spelt without digits before digits are dropped.
_LETTERS = bytes.maketrans(b"0123456789", b"GHIJKLMNOP")


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def _without_tokens(hrefs: str, url: str) -> str:
    """Links without what may be minted for each visit: tokens, and parameters that the page's own URL hands on."""
    if traps.TOKEN.search(url):
        hrefs = traps.TOKEN.sub("", hrefs)
    if "?" not in hrefs:
        return hrefs
    own = set(_PAIR.findall(url))
    return _PAIR.sub(lambda pair: "" if pair[1] in own or traps.TOKEN.search(pair[0]) else pair[0], hrefs)
