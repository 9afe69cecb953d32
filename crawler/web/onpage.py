"""What a page says about itself for people and search results: its markup facts, length, and values asked for."""

from collections.abc import Mapping, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler import limits
from crawler.config import extraction_of
from crawler.model.facts import Markup
from crawler.web.elements import Elements

_LONGEST_TEXT = 2_000  # characters: far more than a search result shows, and a bound on what a page can make us store
_UNREAD = frozenset({"script", "style", "svg", "template", "noscript"})
# The elements at whose edges a word ends. Any other, such as `b`, can stand in the middle of one.
_BLOCKS = frozenset({
    "address", "article", "blockquote", "br", "button", "caption", "dd", "details", "div", "dl", "dt", "fieldset",
    "figcaption", "figure", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "img", "legend", "li", "ol",
    "option", "p", "pre", "rt", "section", "select", "summary", "table", "td", "textarea", "th", "tr", "ul",
})  # fmt: skip
_BLOCK_IDS = frozenset(LexborHTMLParser("").create_node(name).tag_id for name in _BLOCKS)

_SOFT_HYPHEN = "\N{SOFT HYPHEN}".encode()
_THAI_WORD = 5  # characters, roughly

# Words are counted by classes of UTF-8 bytes: 36 µs for a page of the JDK's documentation, where a regex takes 187.
# `x` is a letter, and `c` begins a Chinese or Japanese character, which counts as a word. Punctuation and the later
# bytes of a character are dropped. So "Hi, 世界" becomes "xx cc", which has three words.
_CLASSES = bytes(
    ord("c") if 0xE3 <= byte <= 0xE9 else ord(" ") if byte <= 32 or byte == 0xC2 else ord("x") for byte in range(256)
)
_DROPPED = bytes([*(byte for byte in range(33, 128) if not chr(byte).isalnum()), *range(0x80, 0xC0), 0xE2, 0xEF])

# Every release has written this style sheet, so the page can be told by it.
HTML_SITEMAP_STYLE = (
    ":root{color-scheme:light dark}body{font:1rem/1.6 system-ui,sans-serif;max-width:60rem;margin:2rem auto;"
    "padding:0 1rem}ul{columns:22rem;padding-left:1.2rem}li{break-inside:avoid;overflow-wrap:anywhere}"
)


def read_markup(page: Elements, meta: Mapping[str, str]) -> Markup:
    """`meta` has the content of each meta element, by its name in lower case."""
    return Markup(
        title=page.title() or None,
        description=one_line(meta.get("description")),
        h1=first_heading(page),
        lang=language(page),
    )


def one_line(text: str | None) -> str | None:
    return " ".join((text or "")[:_LONGEST_TEXT].split()) or None


def visible_text(node: LexborNode) -> str | None:
    """The text of an element as it reads: without scripts and icons, and with a space where a line or cell ends."""
    if (child := node.first_child) is None or (child.is_text_node and child.next is None):
        return one_line(node.text_lexbor())
    pieces: list[str] = []
    waiting: list[LexborNode | None] = [*node.iter(include_text=True)]  # None stands for the end of a block
    waiting.reverse()
    while waiting and len(pieces) < _LONGEST_TEXT:
        if (each := waiting.pop()) is None:
            pieces.append(" ")
        elif each.is_text_node:
            pieces.append(each.text_content or "")
        elif each.tag not in _UNREAD:
            children = list(each.iter(include_text=True))[::-1]
            waiting += [None, *children, None] if each.tag in _BLOCKS else children
    return one_line("".join(pieces))


def first_heading(page: Elements) -> str | None:
    """The text of the first h1 that has any. That of a logo is its alt."""
    for node in page.named["h1"]:
        if text := visible_text(node):
            return text
        if (image := node.css_first("[alt]")) and (text := one_line(image.attrs.sget("alt"))):
            return text
    return None


def language(page: Elements) -> str | None:
    root = page.tree.root
    attributes = root.attributes if root else {}
    return one_line(attributes.get("lang") or attributes.get("xml:lang"))


def words_in(parts: Sequence[LexborNode]) -> int:
    """Puts spaces into the tree, so that the parser's own text has one wherever a word ends."""
    for node in [node for part in parts for node in part.traverse() if node.tag_id in _BLOCK_IDS]:
        if (before := node.prev) is not None and not before.is_empty_text_node:
            node.insert_before(" ")
        if (after := node.next) is not None and not after.is_empty_text_node:
            node.insert_after(" ")
    return count_words(" ".join([part.text_lexbor() for part in parts]).encode())


def count_words(text: bytes) -> int:
    if b"\xc2" in text:
        text = text.replace(_SOFT_HYPHEN, b"")
    classes = text.translate(_CLASSES, _DROPPED)
    words = classes.count(b" x") + classes.startswith(b"x") + (classes.count(b"c") if b"c" in classes else 0)
    if b"\xe0" in text:  # Thai has no spaces between its words either
        words += (text.count(b"\xe0\xb8") + text.count(b"\xe0\xb9")) // _THAI_WORD
    return words


def extracted(page: Elements, rules: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The name and value of each match of each --extract rule."""
    found = []
    for name, selector, attribute in map(extraction_of, rules):
        values = (_value(node, attribute) for node in page.tree.css(selector)[: limits.EXTRACTED_VALUES])
        found += [(name, value) for value in values if value is not None]
    return tuple(found)


def _value(node: LexborNode, attribute: str) -> str | None:
    if attribute:
        attributes = node.attributes
        return (one_line(attributes[attribute]) or "") if attribute in attributes else None
    return visible_text(node) or ""


def is_our_html_sitemap(html: str) -> bool:
    """The sitemap.html that we publish links to every published URL. If that counted, no page could be an orphan."""
    return html.find(HTML_SITEMAP_STYLE, 0, 1_000) >= 0
