"""Reads vercel.json into rules, in Vercel's order: cleanUrls, trailingSlash, redirects, the files, and the rewrites.

So a redirect wins over a file at its path, and a rewrite does not. With `"cleanUrls": true`, /a.html redirects to /a.
"""

import json
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from crawler.config import is_url
from crawler.crawl.static.hosts import Draft, Gives
from crawler.crawl.static.patterns import from_javascript, vercel_source
from crawler.crawl.static.rules import Condition, HeaderRule, Redirect, RuleSource
from crawler.model import Record

_REFERENCE = re.compile(r":(\w+)[*+]?|\$(\w+)", re.ASCII)
_TEMPORARY = 307  # Vercel's status for "permanent": false


class _Has(Record, frozen=True):
    type: str
    key: str = ""
    value: str = ".*"


class _Header(Record, frozen=True):
    key: str
    value: str


class _Rule(Record, frozen=True, rename="camel"):
    source: str
    destination: str = ""
    permanent: bool = True
    status_code: int | None = None
    headers: list[_Header] = []
    has: list[_Has] = []
    missing: list[_Has] = []


class _Settings(Record, frozen=True, rename="camel"):
    clean_urls: bool = False
    trailing_slash: bool | None = None
    redirects: list[Any] = []
    rewrites: list[Any] = []
    headers: list[Any] = []
    routes: list[Any] = []


def read_vercel_json(text: str, draft: Draft) -> None:
    settings = msgspec.convert(json.loads(text), _Settings)  # the errors of `json` name the line
    if settings.clean_urls:
        draft.host = replace(draft.host, bare_file=Gives.PAGE, slashed_file=Gives.PAGE)
    for pattern, target in _normalisations(settings):
        draft.redirects.append(Redirect(RuleSource(pattern), target, draft.host.redirect_status, forced=True))
    for is_redirect, entries in ((True, settings.redirects), (False, settings.rewrites)):
        for number, entry in enumerate(entries, 1):
            with draft.rule_at(f"vercel.json {'redirect' if is_redirect else 'rewrite'} {number}"):
                rule, source, names = _read(entry)
                if not rule.destination:
                    raise ValueError("it has no destination")
                target = _template(rule.destination, names)
                default = (draft.host.rule_status if rule.permanent else _TEMPORARY) if is_redirect else 200
                target = target if is_url(target) else "/" + target.removeprefix("/")
                draft.redirects.append(Redirect(source, target, rule.status_code or default, forced=is_redirect))
    for number, entry in enumerate(settings.headers, 1):
        with draft.rule_at(f"vercel.json headers {number}"):
            rule, source, names = _read(entry)
            added = {header.key.lower(): _template(header.value, names) for header in rule.headers}
            draft.headers.append(HeaderRule(source, tuple(added.items()), removed=tuple(added)))  # the last rule wins
    if settings.routes:
        draft.warnings.append("vercel.json's routes are ignored: only redirects, rewrites and headers are read")


def _normalisations(settings: _Settings) -> list[tuple[str, str]]:
    """The redirects that cleanUrls and trailingSlash stand for."""
    slash = "/" if settings.trailing_slash else ""
    rules = []
    if settings.clean_urls:
        rules += [
            (r"/index(?:\.html)?/?", "/"),
            (r"(?P<path>.+)/index(?:\.html)?/?", ":path" + slash),
            (r"(?P<path>.+)\.html/?", ":path" + slash),
        ]
    if settings.trailing_slash:  # a name with a dot is a file's, and gets no slash
        rules += [(r"(?!/\.well-known/)(?P<path>.*/[^/.]+)", ":path/"), (r"(?P<path>.*/[^/]+\.\w+)/", ":path")]
    elif settings.trailing_slash is False:
        rules += [(r"(?P<path>.+)/", ":path")]
    return rules


def _read(entry: Any) -> tuple[_Rule, RuleSource, list[str]]:
    rule = msgspec.convert(entry, _Rule, strict=False)
    source, names = vercel_source(rule.source)
    conditions = [_condition(each, holds=True) for each in rule.has]
    conditions += [_condition(each, holds=False) for each in rule.missing]
    return rule, replace(source, conditions=tuple(conditions)), names


def _condition(has: _Has, *, holds: bool) -> Condition:
    subject = {"host": "host", "query": f"?{has.key}"}.get(has.type, f"{has.type} {has.key}")
    names_value = has.value == ".*" and has.key.isidentifier()
    return Condition(subject, from_javascript(f"(?P<{has.key}>.*)" if names_value else has.value), holds)


def _template(text: str, names: list[str]) -> str:
    """A destination in our form, with `:name` for each of `:name*`, `:name+`, `$name` and `$1`."""
    known = {name: name for name in names} | {str(number): name for number, name in enumerate(names, 1)}

    def plain(reference: re.Match[str]) -> str:
        name = reference[1] if reference[1] in names else known.get(reference[2])
        return f":{name}" if name else reference[0]

    return _REFERENCE.sub(plain, text)
