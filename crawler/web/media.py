"""The images, videos and news article that a page declares, for the sitemap extensions.

They come from the page's main content, its JSON-LD and its Open Graph tags. A YouTube iframe and a VideoObject with the
same embed URL, for example, give one video with the fields of both. Nothing is made up: a missing field stays missing.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from html import unescape
from typing import Any

import msgspec
from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.model.extensions import Article, Field, Video
from crawler.model.findings import FindingCode
from crawler.model.pages import Note
from crawler.web import dates
from crawler.web.elements import Elements
from crawler.web.languages import news_language
from crawler.web.links import Resolver

Thing = dict[str, Any]  # a JSON-LD object
LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy")
SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
# One "address 640w" of a srcset. The address may hold commas: it ends at white space, and its size runs to the next
# comma.
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)?[^,]*)")
# //<![CDATA[, /*<![CDATA[*/ or <!--.
_JSON_WRAPPER = re.compile(r"\A(?:(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)\s*(?:\*/)?\s*)")
_JSON_WRAPPER_END = ("]]>*/", "]]> */", "]]>", "-->")
_PIXEL = re.compile(r"\s*[012](?:px)?\s*")  # the width or height of a tracking pixel or a spacer
# ISO 8601, such as PT1H2M30S: days, hours, minutes and seconds.
_DURATION = re.compile(r"P(?:0Y0M)?(?:(\d{1,9})D)?T?(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})(?:\.\d+)?S)?")
_YOUTUBE = re.compile(r"https?://(?:www\.)?youtube(?:-nocookie)?\.com/embed/(?!videoseries)([\w-]+)")
_VIMEO = re.compile(r"https?://player\.vimeo\.com/video/(\d+)")
_ENDLESS_REFERENCE = re.compile(r"&#[0-9]{20,};?")
_TITLE_SEPARATORS = (" | ", " - ", " – ", " — ", " · ", " • ", " » ", " :: ", " / ", ": ", "|", "｜")
_ARTICLES = ("Article", "BlogPosting")  # endings of types, so NewsArticle is one
# More images are kept than a sitemap may list, because the audit drops those that are broken or blocked for Google.
_MOST_IMAGES = 5 * limits.PAGE_IMAGES


def things(scripts: list[LexborNode], notes: list[Note]) -> list[Thing]:
    """The objects of the page's JSON-LD, outermost first. The first script that does not parse gets a note."""
    queue: list[Any] = []
    faults = []
    for script in scripts:
        if "ld+json" in script.attrs.sget("type").lower() and (text := _unwrapped(script.text_lexbor())):
            value, fault = _parsed(text)
            queue.append(value)
            if fault:
                faults.append(Note(FindingCode.STRUCTURED_DATA_INVALID, f"its JSON-LD does not parse: {fault}"))
    notes += faults[:1]
    for value in queue:
        if isinstance(value, dict | list):
            children = value.values() if isinstance(value, dict) else value
            queue.extend(child for child in children if isinstance(child, dict | list))
    return [value for value in queue if isinstance(value, dict)]


def _parsed(text: str) -> tuple[Any, str]:
    """The value of some JSON, or None if it is beyond repair, and what is wrong with the text."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text), ""
    # The standard library takes 1.6 times as long on a product graph of 5 KB, so it is only the second choice. But it
    # names the place of a fault, and takes a lone surrogate, which JSON's grammar allows.
    fault = ""
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = str(error)[:150]
    try:
        lenient = json.dumps(json.loads(text, strict=False), ensure_ascii=False)  # a raw line end is a common slip
        return json.loads(lenient.encode(errors="replace")), fault
    except (ValueError, RecursionError):
        return None, fault


def _unwrapped(script: str) -> str:
    """Without the CDATA or comment marks that old templates put around a script."""
    text = script.strip()
    if wrapper := _JSON_WRAPPER.match(text):
        end = next((mark for mark in _JSON_WRAPPER_END if text.endswith(mark)), "")
        text = text[wrapper.end() :].removesuffix(end).rstrip("/* \t\r\n")
    return text


def _string(value: Any) -> str:
    """The text in a JSON-LD value, which may also be a list of values or an object that holds one."""
    while value and isinstance(value, list | dict):
        if isinstance(value, list):
            value = value[0]
        else:
            value = next(filter(None, map(value.get, ("@value", "url", "contentUrl", "alternateName"))), "")
    return value.strip() if isinstance(value, str) else ""


def _text(value: Any) -> str:
    """Sites escape the text of JSON-LD as if it were HTML. `unescape` raises on a reference of very many digits."""
    return unescape(_ENDLESS_REFERENCE.sub("\ufffd", _string(value)))


def _is_a(thing: Thing, *suffixes: str) -> bool:
    kinds = thing.get("@type")
    return any(str(kind).endswith(suffixes) for kind in (kinds if isinstance(kinds, list) else [kinds]))


def candidates(srcset: str) -> list[tuple[str, float]]:
    """Each address in a srcset, with its width or density."""
    return [(href.rstrip(","), float(size or 1)) for href, size in _SRCSET_CANDIDATE.findall(srcset)]


def is_pixel(image: LexborNode) -> bool:
    return any(_PIXEL.fullmatch(image.attrs.sget(side)) for side in ("width", "height"))


def _largest(node: LexborNode) -> str:
    for name in SOURCE_SETS:
        if found := candidates(node.attrs.sget(name)):
            return max(found, key=lambda candidate: candidate[1])[0]
    return ""


def _addresses(image: LexborNode) -> Iterator[str]:
    """Where an image may be, best first. Beside a lazy-loading attribute, src is a placeholder."""
    yield from map(image.attrs.sget, (*LAZY_SOURCES, "src"))
    yield _largest(image)
    if (parent := image.parent) and parent.tag == "picture":
        yield from map(_largest, parent.css("source"))


def content_images(parts: Sequence[LexborNode], resolve: Resolver) -> tuple[str, ...]:
    """One address for each image in the page's main content."""
    found: dict[str, None] = {}
    for image in (node for part in parts for node in part.css("img") if not is_pixel(node)):
        if url := next(filter(None, map(resolve.resource, filter(None, _addresses(image)))), None):
            found[url] = None
    return tuple(found)[:_MOST_IMAGES]


def _seconds(duration: str) -> str:
    if not (match := _DURATION.fullmatch(duration)):
        return duration
    return str(sum(int(part or 0) * unit for part, unit in zip(match.groups(), (limits.DAY, 3600, 60, 1))))


def _declared_videos(objects: list[Thing], meta: Mapping[str, str]) -> Iterator[dict[str, str]]:
    for thing in objects:
        if _is_a(thing, "VideoObject"):
            yield {
                "thumbnail_loc": _string(thing.get("thumbnailUrl") or thing.get("thumbnail")),
                "title": _text(thing.get("name")),
                "description": _text(thing.get("description")),
                "content_loc": _string(thing.get("contentUrl")),
                "player_loc": _string(thing.get("embedUrl")),
                "duration": _seconds(_string(thing.get("duration"))),
                "publication_date": _string(thing.get("uploadDate")),
            }
    if address := next(filter(None, map(meta.get, ("og:video:secure_url", "og:video:url", "og:video"))), None):
        is_file = meta.get("og:video:type", "").startswith("video/") or address.endswith((".mp4", ".webm", ".mov"))
        yield {"content_loc" if is_file else "player_loc": address, "thumbnail_loc": meta.get("og:image", "")}


def _embedded_videos(
    parts: Sequence[LexborNode], resolve: Resolver, meta: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    for node in (node for part in parts for node in part.css("video,iframe")):
        attributes = node.attrs
        address = attributes.sget("data-src") or attributes.sget("src")
        video = {"title": attributes.sget("title")}
        if node.tag == "video":
            if not address and (source := node.css_first("source[src]")):
                address = source.attrs.sget("src")
            # A muted loop without controls is decoration.
            if address and not ("muted" in attributes and "loop" in attributes and "controls" not in attributes):
                yield video | {"content_loc": address, "thumbnail_loc": attributes.sget("poster")}
        elif youtube := _YOUTUBE.match(resolve(address) or ""):
            video["title"] = video["title"].removeprefix("YouTube video player")
            yield video | {"player_loc": address, "thumbnail_loc": f"https://i.ytimg.com/vi/{youtube[1]}/hqdefault.jpg"}
        elif _VIMEO.match(resolve(address) or ""):
            yield video | {"player_loc": address, "thumbnail_loc": meta.get("og:image", "")}


def identities(video: Mapping[str, str]) -> set[str]:
    """What identifies a video: its id on YouTube or Vimeo, else its URLs. Two descriptions of it share one of these."""
    urls = filter(None, map(video.get, ("content_loc", "player_loc")))
    return {match[1] if (match := _YOUTUBE.match(url) or _VIMEO.match(url)) else url for url in urls}


def content_videos(
    parts: Sequence[LexborNode], resolve: Resolver, objects: list[Thing], meta: Mapping[str, str], title: str
) -> tuple[Video, ...]:
    """Each video that is declared or in the main content, once. One with no title or description gets the page's."""
    found: list[dict[str, str]] = []
    known: dict[str, dict[str, str]] = {}
    for raw in (*_declared_videos(objects, meta), *_embedded_videos(parts, resolve, meta)):
        fields = {name: resolve(text) if name.endswith("_loc") else text for name, text in raw.items() if text}
        video = {name: text for name, text in fields.items() if text}
        keys = identities(video)
        if same := next((known[key] for key in keys if key in known), None):
            same.update(video | same)  # the earlier description wins where both have a field
        else:
            found.append(video)
        known.update(dict.fromkeys(keys, same or video))
    fallback = {
        "title": meta.get("og:title") or title,
        "description": meta.get("og:description") or meta.get("description", ""),
    }
    return tuple(tuple(Field(name, text) for name, text in (fallback | video).items() if text) for video in found)


def article(page: Elements, objects: list[Thing], meta: Mapping[str, str], title: str) -> Article | None:
    """The page as a news article. None if it has no date of publication. JSON-LD with several headlines is ignored."""
    articles = [thing for thing in objects if _is_a(thing, *_ARTICLES) and "datePublished" in thing]
    thing = articles[0] if len({_string(each.get("headline")) for each in articles}) == 1 else {}
    if not (published := dates.parse(_string(thing.get("datePublished")) or meta.get("article:published_time", ""))):
        return None
    root = page.tree.root
    tags = (_string(thing.get("inLanguage")), root.attrs.sget("lang") if root else "", meta.get("og:locale"))
    language = next(filter(None, (news_language(tag) for tag in tags if tag)), "")
    headline = _text(thing.get("headline")) or meta.get("og:title") or title
    return Article("", language, published, without_site_name(headline, meta.get("og:site_name", "")))


def without_site_name(title: str, name: str) -> str:
    """Google News wants the headline alone, not "Bridge opens | The Times"."""
    title = " ".join(title.split())
    if not (name := " ".join(name.split())):
        return title
    for separator in _TITLE_SEPARATORS:
        prefix = name + separator
        suffix = separator + name
        if title[-len(suffix) :].lower() == suffix.lower():
            return title[: -len(suffix)]
        if title[: len(prefix)].lower() == prefix.lower():
            return title[len(prefix) :]
    return title
