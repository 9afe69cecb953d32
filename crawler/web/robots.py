"""robots.txt by RFC 9309. protego, the usual library, fails standard cases of Google's conformance suite."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from crawler import limits
from crawler.web.urls import escape

TOKEN = "sitechart"
_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_RECORD = re.compile(r"\s*([A-Za-z-]+)\s*:\s*(.*)")
_AGENT = re.compile(r"[A-Za-z_-]+|\*(?!\S)")
_VERDICTS = {"allow": True, "disallow": False}


class Rule(NamedTuple):
    """Rules compare as §2.2.2 ranks them: the longest wins, and allow wins a tie."""

    length: int
    allow: bool
    pieces: tuple[str, ...]  # the literal text between wildcards
    anchored: bool
    source: str

    def matches(self, path: str) -> bool:
        """`path` starts with the first piece. Taking each later piece at its first place needs no backtracking."""
        position = len(self.pieces[0])
        if len(self.pieces) == 1:
            return not self.anchored or position == len(path)
        for piece in self.pieces[1:]:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return not self.anchored or path.endswith(self.pieces[-1])


def _literal(text: str) -> str:
    return text.replace("*", "%2A").replace("$", "%24")  # §2.2.3


def _rule(pattern: str, allow: bool, source: str) -> Rule:
    anchored = pattern.endswith("$")
    pieces = tuple(_literal(escape(piece)) for piece in pattern.removesuffix("$").split("*"))
    return Rule(len("*".join(pieces)) + anchored, allow, pieces, anchored, source)


class Group:
    """All that a file says to one crawler."""

    def __init__(self) -> None:
        self.delay = 0.0
        self._by_head: dict[str, list[tuple[str, Rule]]] = defaultdict(list)  # each with a text that it needs
        self._lengths: set[int] = set()

    @property
    def binds(self) -> bool:
        return bool(self.delay or self._lengths)

    def add(self, rule: Rule) -> None:
        self._by_head[rule.pieces[0]].append((max(rule.pieces[1:], key=len, default=""), rule))
        self._lengths.add(len(rule.pieces[0]))

    def forbids(self, path: str) -> str | None:
        """The line that forbids an escaped path and query, if one does."""
        if path == "/robots.txt":
            return None
        path, best = _literal(path), None
        for length in self._lengths:
            for needed, rule in self._by_head.get(path[:length], ()):
                if needed in path and (best is None or rule > best) and rule.matches(path):
                    best = rule
        return None if best is None or best.allow else best.source


class Robots:
    def __init__(self, content: bytes = b"", *, staging: bool = False) -> None:
        """With `staging`, a rule that forbids the whole site is left out."""
        self.sitemaps: list[str] = []
        self._lines: dict[str, list[list[tuple[int, str, str]]]] = defaultdict(list)
        self._staging = staging
        if len(content) > limits.ROBOTS_BYTES:  # a line cut in two would say something else
            content = content[: max(content.rfind(end, 0, limits.ROBOTS_BYTES) for end in b"\r\n") + 1]
        body: list[tuple[int, str, str]] = []
        has_rules = True
        for number, line in enumerate(_BOM.sub(b"", content).splitlines(), 1):
            if not (record := _RECORD.match(line.partition(b"#")[0].decode(errors="surrogateescape"))):
                continue
            key, value = record[1].lower(), record[2].strip()
            if key == "user-agent":
                if has_rules:  # §2.2.4: other records do not end the run of agents
                    body, has_rules = [], False
                if agent := _AGENT.match(value):
                    bodies = self._lines[agent[0].lower()]
                    if not bodies or bodies[-1] is not body:
                        bodies.append(body)
            elif key == "sitemap":
                self.sitemaps.append(value)
            else:
                has_rules |= key in _VERDICTS
                body.append((number, key, value))

    def group(self, *tokens: str) -> Group:
        """The merged groups of the first token that the file names, else of `*`."""
        agent = next((token.lower() for token in tokens if token.lower() in self._lines), "*")
        group = Group()
        for body in self._lines.get(agent, ()):
            for number, key, value in body:
                if key in _VERDICTS and value and not (self._staging and value in ("/", "/*", "*")):
                    shown = value.encode(errors="replace").decode()
                    group.add(_rule(value, _VERDICTS[key], f"robots.txt line {number}, {key.title()}: {shown}"))
                elif key == "crawl-delay":
                    with suppress(ValueError):
                        if math.isfinite(delay := float(value)):
                            group.delay = max(group.delay, delay)
        return group
