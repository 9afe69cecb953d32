"""The addresses of pages for accounts and paying. An empty basket has nothing but its name to tell it by."""

import re
from functools import lru_cache

from crawler.web.languages import is_language
from crawler.web.urls import path_of

_NAMES = (
    r"(?:wp-)?log-?[io]n|sign-?[io]n|log-?out|sign-?out|(?:my-?)?account|(?:shopping-?)?(?:cart|basket)|check-?out|wish-?list"
    r"|(?:forgot(?:ten)?|lost|reset|recover|change)-?(?:my-|your-)?password|password(?:-?(?:reset|recovery|forgotten))?"
    r"|anmelden|warenkorb|kasse|mein-konto|connexion|panier|mon-compte|carrito|mi-cuenta|carrello|winkelwagen"
)
_is_utility = re.compile(_NAMES).fullmatch
_is_its_folder = re.compile(
    rf"{_NAMES}|accounts|users?|customers?|members?|auth|shop|store|index|onepage|new|view"
).fullmatch
_SEGMENT_END = re.compile(r"(?:\.(?:php|html?|aspx?|jsp))?(?:/|$)")
_ROUTE = re.compile(r"(?:route|controller|do|action)=([^&]*)")


def has_utility_address(url: str) -> bool:
    """/basket/ and /de/account/login are such addresses. /products/basket/ is not."""
    path, _, query = path_of(url).lower().replace("_", "-").partition("?")
    folder, is_folder, _ = path[1:].partition("/")
    if is_folder and not _may_lead_to_one(folder):
        return False
    if route := _ROUTE.match(query):
        path = path.rpartition("/")[0] + "/" + route[1]
    names = [name for name in _SEGMENT_END.split(path) if name]
    return any(map(_is_utility, names)) and all(map(_may_hold_one, names))


@lru_cache(maxsize=1024)
def _may_lead_to_one(folder: str) -> bool:
    """The first folder rules out nearly every address of a site, and few differ in it."""
    return all(map(_may_hold_one, filter(None, _SEGMENT_END.split(folder))))


def _may_hold_one(name: str) -> bool:
    return bool(_is_its_folder(name)) or is_language(name)
