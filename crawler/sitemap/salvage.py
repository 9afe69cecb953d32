"""Entries from XML that is not well-formed.

lxml's `recover=True` drops what follows a bare ampersand, and so makes up URLs. Here each entry is cut out, repaired in
ways that cannot change its meaning, and parsed strictly. An entry whose address is in doubt is left out.

Only one entry is in hand at a time, so the memory needed does not grow with their number.
"""

import re
from collections.abc import Iterator
from html.entities import html5
from itertools import chain, islice, pairwise

from lxml import etree

_CDATA = r"<!\[CDATA\[(?:.*?\]\]>|.*)"
_COMMENT = re.compile(rf"{_CDATA}|(<!--(?:.*?-->|.*))", re.S)
_AMPERSAND = re.compile(rf"{_CDATA}|&(?:(#?\w{{1,32}});)?", re.S)
_PREFIX = re.compile(r"(?<=[<\s/])[A-Za-z][\w.-]{0,32}:(?=[A-Za-z])")
_TAG = re.compile(rf"{_CDATA}|(<[^<>]*>)", re.S)
_LOC = re.compile(r"<loc(?:\s[^<>]*)?>(?:[^<]|<!\[CDATA\[[^\]]*\]\]>)*+</loc\s*>")
_EXTENSION = re.compile(r"<image\b.*?(?:</image>|\Z)", re.S)
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True)
_LONGEST_ENTRY = 2_000_000  # characters; room for a page's 1,000 images


def _reference(match: re.Match[str]) -> str:
    if match[0] == "&":
        return "&amp;"
    characters = html5.get(f"{match[1]};", "") if match[1] else ""
    return "".join(f"&#{ord(character)};" for character in characters) or match[0]


def _plain_tag(match: re.Match[str]) -> str:
    tag = match[1]
    if not tag:
        return match[0]
    return _PREFIX.sub("", re.sub(r"""\sxmlns[\w:]{0,40}=["'][^"']*["']""", "", re.sub("[“”„]", '"', tag)))


def _repaired(block: str) -> str:
    block = _COMMENT.sub(lambda match: "" if match[1] else match[0], block)
    return _AMPERSAND.sub(_reference, _TAG.sub(_plain_tag, block))


def _parsed(text: str) -> etree._Element | None:
    try:
        return etree.fromstring(text, _PARSER)
    except (etree.XMLSyntaxError, ValueError):
        return None


def _starts(text: str, name: str) -> Iterator[int]:
    """Where each element of that name begins, outside comments and CDATA."""
    pattern = rf"{_CDATA}|<!--(?:.*?-->|.*)|(<)(?:[\w.-]{{1,32}}:)?{name}(?=[\s>/])"
    return (match.start() for match in re.finditer(pattern, text, re.S) if match[1])


def elements(text: str, name: str, skip: int) -> Iterator[etree._Element | None]:
    """Each element called `name` after the first `skip`, or None for one that is lost."""
    line = 1
    position = 0
    for start, end in pairwise(chain(islice(_starts(text, name), skip, None), [len(text)])):
        line += text.count("\n", position, start)
        position = start
        block = _repaired(text[start : min(end, start + _LONGEST_ENTRY)])
        whole, closing, rest = block.partition(f"</{name}>")
        element = _parsed(whole + closing)
        # Where an entry's own tags are lost, its loc may stand in the block of the one before.
        locs = _LOC.findall(_EXTENSION.sub("", rest if element is not None else block))
        found = [element] if element is not None or not locs else []
        for each in chain(found, (_parsed(f"<{name}>{loc}</{name}>") for loc in locs)):
            if each is not None:
                each.sourceline = min(line, 65_535)  # type: ignore[misc]
            yield each
        if end - start > _LONGEST_ENTRY:
            yield None
