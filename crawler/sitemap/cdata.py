"""Comments and CDATA sections in damaged XML.

What looks like a tag inside one is not a tag. But one that lacks its end must not swallow the entries after it:

    <url><loc><![CDATA[/a</loc></url>  <url><loc><![CDATA[/b]]></loc></url>

An XML parser reads one long address here. We take the first CDATA section to end at its `</loc>`, lose /a and keep /b.
"""

import re
from io import StringIO
from xml.sax.saxutils import escape

_COMMENT, _CDATA = "<!--", "<![CDATA["
# Each runs to its end, which is group 1 or 2, or else to the next of its kind or the end of the file.
_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:(-->)|(?=<!--)|\Z)|<!\[CDATA\[.*?(?:(\]\]>)|(?=<!\[CDATA\[)|\Z)", re.S)
_OPENING = re.compile(r"<!--|<!\[CDATA\[")
_CDATA_BYTES = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|(?=(<!\[CDATA\[))|\Z)", re.S)
# Finds any CDATA section that opens inside another. Asking this first takes reading 50,000 entries with CDATA from 0.28
# s to 0.24 s.
_CDATA_IN_CDATA = re.compile(rb"<!\[CDATA\[(?:[^\[\]]++|\](?!\]>)|\[(?!CDATA\[))*+\[CDATA\[")
_LAST_START_TAG = re.compile(r"<([\w:.-]+)[^<>]*>[^<>]*$")
_ROOT_END = re.compile(r"</(?:[\w.-]{1,32}:)?(?:urlset|sitemapindex|channel|rss|RDF|feed)\b")
_TAG_LENGTH = 200  # how far back the start tag around a CDATA section is looked for
_NOT_XML = "\0"  # replaces what has no end, so that the text around it cannot parse as an address


def swallowing_cdata(content: bytes, entry: str) -> int | None:
    """The position of a CDATA section that lacks its end and runs into a later entry, if there is one.

    The end of the next CDATA section closes it, so the XML parser sees no fault. `entry` is the name of an entry's
    element.
    """
    if b"[" not in content or not _CDATA_IN_CDATA.search(content):
        return None
    entry_tag = re.compile(rf"[<:/]{entry}[\s>]".encode())
    return next(
        (each.start() for each in _CDATA_BYTES.finditer(content) if each[1] and entry_tag.search(each[0])), None
    )


def without_comments_and_cdata(text: str, entry: str) -> str:
    """The same lines without comments, and with CDATA as escaped text. `entry` is the name of an entry's element."""
    if not _OPENING.search(text):
        return text
    entry_tag = re.compile(rf"<(/?)(?:[\w.-]{{1,32}}:)?{entry}(?=[\s>])")
    plain = StringIO()
    position = 0
    while section := _COMMENT_OR_CDATA.search(text, position):
        start, end = section.span()
        plain.write(text[position:start])
        if section[2]:
            plain.write(escape(section[0][len(_CDATA) : -len("]]>")]))
        elif section[1]:
            plain.write("\n" * section[0].count("\n"))
        else:
            end = _end_of_unclosed(text, start, end, entry_tag)
            plain.write(_NOT_XML + "\n" * text.count("\n", start, end))
        position = end
    plain.write(text[position:])
    return plain.getvalue()


def _end_of_unclosed(text: str, start: int, latest: int, entry_tag: re.Pattern[str]) -> int:
    """Where a comment or CDATA section that has no end was most likely meant to end. That is at most `latest`."""
    is_cdata = text.startswith(_CDATA, start)
    around = is_cdata and _LAST_START_TAG.search(text, max(0, start - _TAG_LENGTH), start)
    if around and (end := text.find(f"</{around[1]}>", start, latest)) >= 0:
        return end
    content = start + len(_CDATA if is_cdata else _COMMENT)
    first = entry_tag.search(text, content, latest)
    if first and first[1]:  # it stands inside an entry, and cannot reach past that
        return content
    if latest == len(text) and not _ROOT_END.search(text, start):  # the file was cut inside it
        return latest
    if first and not text[content : first.start()].strip():  # an entry that was commented out
        following = entry_tag.search(text, first.end(), latest)
        return following.start() if following else latest
    return content
