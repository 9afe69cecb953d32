"""Robots directives, refreshes and Link headers, as Google and the HTML standard read them.

All robots meta tags and X-Robots-Tag headers add up, and the strictest rule wins. A rule counts if it is for every
crawler or for one of `AGENTS`: "otherbot: noindex" says nothing to us, and "googlebot: none" says noindex and nofollow.
"""

import re
from collections.abc import Iterator

from crawler.web import dates
from crawler.web.robots import TOKEN

AGENTS = frozenset({"robots", "googlebot", "bingbot", TOKEN})
NEWS_AGENT = "googlebot-news"
# These rules take a value after a colon, so they must not be read as the name of an agent.
_VALUED_RULES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_AGENT_PREFIX = re.compile(r"\s*([a-z][\w-]*)\s*:")
# The date may have a comma after its weekday.
_EXPIRY = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,)?[^,]*)", re.I)
_RULE_WITH_VALUE = re.compile(r"[\w-]{1,40}\s*:\s*\S*")  # it is removed first, since max-image-preview:none is not none
# The delay and the target in "5; url=/next". As in HTML, the separator may be a comma or a space, and url= is optional.
_REFRESH = re.compile(r"\s*(\d{1,9}|(?=\.))[\d.]*(?:[\s;,]\s*[;,]?\s*(?:url\s*=\s*)?(.*))?", re.I | re.S | re.ASCII)
_LINK = re.compile(r'<([^<>]*)>((?:[^,"<]|"[^"]*")*+)')  # </a>; rel="next": the target, and its parameters
_PARAMETER = re.compile(r';\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^\s;]*))')


class Directives:
    """The robots rules of one response."""

    def __init__(self) -> None:
        self.said: dict[str, str] = {}  # each rule, with the first tag or header that has it
        self.expires = 0  # the earliest unavailable_after
        self.closed_to_news = False

    def add(self, value: str, source: str, agent: str = "robots") -> None:
        """Read one tag or header line, which `source` quotes for messages. `agent:` in it binds the rules after it."""
        position = 0
        for part in value.split(","):
            text = part.lower()
            if (prefix := _AGENT_PREFIX.match(text)) and prefix[1] not in _VALUED_RULES:
                agent = prefix[1]
                text = text[prefix.end() :]
            rules = _RULE_WITH_VALUE.sub("", text).replace(";", " ").split()
            if agent in AGENTS:
                if "unavailable_after" in text and (expiry := _EXPIRY.search(value, position)):
                    self.expires = min(filter(None, (self.expires, dates.parse(expiry[1]))), default=0)
                for rule in rules:
                    self.said.setdefault(rule, source)
            elif agent == NEWS_AGENT and ("noindex" in rules or "none" in rules):
                self.closed_to_news = True
            position += len(part) + 1

    def saying(self, rule: str) -> str:
        """The tag or header that says `rule`, which is noindex or nofollow. Empty if none does."""
        return self.said.get(rule) or self.said.get("none", "")

    def conflict(self) -> str | None:
        for rule in ("index", "follow"):
            if (allowed := self.said.get(rule) or self.said.get("all")) and (denied := self.saying("no" + rule)):
                return f"{allowed} says {rule}, but {denied} says no{rule}"
        return None


def refresh(value: str) -> tuple[float, str] | None:
    """The delay and target of a refresh. One without a target only reloads."""
    match = _REFRESH.fullmatch(value)
    if not match or not (target := (match[2] or "").strip()):
        return None
    if target[0] in "'\"":
        target = target[1:].partition(target[0])[0]
    return float(match[1] or 0), target


def header_links(value: str) -> Iterator[dict[str, str | None]]:
    """Each link of a Link header (RFC 8288), as the attributes of the equivalent element."""
    for target, parameters in _LINK.findall(value):
        attributes = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(parameters)}
        if "anchor" not in attributes:  # it would speak of another resource
            yield {**attributes, "href": target}


def relations(rel: str | None) -> list[str]:
    """The words of a rel attribute. Google takes commas between them as well as spaces."""
    return (rel or "").lower().replace(",", " ").split()
