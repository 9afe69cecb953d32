"""Names for what the content rule leaves out, each with the --keep that would list it. Nothing goes in silence."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from crawler.audit.content.addresses import views_of
from crawler.audit.result import REASONS, Codes, Flags, Numbers, ids_of
from crawler.model.results import LeftOut
from crawler.model.verdicts import Reason
from crawler.store.state import Store
from crawler.web.urls import path_of

_BATCH = 10_000
_FEW = 5  # up to this many pages of a kind are named one by one
_HOST = "//[^/]+"


class _Pattern(NamedTuple):
    shown: str
    keep: str


def left_out_patterns(store: Store, left_out: Flags, reason: Codes, related: Numbers, fetched: Flags) -> list[LeftOut]:
    """The largest first."""
    ids = ids_of(left_out)
    totals = np.bincount(reason[ids], minlength=len(REASONS))
    counts, unfetched = Counter[tuple[int, _Pattern]](), Counter[tuple[int, _Pattern]]()
    examples: dict[tuple[int, _Pattern], str] = {}
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH].tolist()
        for url_id, url in zip(batch, store.urls.texts(batch)):
            code = int(reason[url_id])
            base = store.urls.text(int(related[url_id])) if related[url_id] else None
            key = code, _pattern_of(url, REASONS[code], base, totals[code] <= _FEW)
            counts[key] += 1
            unfetched[key] += not fetched[url_id]
            examples[key] = min(examples.get(key, url), url, key=lambda each: (len(each), each))
    found = [
        LeftOut(why, key[1].shown, key[1].keep, count, unfetched[key], examples[key])
        for key, count in counts.items()
        if (why := REASONS[key[0]])
    ]
    return sorted(found, key=lambda each: (-each.count, each.pattern, each.reason))


def _pattern_of(url: str, reason: Reason | None, base: str | None, is_one_of_few: bool) -> _Pattern:
    path, has_query, query = path_of(url).partition("?")
    view = next((view for view in views_of(url) if view.base == base), None)
    if view and reason is not Reason.TRAP:
        if view.suffix:
            return _Pattern("*/" + re.sub(r"\d+", "N", view.suffix), f"/{_any_number(view.suffix)}(\\?|$)")
        return _parameter(view.parameters[0])
    if reason is Reason.UTILITY or (is_one_of_few and reason is not Reason.TRAP and not has_query):
        return _Pattern(path, f"{_HOST}{_literal(path)}(\\?|$)")
    if has_query and reason in (Reason.VARIANT, Reason.PAGINATION):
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
    return r"\d+".join(map(_literal, re.split(r"\d+", text)))
