"""Entries from XML that is not well-formed.

lxml's `recover=True` drops what follows a bare ampersand, and so makes up URLs. Here each entry is cut out, mended in
ways that cannot change its meaning, and parsed strictly. An entry whose address is in doubt is left out.
"""

import re
from collections.abc import Iterator
from html.entities import html5

from lxml import etree

_COMMENT = re.compile(r"<!\[CDATA\[(?:.*?\]\]>|.*)|(<!--(?:.*?-->|.*))", re.S)
_AMPERSAND = re.compile(r"<!\[CDATA\[(?:.*?\]\]>|.*)|&(?:(#?\w{1,32});)?", re.S)
_PREFIX = re.compile(r"(?<=[<\s/])[A-Za-z][\w.-]{0,32}:(?=[A-Za-z])")
_TAG = re.compile(r"<!\[CDATA\[(?:.*?\]\]>|.*)|(<[^<>]*>)", re.S)
_LOC = re.compile(r"<loc(?:\s[^<>]*)?>(?:[^<]|<!\[CDATA\[[^\]]*\]\]>)*+</loc\s*>")
_EXTENSION = re.compile(r"<image\b.*?(?:</image>|\Z)", re.S)
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True)


def _reference(match: re.Match[str]) -> str:
    if match[0] == "&":
        return "&amp;"
    characters = html5.get(f"{match[1]};", "") if match[1] else ""
    return "".join(f"&#{ord(character)};" for character in characters) or match[0]


def _plain_tag(match: re.Match[str]) -> str:
    tag = match[1]
    if not tag:
        return match[0]
    return _PREFIX.sub("", re.sub(r"""\sxmlns[\w:]*=["'][^"']*["']""", "", re.sub("[“”„]", '"', tag)))


def _parsed(text: str) -> etree._Element | None:
    try:
        return etree.fromstring(text, _PARSER)
    except (etree.XMLSyntaxError, ValueError):
        return None


def elements(text: str, name: str, skip: int) -> Iterator[etree._Element | None]:
    """Each element called `name` after the first `skip`, or None for one that is lost."""
    text = _COMMENT.sub(lambda match: "\n" * match[1].count("\n") if match[1] else match[0], text)
    starts = [match.start() for match in re.finditer(rf"<(?:[\w.-]{{1,32}}:)?{name}(?=[\s>/])", text)]
    line, position = 1, 0
    for start, end in list(zip(starts, [*starts[1:], len(text)]))[skip:]:
        line, position = line + text.count("\n", position, start), start
        block = _AMPERSAND.sub(_reference, _TAG.sub(_plain_tag, text[start:end]))
        whole, closing, rest = block.partition(f"</{name}>")
        element = _parsed(whole + closing)
        # Where an entry's own tags are lost, its loc may stand in the block of the one before.
        locs = _LOC.findall(_EXTENSION.sub("", rest if element is not None else block))
        found = [element] if element is not None or not locs else []
        for each in found + [_parsed(f"<{name}>{loc}</{name}>") for loc in locs]:
            if each is not None:
                each.sourceline = min(line, 65_535)  # type: ignore[misc]
            yield each
