"""Redirect, rewrite and header rules in one form for every host, and finding those that match a request.

Paths are compared with their escapes in normal form, so what a pattern captures is fit for a Location header.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Generic, TypeVar
from urllib.parse import parse_qsl, quote

from crawler.model import Record

PLACEHOLDER = re.compile(r":([A-Za-z_]\w*)", re.ASCII)
Values = dict[str, str]  # of placeholders, by name


class Condition(Record, frozen=True, array_like=True):
    """About one of the facts of `facts_of`. A crawler has no other: no cookie, country, language or role."""

    fact: str
    pattern: str = ".*"
    holds: bool = True


class Source(Record, frozen=True, array_like=True):
    """The requests that a rule is for. The named groups of its patterns are its placeholders."""

    pattern: str  # of the whole path
    segments: tuple[str, ...] = ()  # that every such path has
    conditions: tuple[Condition, ...] = ()


class Redirect(Record, frozen=True, array_like=True):
    """With status 200 it is a rewrite, and with no target then, something other than the build answers."""

    source: Source
    target: str
    status: int
    forced: bool = False  # it applies even where the path has a file
    passes_query: bool = True


class Headers(Record, frozen=True, array_like=True):
    source: Source
    added: tuple[tuple[str, str], ...]  # names in lower case
    removed: tuple[str, ...] = ()  # of those that earlier rules added


Rule = TypeVar("Rule", Redirect, Headers)


def facts_of(origin: str, query: str) -> dict[str, str]:
    """`?id` is the value of that parameter, and `?` the names of them all."""
    parameters = {name: quote(value) for name, value in parse_qsl(query, keep_blank_values=True)}
    facts = {"origin": origin, "host": origin.partition("://")[2], "?": "&".join(sorted(parameters))}
    return {f"?{name}": value for name, value in parameters.items()} | facts


def filled(template: str, values: Values) -> str:
    return PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), template) if values else template


class RuleIndex(Generic[Rule]):
    """Each rule is filed under the rarest of its segments, so a request meets a few rules out of thousands."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules: Sequence[Rule] = rules
        self._compiled = cache(re.compile)  # the cache of `re` holds only a few hundred
        counts = Counter(segment for rule in rules for segment in rule.source.segments)
        self._by_segment: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            # Every path has the empty segment, before its first slash.
            self._by_segment[min(rule.source.segments, key=counts.__getitem__, default="")].append(number)

    def matches(self, path: str, facts: Mapping[str, str]) -> Iterator[tuple[Rule, Values]]:
        """In the order of the rules."""
        for number in sorted(each for segment in set(path.split("/")) for each in self._by_segment.get(segment, ())):
            rule = self._rules[number]
            if (values := self._values(rule.source, path, facts)) is not None:
                yield rule, values

    def _values(self, source: Source, path: str, facts: Mapping[str, str]) -> Values | None:
        if not (match := self._compiled(source.pattern).fullmatch(path)):
            return None
        values: Values = match.groupdict("")
        for condition in source.conditions:
            fact = facts.get(condition.fact)
            match = None if fact is None else self._compiled(condition.pattern).fullmatch(fact)
            if bool(match) != condition.holds:
                return None
            values |= match.groupdict("") if match else {}
        return values
