"""The rule files of Netlify and Cloudflare Pages: `_redirects`, `_headers`, `netlify.toml` and `_routes.json`.

The two hosts read the same line differently. `/old /new` is a 301 on Netlify, where a file at /old wins over it. On
Cloudflare Pages it is a 302, and wins over the file. A rule that the host would refuse is skipped with a warning.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from crawler.config import is_url
from crawler.crawl.static.hosts import Draft, Gives
from crawler.crawl.static.patterns import has_wildcard, query_conditions, splat_source
from crawler.crawl.static.rules import Condition, HeaderRule, Redirect, RuleSource
from crawler.model import Record
from crawler.web.response import REDIRECTS
from crawler.web.urls import escape

_COMMENT = re.compile(r"(?:^|\s)#.*")
_STATUS = re.compile(r"(\d{3})(!?)", re.ASCII)  # 301, or 301! for a forced rule
_HEADER = re.compile(r"([\w-]+)\s*:\s*(.*)|!\s*([\w-]+)", re.ASCII)
_VISITOR_CONDITIONS = ("country", "language", "role", "cookie")  # a crawler meets none of these
# Cloudflare Pages takes this many rules up to the first with a wildcard, and that many from there on.
_CLOUDFLARE_STATIC, _CLOUDFLARE_DYNAMIC = 2000, 100


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield number, line


def read_redirects(text: str, draft: Draft) -> None:
    lines = [(f"_redirects line {number}", _COMMENT.sub("", line).split()) for number, line in _lines(text)]
    is_cloudflare = draft.host.has_cloudflare_rules
    if is_cloudflare:
        static = next((index for index, (_, words) in enumerate(lines) if has_wildcard(words[0])), len(lines))
        past = [*lines[_CLOUDFLARE_STATIC:static], *lines[static + _CLOUDFLARE_DYNAMIC :]]
        lines = [*lines[: min(static, _CLOUDFLARE_STATIC)], *lines[static : static + _CLOUDFLARE_DYNAMIC]]
        if past:
            draft.warnings.append(
                f"{past[0][0]} and {len(past) - 1:,} more are ignored: Cloudflare Pages takes {_CLOUDFLARE_STATIC:,} "
                f"rules up to the first with * or a placeholder, and {_CLOUDFLARE_DYNAMIC} from there on"
            )
    for place, words in lines:
        with draft.rule_at(place):
            draft.redirects.append(
                (_cloudflare_line if is_cloudflare else _netlify_line)(words, draft.host.rule_status)
            )


def _cloudflare_line(words: list[str], default_status: int) -> Redirect:
    """FROM TO [STATUS]. Every rule is forced."""
    if len(words) not in (2, 3):
        raise ValueError("Cloudflare Pages expects a path, a destination and at most a status")
    source, target, status = [*words, str(default_status)][:3]
    if status not in map(str, (200, *REDIRECTS)):
        raise ValueError(f"Cloudflare Pages has no status {status}, only 200, 301, 302, 303, 307 and 308")
    if is_url(source) or (is_url(target) and status == "200"):
        raise ValueError("Cloudflare Pages takes a URL only as the destination of a redirect")
    if source.endswith(("/", "/*")) and not is_url(target) and target.endswith(("/index", "/index.html")):
        raise ValueError(f"Cloudflare Pages takes it for a loop, since it redirects {target} to its folder")
    return Redirect(splat_source(_rooted(source), ignores_slash=False), _rooted(target), int(status), forced=True)


def _netlify_line(words: list[str], default_status: int) -> Redirect:
    """FROM [NAME=VALUE ...] TO [STATUS[!]] [CONDITION=VALUE ...]"""
    source, *rest = words
    query: dict[str, str] = {}
    while rest and "=" in rest[0] and not rest[0].startswith("/") and not is_url(rest[0]):
        name, _, query[name] = rest.pop(0).partition("=")
    target = rest.pop(0) if rest and not _STATUS.fullmatch(rest[0]) else ""
    status = _STATUS.fullmatch(rest[0]) if rest else None
    conditions = rest[1:] if status else rest
    if stray := next((word for word in conditions if "=" not in word), None):
        raise ValueError(f"{stray} is no status or condition. A space in a path is written %20")
    names = [condition.partition("=")[0] for condition in conditions]
    code, forced = (int(status[1]), bool(status[2])) if status else (default_status, False)
    return _netlify_rule(source, query, target, code, names, forced=forced)


def _netlify_rule(
    path: str, query: dict[str, str], target: str, status: int, conditions: Collection[str], *, forced: bool
) -> Redirect:
    if not (status == 200 or status in REDIRECTS or 400 <= status < 600):
        raise ValueError(f"{status} is no status for a rule")
    if not target and status in REDIRECTS:
        raise ValueError("it has no destination")
    if "*" in path[:-1]:
        raise ValueError(f"Netlify takes * only at the end of a path, and not as in {path}")
    source = splat_source(_rooted(path), ignores_slash=True)
    about_visitor = [name.lower() for name in conditions if name.lower() in _VISITOR_CONDITIONS]
    if about_visitor == ["role"] and status == 200 and forced:  # this is how a folder is kept for members
        return Redirect(source, "", status, forced)
    source = _also(source, *query_conditions(query), *map(Condition, about_visitor))
    return Redirect(source, _rooted(target or path.replace("*", ":splat")), status, forced, passes_query=not query)


def _also(source: RuleSource, *conditions: Condition) -> RuleSource:
    return replace(source, conditions=(*source.conditions, *conditions))


def _rooted(address: str) -> str:
    """Both hosts supply a missing first slash."""
    return address if address.startswith("/") or is_url(address) else "/" + address


def read_headers(text: str, draft: Draft) -> None:
    """A path on one line, and below it lines of `Name: value`, or `! Name` to take a header away again."""
    source = None
    for number, line in _lines(text):
        header = None if is_url(line) else _HEADER.fullmatch(line)
        with draft.rule_at(f"_headers line {number}"):
            if not header:
                # A faulty line that may be a path ends the block, or its noindex would fall to the path before.
                if len(line.split()) > 1 and not line.startswith("/") and not is_url(line):
                    raise ValueError("expected Name: value")
                source = None  # in case the next line raises
                source = splat_source(_COMMENT.sub("", line).strip(), ignores_slash=not draft.host.has_cloudflare_rules)
            elif not source:
                raise ValueError("no path stands above it")
            elif header[3]:
                draft.headers.append(HeaderRule(source, (), (header[3].lower(),)))
            else:
                draft.headers.append(HeaderRule(source, ((header[1].lower(), header[2]),)))


class _TomlRedirect(Record, frozen=True, rename={"path": "from"}):
    path: str
    to: str = ""
    status: int | None = None
    force: bool = False
    query: dict[str, str] = {}
    conditions: dict[str, Any] = {}


class _TomlHeaders(Record, frozen=True, rename={"path": "for"}):
    path: str
    values: dict[str, str | int | bool | list[str]] = {}


class _Html(Record, frozen=True):
    pretty_urls: bool = True


class _Processing(Record, frozen=True):
    html: _Html = _Html()


class _Build(Record, frozen=True):
    processing: _Processing = _Processing()


class _NetlifyToml(Record, frozen=True):
    redirects: list[Any] = []
    headers: list[Any] = []
    build: _Build = _Build()


def read_netlify_toml(text: str, draft: Draft) -> None:
    settings = msgspec.toml.decode(text, type=_NetlifyToml)
    if not settings.build.processing.html.pretty_urls:
        draft.host = replace(
            draft.host, slashed_file=Gives.PAGE, bare_folder=Gives.PAGE, prefers_file=False, lowers_case=False
        )
    for number, table in enumerate(settings.redirects, 1):
        with draft.rule_at(f"netlify.toml redirect {number}"):
            rule = msgspec.convert(table, _TomlRedirect, strict=False)
            status = rule.status or draft.host.rule_status
            draft.redirects.append(
                _netlify_rule(rule.path, rule.query, rule.to, status, rule.conditions, forced=rule.force)
            )
    for number, table in enumerate(settings.headers, 1):
        with draft.rule_at(f"netlify.toml headers {number}"):
            block = msgspec.convert(table, _TomlHeaders)
            added = tuple(
                (name.lower(), " ".join(str(value).split()))  # a value may run over several lines
                for name, values in block.values.items()
                for value in (values if isinstance(values, list) else [values])
            )
            draft.headers.append(HeaderRule(splat_source(_rooted(block.path), ignores_slash=True), added))


class _Routes(Record, frozen=True):
    include: list[str]
    exclude: list[str] = []


def read_routes_json(text: str, draft: Draft) -> None:
    """_routes.json says which paths may reach a function. Read it first, while the functions are the only rules."""

    def any_of(paths: list[str]) -> str:
        patterns = "|".join([re.escape(escape(path.rstrip("/"))) for path in paths]) or "(?!)"
        return "(?:" + patterns.replace(r"/\*", "(?:/.*)?").replace(r"\*", ".*") + ")/?$"

    routes = msgspec.json.decode(text, type=_Routes)
    reaches = f"(?={any_of(routes.include)})(?!{any_of(routes.exclude)})"
    draft.redirects[:] = [
        replace(rule, source=replace(rule.source, pattern=reaches + rule.source.pattern)) for rule in draft.redirects
    ]
