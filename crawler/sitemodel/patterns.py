"""Names for what the content rule leaves out, each with the --keep that would list it. Nothing goes in silence."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crawler.columns import Codes, Flags, Numbers, ids_of
from crawler.model.verdicts import REASONS, LeftOut, Reason
from crawler.sitemodel.addresses import extensions_of, without_numbers
from crawler.web.urls import path_of, without_index

_FEW = 5  # up to this many pages of a kind are named one by one
_HOST = "//[^/]+"


class _Pattern(NamedTuple):
    shown: str
    keep: str


class Patterns(NamedTuple):
    left_out: list[LeftOut]  # the largest first
    column: Numbers  # for each URL, its position in that list plus one, or 0


def left_out_patterns(
    urls_of: Callable[[Sequence[int]], Iterable[tuple[int, str]]],
    left_out: Flags,
    reason: Codes,
    related: Numbers,
    fetched: Flags,
) -> Patterns:
    ids = ids_of(left_out)
    totals = np.bincount(reason[ids], minlength=len(REASONS))
    column = np.zeros(len(reason), np.uint32)
    positions: dict[tuple[Reason, _Pattern], int] = {}
    bases = dict(urls_of(np.unique(related[ids]).tolist()))
    examples: dict[int, str] = {}
    for url_id, url in urls_of(ids.data):
        why = REASONS[reason[url_id]]
        base = bases.get(int(related[url_id]))
        key = why, _pattern_of(url, why, base, totals[reason[url_id]] <= _FEW)
        position = column[url_id] = positions.setdefault(key, len(positions) + 1)
        examples[position] = min(examples.get(position, url), url, key=lambda each: (len(each), each))
    counts = np.bincount(column).tolist()
    unfetched = np.bincount(column[~fetched], minlength=len(counts)).tolist()
    found = {
        position: LeftOut(why, pattern.shown, pattern.keep, counts[position], unfetched[position], examples[position])
        for (why, pattern), position in positions.items()
    }
    order = sorted(found, key=lambda position: (-counts[position], found[position].pattern, found[position].reason))
    final_position = np.argsort([0, *order]).astype(np.uint32)
    return Patterns([found[position] for position in order], final_position[column])


def _pattern_of(url: str, reason: Reason, base: str | None, is_one_of_few: bool) -> _Pattern:
    path, has_query, query = path_of(url).partition("?")
    view = next((view for view in extensions_of(url) if view.base == base), None)
    if view and reason is not Reason.TRAP:
        if view.suffix:
            suffix = view.suffix if view.in_name else "/" + view.suffix
            return _Pattern("*" + without_numbers(suffix), f"{_any_number(suffix)}(\\?|$)")
        return _parameter(view.parameters[0])
    if reason is Reason.DUPLICATE and without_index(path) != path and not has_query:
        name = path.rpartition("/")[2]
        return _Pattern(f"*/{name}", f"/{_literal(name)}$")
    if reason is Reason.UTILITY or (is_one_of_few and reason is not Reason.TRAP and not has_query):
        return _Pattern(path, f"{_HOST}{_literal(path)}(\\?|$)")
    if has_query and reason in (Reason.VARIANT, Reason.PAGINATION, Reason.DUPLICATE):
        return _parameter(query.partition("&")[0])
    folder, is_below, _ = path[1:].partition("/")
    if any(map(str.isdigit, folder)):  # a year or a token, which would give every URL a pattern of its own
        folder = re.split(r"\d", folder)[0] if not re.fullmatch(r"[0-9a-fA-F-]{8,}", folder) else ""
        return _Pattern(f"/{folder}*", f"{_HOST}/{_literal(folder)}[^/?]*\\d")
    if has_query:
        return _Pattern(f"/{folder}{'/*' * bool(is_below)}?*", f"{_HOST}/{_literal(folder)}(/[^?]*)?\\?")
    if is_below and path.count("/", 0, -1) > 1:
        return _Pattern(f"/{folder}/*", f"{_HOST}/{_literal(folder)}/")
    return _Pattern("/*", f"{_HOST}/[^/]*/?$")


def _parameter(pair: str) -> _Pattern:
    name, equals, _ = pair.partition("=")
    return _Pattern(f"*?{name}{equals}*", f"[?&]{_literal(name)}{equals}")


def _literal(text: str) -> str:
    return re.escape(text).replace(r"\-", "-")


def _any_number(text: str) -> str:
    return re.sub(r"(%[0-9A-F]{2})|\d+", lambda found: found[1] or r"\d+", _literal(text))
