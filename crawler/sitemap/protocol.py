"""The sitemap protocol's names, and its rules for single values. The validator and the writer share them.

The limits on a video's fields are those of Google's video schema and its documentation.
"""

import re
from collections.abc import Callable

from crawler import limits
from crawler.model.extensions import Article, Field, Video
from crawler.web import dates
from crawler.web.languages import is_news_language
from crawler.web.urls import normalise

NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
EXTENSIONS = {
    "xhtml": "http://www.w3.org/1999/xhtml",
    "image": "http://www.google.com/schemas/sitemap-image/1.1",
    "video": "http://www.google.com/schemas/sitemap-video/1.1",
    "news": "http://www.google.com/schemas/sitemap-news/0.9",
}
# Every file that we write has this at its top, so that a later run does not take it for the site's own.
SIGNATURE = "<!-- Written by sitechart -->"

# A line break inside an address shows that other text, such as a PHP warning, got into it. A URL parser would drop the
# break and so make up a URL.
is_unbroken = re.compile(r"[^\x00-\x1f]+").fullmatch
is_absolute = re.compile(r"https?://[^\s/?#\x00-\x1f\x7f-\x9f][^\x00-\x1f\x7f-\x9f\u2028\u2029]*", re.I).fullmatch


def _within(low: float, high: float, pattern: str = r"[0-9]{1,18}") -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text) and low <= float(text) <= high


is_priority = _within(0, 1, r"\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_yes_or_no = re.compile("yes|no|Yes|No|YES|NO").fullmatch
# In the schema's order, without the fields that Google has retired.
VIDEO_FIELDS: dict[str, Callable[[str], object]] = {
    "thumbnail_loc": is_absolute,
    "title": bool,
    "description": bool,
    "content_loc": is_absolute,
    "player_loc": is_absolute,
    "duration": _within(1, 28_800),  # eight hours
    "expiration_date": dates.parse,
    "rating": _within(0, 5, r"[0-9](?:\.[0-9]+)?"),
    "view_count": _within(0, 1e18),
    "publication_date": dates.parse,
    "tag": bool,
    "family_friendly": _yes_or_no,
    "restriction": re.compile("[A-Z]{2}(?: +[A-Z]{2})*").fullmatch,
    "requires_subscription": _yes_or_no,
    "uploader": lambda text: 0 < len(text) <= 255,
    "platform": re.compile("(?:web|mobile|tv)(?: (?:web|mobile|tv))*").fullmatch,
    "live": _yes_or_no,
}
_LONGEST_TEXTS = {"title": 100, "description": 2_048}
_MOST_TAGS = 32


def _is_valid(field: Field, page: str) -> bool:
    relationship = dict(field.attributes).get("relationship")
    if field.name in ("restriction", "platform") and relationship not in ("allow", "deny"):
        return False
    if field.name in ("content_loc", "player_loc") and field.text == page:
        return False
    return bool(VIDEO_FIELDS[field.name](field.text))


def _missing(names: set[str]) -> list[str]:
    missing = [name for name in ("thumbnail_loc", "title", "description") if name not in names]
    return missing if names & {"content_loc", "player_loc"} else [*missing, "content_loc or player_loc"]


def video_faults(video: Video, page: str) -> list[str]:
    known = [field for field in video if field.name in VIDEO_FIELDS]
    faults = [f"no {name}" for name in _missing({field.name for field in known})]
    faults += [f"{field.name} is {field.text[:100]!r}" for field in known if not _is_valid(field, page)]
    if any(field.name == "description" and len(field.text) > _LONGEST_TEXTS["description"] for field in known):
        faults.append("a description of over 2,048 characters")
    if sum(field.name == "tag" for field in known) > _MOST_TAGS:
        faults.append(f"more than {_MOST_TAGS} tags")
    return faults


def valid_video(video: Video, page: str) -> Video | None:
    """The video as the schema takes it, without its invalid fields. None if it then lacks a required one."""
    fields: list[Field] = []
    for name in VIDEO_FIELDS:
        valid = [field for field in video if field.name == name and _is_valid(field, page)]
        fields += filter(None, map(_for_schema, valid[: _MOST_TAGS if name == "tag" else 1]))
    return None if _missing({field.name for field in fields}) else tuple(fields)


def _for_schema(field: Field) -> Field | None:
    name = field.name
    text = field.text
    attributes = dict(field.attributes)
    if name.endswith("_loc"):
        text = normalise(text) or ""
    elif name.endswith("_date"):
        text = dates.w3c(dates.parse(text))
    elif len(text := plain(text)) > _LONGEST_TEXTS.get(name, len(text)):
        text = text[: _LONGEST_TEXTS[name] - 1].rstrip() + "…"
    kept = {}
    if name in ("restriction", "platform"):
        kept["relationship"] = attributes["relationship"]
    elif name == "uploader" and (info := normalise(attributes.get("info", ""))):
        kept["info"] = info
    return Field(name, text, tuple(kept.items())) if text else None


def article_faults(article: Article) -> list[str]:
    present = {"publication name": article.publication, "date": article.published, "title": plain(article.title)}
    faults = [f"no {name}" for name, value in present.items() if not value]
    if not is_news_language(article.language):
        faults.append(f"the language is {article.language[:20]!r}" if article.language else "no language")
    return faults


def is_news(article: Article, now: float) -> bool:
    """Whether an article is recent enough for a news sitemap."""
    return now - limits.NEWS_AGE <= article.published and not dates.is_future(article.published, now)


_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """One line of text that XML can hold."""
    return " ".join(_NOT_XML.sub(" ", text).split())
