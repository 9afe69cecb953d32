"""Translates the pattern of a host's rule into a regular expression.

| Hosts                     | Pattern         | For /blog/2024/a/b it gives |
|---------------------------|-----------------|-----------------------------|
| Netlify, Cloudflare Pages | `/blog/:year/*` | year=2024, splat=a/b        |
| Vercel                    | `/blog/:rest*`  | rest=2024/a/b               |

A pattern that its host would refuse raises ValueError.
"""

import re

from crawler.crawl.static.rules import PLACEHOLDER, Condition, RuleSource
from crawler.web.urls import escape

_WILDCARD = re.compile(r"(\*|:[A-Za-z]\w*)", re.ASCII)
_ADDRESS = re.compile(r"(https?://[^/]+)?(/.*)?", re.I)
_PARAMETER = re.compile(r"(?::(\w+))?(\()?", re.ASCII)  # :name, the ( that opens a pattern, or both
# {before:name(pattern)after} and its modifier, as five groups.
_BRACES = re.compile(r"\{([^{}:()]*)(?::(\w+)(?:\(([^()]+)\))?)?([^{}:()]*)\}([?*+]?)", re.ASCII)
_GROUP_PIECE = re.compile(r"\\.|[()]")
_NAMED_GROUP = re.compile(r"\(\?<(?![=!])")  # JavaScript's (?<name>, which Python writes (?P<name>


def splat_source(text: str, *, ignores_slash: bool) -> RuleSource:
    """A path or URL with `*` and `:name`, as Netlify and Cloudflare Pages write it."""
    address = _ADDRESS.fullmatch("/*" if text == "*" else text)
    if not address or not text:
        raise ValueError(f"{text} starts with neither / nor https://")
    if "?" in text:
        raise ValueError(f"{text} has a query, but only a path is compared")
    origin, path = address[1], escape(address[2] or "/")
    if not ignores_slash:
        pattern = _with_wildcards(path, "[^/]+")
    elif path.endswith("/*") and path.count("*") == 1 and ":splat" not in path:
        pattern = _with_wildcards(path.removesuffix("/*"), "[^/]+") + "(?:/(?P<splat>.*))?"
    else:
        pattern = _with_wildcards(path.removesuffix("/"), "[^/]+") + "/?"
    segments = tuple(segment for segment in path.split("/") if segment and not _WILDCARD.search(segment))
    return RuleSource(
        pattern, segments, (Condition("origin", _with_wildcards(origin.lower(), "[^.]+")),) if origin else ()
    )


def has_wildcard(text: str) -> bool:
    return bool(_WILDCARD.search(text))


def _with_wildcards(text: str, placeholder: str) -> str:
    """The regular expression for a text with wildcards. `placeholder` is what a `:name` matches."""
    pieces = _WILDCARD.split(text)
    names = set()
    for index, piece in enumerate(pieces):
        if index % 2:  # `split` puts the wildcards at the odd positions
            name, pattern = ("splat", ".*") if piece == "*" else (piece[1:], placeholder)
            pieces[index] = pattern if name in names else f"(?P<{name}>{pattern})"
            names.add(name)
        else:
            pieces[index] = re.escape(piece)
    return "".join(pieces)


def query_conditions(parameters: dict[str, str]) -> tuple[Condition, ...]:
    """Netlify's `id=:id`. The request must have these parameters and no others."""
    values = (
        Condition(f"?{name}", f"(?P<{value[1:]}>.*)" if PLACEHOLDER.fullmatch(value) else re.escape(escape(value)))
        for name, value in parameters.items()
    )
    return (Condition("?", re.escape("&".join(sorted(parameters)))), *values) if parameters else ()


def vercel_source(text: str) -> tuple[RuleSource, list[str]]:
    """The syntax of path-to-regexp: `:name`, `:name(regex)` or `(regex)`, each with an optional `*`, `+` or `?`.

    Braces put text under that mark, with or without a name: `/old{/}?`, `/book{-:part}?`.
    Also gives the names of the placeholders in order, since a destination may call them `$1` and so on.
    """
    if not text.startswith("/"):
        raise ValueError(f"{text} does not start with /")
    names: list[str] = []
    # `literal` is the text since the last parameter. `outline` is the path with NUL for each parameter, from which the
    # fixed segments are taken.
    pattern = literal = outline = ""
    at = 0
    while at < len(text):
        if braces := _BRACES.match(text, at):
            pattern += re.escape(escape(literal)) + _in_braces(braces)
            names += filter(None, [braces[2]])
            outline += escape(literal) + "\0"
            literal = ""
            at = braces.end()
            continue
        parameter = _PARAMETER.match(text, at)
        if not parameter or not parameter[0]:
            if text[at] in "*+?{}":
                raise ValueError(f"the {text[at]} in {text} follows no :name or (group)")
            at += text[at] == "\\"
            literal += text[at : at + 1]
            at += 1
            continue
        at = _group_end(text, parameter.end()) if parameter[2] else parameter.end()
        value = f"(?:{text[parameter.end() : at - 1]})" if parameter[2] else "[^/]+?"
        modifier = text[at] if text.startswith(("*", "+", "?"), at) else ""
        at += len(modifier)
        names.append(parameter[1] or f"_{len(names)}")
        literal = escape(literal)
        # A slash or dot before a parameter is repeated, or left out, together with it.
        lead = literal[-1] if literal.endswith(("/", ".")) else ""
        is_optional = modifier in ("*", "?")
        repeats = f"(?:{re.escape(lead)}{value})*" if modifier in ("*", "+") and lead else ""
        pattern += re.escape(literal.removesuffix(lead))
        pattern += f"(?:{re.escape(lead)}(?P<{names[-1]}>{value}{repeats})){'?' if is_optional else ''}"
        # Without an optional parameter, the texts on its two sides meet, unless the next one starts a segment.
        joins = is_optional and text[at : at + 1] not in ("", "/")
        outline += (literal.removesuffix(lead) if joins else literal) + "\0"
        literal = ""
    literal = escape(literal)
    pattern += re.escape(literal)
    segments = tuple(segment for segment in (outline + literal).split("/") if segment and "\0" not in segment)
    return RuleSource(from_javascript(pattern) if names else pattern, segments), names


def _in_braces(braces: re.Match[str]) -> str:
    before, after = (re.escape(escape(braces[part])) for part in (1, 4))
    value = f"(?P<{braces[2]}>{braces[3] or '[^/]+?'})" if braces[2] else ""
    return f"(?:{before}{value}{after}){braces[5]}"


def _group_end(text: str, start: int) -> int:
    depth = 1
    for piece in _GROUP_PIECE.finditer(text, start):
        depth += (piece[0] == "(") - (piece[0] == ")")
        if not depth:
            return piece.end()
    raise ValueError(f"a ( in {text} is never closed")


def from_javascript(pattern: str) -> str:
    try:
        return re.compile(_NAMED_GROUP.sub("(?P<", pattern)).pattern
    except re.error as error:
        raise ValueError(f"it is no valid pattern: {error.msg}") from None
