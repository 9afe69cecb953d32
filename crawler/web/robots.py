"""robots.txt, read in two ways.

`Robots` follows RFC 9309, whose sections are cited here, and decides what we fetch. `GoogleRobots` follows Google's
open-source parser, and decides what Google can fetch and so what may be listed. In both, the longest matching rule
wins:

    User-agent: *
    Disallow: /shop/        forbids /shop/cart
    Allow: /shop/*.html$    allows /shop/hat.html
    Disalow: /tmp/          forbids /tmp/ to Google, which accepts common slips, and says nothing by the RFC

protego, the usual library, fails standard cases of Google's conformance suite.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from crawler import limits
from crawler.web.urls import escape

TOKEN = "sitechart"  # our name in a User-agent line
_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # Google also skips a byte order mark that is cut short
_AGENT = re.compile(r"[A-Za-z_-]+|\*(?!\S)")  # the product token that starts a value: "mybot" of "mybot/1.0"
_RULE_KEYS = ("allow", "disallow")
_WHOLE_SITE = ("/", "/*", "*")

_RECORD = re.compile(r"\s*([A-Za-z-]+)\s*:\s*(.*)")
# Google takes a key by its beginning, knows these misspellings, and needs no colon between exactly two words.
_GOOGLE_KEYS = {
    "user-agent": ("user-agent", "useragent", "user agent"),
    "allow": ("allow",),
    "disallow": ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"),
    "sitemap": ("sitemap", "site-map"),
}
_GOOGLE_LINE_BYTES = 16_663  # Google's parser cuts a line here
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")


class Line(NamedTuple):
    number: int
    key: str  # in lower case
    value: str


class Rule(NamedTuple):
    """Rules compare as §2.2.2 ranks them: the longest wins, and allow wins a tie."""

    length: int
    allow: bool
    pieces: tuple[str, ...]  # the literal text between wildcards
    anchored: bool  # the pattern ends in $
    source: str  # the line, as messages quote it

    def matches(self, path: str) -> bool:
        """The caller has checked that `path` starts with the first piece.

        Taking each later piece at its first occurrence needs no backtracking, so no pattern can make this slow.
        """
        position = len(self.pieces[0])
        if len(self.pieces) == 1:
            return not self.anchored or position == len(path)
        for piece in self.pieces[1:]:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return not self.anchored or path.endswith(self.pieces[-1])


def _rule(pieces: list[str], anchored: bool, line: Line) -> Rule:
    shown = line.value.encode(errors="replace").decode()
    source = f"robots.txt line {line.number}, {line.key.title()}: {shown}"
    return Rule(len("*".join(pieces)) + anchored, line.key == "allow", tuple(pieces), anchored, source)


def _literal(text: str) -> str:
    """§2.2.3: a pattern names a literal * or $ by its escape."""
    return text.replace("*", "%2A").replace("$", "%24")


class Group:
    """The rules and the Crawl-delay that a file has for one crawler."""

    def __init__(self, rules: list[Rule], delay: float, *, follows_rfc: bool) -> None:
        self.delay = delay
        self._follows_rfc = follows_rfc
        # Rules are indexed by the text that a path must start with, and each has the longest text that the path must
        # contain. With 50 rules, half of them with wildcards, a path takes 2 µs, and 14 µs if every rule is tried.
        self._by_prefix: dict[str, list[tuple[str, Rule]]] = defaultdict(list)
        for rule in rules:
            self._by_prefix[rule.pieces[0]].append((max(rule.pieces[1:], key=len, default=""), rule))
        self._prefix_lengths = set(map(len, self._by_prefix))

    @property
    def restricts(self) -> bool:
        return bool(self.delay or self._by_prefix)

    def forbids(self, path: str) -> str | None:
        """The line that forbids an escaped path and query, if one does."""
        if self._follows_rfc:
            if path == "/robots.txt":
                return None
            path = _literal(path)
        best = None
        for length in self._prefix_lengths:
            for required_text, rule in self._by_prefix.get(path[:length], ()):
                if required_text in path and (best is None or rule > best) and rule.matches(path):
                    best = rule
        return None if best is None or best.allow else best.source


class Robots:
    """One file by RFC 9309. With `staging`, a rule that forbids the whole site is left out."""

    _follows_rfc = True

    def __init__(self, content: bytes = b"", *, staging: bool = False) -> None:
        self._content = content
        self._staging = staging

    @property
    def sitemaps(self) -> list[str]:
        return [line.value for line in self._lines if line.key == "sitemap"]

    def group(self, *tokens: str) -> Group:
        """The merged groups of the first token that the file names, else of `*`."""
        named = {_agent(line) for line in self._lines if line.key == "user-agent"}
        agent = next((token for token in map(str.lower, tokens) if token in named), "*")
        rules = [
            rule
            for line in self._addressed_to(agent, _RULE_KEYS)
            if line.value and not (self._staging and line.value in _WHOLE_SITE)
            for rule in self._rules(line)
        ]
        # By §2.2.4 a Crawl-delay ends no list of agents, so rules merge across it. Its author meant the delay only
        # for the agents right above it.
        addressed = self._addressed_to(agent, (*_RULE_KEYS, "crawl-delay"))
        delay = max((_seconds(line.value) for line in addressed if line.key == "crawl-delay"), default=0.0)
        return Group(rules, delay, follows_rfc=self._follows_rfc)

    def _addressed_to(self, agent: str, keys: tuple[str, ...]) -> Iterator[Line]:
        """The lines with these keys in an agent's groups. A User-agent line after such a line starts a new group."""
        applies = False
        list_ended = True
        for line in self._lines:
            if line.key == "user-agent":
                applies = (applies and not list_ended) or _agent(line) == agent
                list_ended = False
            elif line.key in keys:
                list_ended = True
                if applies:
                    yield line

    @cached_property
    def _lines(self) -> list[Line]:
        content = self._content
        if len(content) > limits.ROBOTS_BYTES:  # a line cut in two would say something else
            content = content[: max(content.rfind(end, 0, limits.ROBOTS_BYTES) for end in b"\r\n") + 1]
        records = map(self._record, _BOM.sub(b"", content).splitlines())
        return [Line(number, *record) for number, record in enumerate(records, 1) if record]

    def _record(self, line: bytes) -> tuple[str, str] | None:
        record = _RECORD.match(_without_comment(line))
        return (record[1].lower(), record[2].strip()) if record else None

    def _rules(self, line: Line) -> Iterator[Rule]:
        pieces = [_literal(escape(piece)) for piece in line.value.removesuffix("$").split("*")]
        yield _rule(pieces, line.value.endswith("$"), line)


class GoogleRobots(Robots):
    """The same file as Googlebot reads it."""

    _follows_rfc = False

    def _record(self, line: bytes) -> tuple[str, str] | None:
        text = _without_comment(line[:_GOOGLE_LINE_BYTES])
        words = text.split(":", 1) if ":" in text else text.split()
        if len(words) != 2:
            return None
        written = words[0].strip().lower()
        key = next((key for key, spellings in _GOOGLE_KEYS.items() if written.startswith(spellings)), None)
        return (key, words[1].strip()) if key else None

    def _rules(self, line: Line) -> Iterator[Rule]:
        """Google escapes only what is not ASCII, and decodes nothing. Allowing an index page allows its folder."""
        pattern = quote(line.value, safe=bytes(range(128)), errors="surrogateescape")
        pattern = _ESCAPE.sub(lambda match: match[0].upper(), pattern)
        yield _rule(pattern.removesuffix("$").split("*"), pattern.endswith("$"), line)
        folder, slash, name = pattern.rpartition("/")
        if line.key == "allow" and slash and name.startswith("index.htm"):
            yield _rule(f"{folder}/".split("*"), True, line)


def _without_comment(line: bytes) -> str:
    return line.partition(b"#")[0].decode(errors="surrogateescape")


def _agent(line: Line) -> str:
    token = _AGENT.match(line.value)
    return token[0].lower() if token else ""


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0
