"""URLs that do something when they are requested, told by their address.

| The URL                 | Examples                              | Is requested                                     |
|-------------------------|---------------------------------------|--------------------------------------------------|
| deletes one thing       | `/posts/7/delete`, `?action=trash`    | never                                            |
| puts something in a     | `?add-to-cart=7`, `/cart/add/7`,      | never, but what a page loads by itself may have  |
| cart, or has a token    | `?_wpnonce=1a2b`                      | a token: every visitor's browser requests that   |
| logs out                | `/logout`                             | only by a crawl that has no login                |
| may act, or be a page   | `/docs/api/cart/update`,              | only if a seed or the site's sitemap names it    |
| about the action        | `/category/trash/2`                   |                                                  |
| only has such a word    | `/sql/delete`, `/remove-account`      | without the login                                |

An address can leave it open, as `/posts/hello/delete` does. `action_links.py` then goes by the link.
"""

import re
from urllib.parse import unquote

from crawler.web.urls import path_of

_GAP = r"[-_]?"
_END = r"(?=[/?;]|$)"
_SCRIPT = r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|cfm|pl)"
# A number, a hash or UUID, a ULID, or a tracker's key such as PROJ-12.
_ID = r"(?:\d+|(?=[a-f-]*\d)[\da-f-]{8,}|\d[\da-z_]{25,}|[a-z]{2,10}-\d+)"
_NUMBERED_SLUG = r"\d+-[^/?]+"
_WITH_ID = r"/?\?(?:[^&]*&)*\w*id=[^&]"
_FORMAT = rf"(?:{_SCRIPT}|\.(?:json|js|xml))"
# Where scripts take their verb. A plugin may have it in an array of its own: blog[action]=delete.
_COMMAND = r"[?&](?:\w+\[)?(?:action|act|do|op|cmd|command|func|task|mode|handler|_?method)\]?="
_ROUTE = r"[?&](?:route|controller|title|q|r|a)="  # where they take a verb among other things

_BASKET = r"(?:cart|basket|bag|trolley|wish_?list|compare|favou?rites?)"
_ADD = rf"(?:add{_GAP}(?:to|2){_GAP}{_BASKET}|remove{_GAP}from{_GAP}{_BASKET}|(?:empty|clear){_GAP}{_BASKET})"
_CHANGE_BASKET = rf"/{_BASKET}/(?:index/)?(?:add|remove|delete|change|clear|update)"
_LOG_OUT = (
    rf"(?:(?:log|sign){_GAP}(?:out|off)|end{_GAP}session|abmelden|ausloggen|deconnexion|cerrar{_GAP}sesion|uitloggen)"
)
# The verb on a delete button, as the programmers of each language spell it in an address.
_ONLY_VERBS = (
    "delete|destroy|remove|erase"
    "|revoke|deactivate|disable|unsubscribe|unpublish"  # these leave the thing in place, and do as much harm
    "|l(?:oe|ö|o)schen|entfernen|verwijder(?:en)?|radera|poista"  # German, Dutch, Swedish, Finnish
    "|supprimer|effacer|eliminar?|borrar|excluir|apagar|remover|cancella|sterge"  # the Romance languages
    "|usu[nń]|smazat|udalit|удалить|hapus"  # Polish, Czech, Russian, Indonesian
)
# These also name places, goods and subjects: /category/trash/2 is as likely a listing as an action.
_VERBS_AND_NAMES = "del|trash|purge|cancel|sil|slett?|xoa"
DELETE = f"(?:{_ONLY_VERBS}|{_VERBS_AND_NAMES})"
_COMPOUND = r"(?:delete(?![ds])|trash(?=comment|post|item))[a-z]+"
# The verb with its object, as programs write it. With a hyphen it is more often a slug: /del-mar/, /trash-cans/.
_WITH_OBJECT = rf"(?:{DELETE}(?:_[a-z]+){{1,2}}|[a-z]+[_.]{DELETE}|delete-[a-z]+|{_COMPOUND})"
_DELETE_THING = rf"(?:{DELETE}|{_WITH_OBJECT})"
_THEN_ID = rf"(?:/id)?/{_ID}(?:\.html?)?{_END}"


def _any_of(*patterns: str) -> str:
    """It is left to `re` to compile these on first use, which most crawls never come to."""
    return "|".join(patterns)


_DELETES = _any_of(
    # The date of a post is no id, and /245/trash at the top of a site is a town's page about its bins.
    rf"^(?!/\d+/trash|.*/(?:19|20)\d\d(?:/\d\d){{1,2}}/[a-z]+/?$)[^?]*"
    rf"/{_ID}/(?:[a-z]+[-_](?=delete)|move[-_]to[-_])?{DELETE}{_FORMAT}?{_END}",
    rf"^[^?]*/(?:{_ONLY_VERBS}|{_WITH_OBJECT}){_THEN_ID}",
    rf"^[^?]*/{_DELETE_THING}(?:(?:!\w+)?(?:\.\w+)?{_WITH_ID}|{_SCRIPT}\?.)",
    rf"[?&]{_DELETE_THING}=(?!0?(?:&|$)|false|no\b)",
    rf"{_COMMAND}(?:[a-z]+[-_.])?(?:{DELETE}|{_COMPOUND})(?![a-z])",
    rf"{_ROUTE}[^&]*/{DELETE}(?:/{_ID}|&(?:[^&]*&)*\w*id=)|{_ROUTE}[^&]*/{_ID}/{DELETE}(?![a-z])",
    # Whatever the parameter is called, unless it is a search.
    rf"^(?=.*[?&]\w*id=[^&]).*[?&](?!(?:[qs]|query|search|keywords?)=)\w+=(?:{_ONLY_VERBS})(?:&|$)",
)
_CHANGES_BASKET = _any_of(
    rf"[?&](?:{_ADD}|undo_item)=",
    rf"(?:{_COMMAND}|{_ROUTE})[^&]*(?:{_ADD}|{_BASKET}[-_/.](?:add|remove)\b|woocompare-add)",
    rf"/{_ADD}(?:{_SCRIPT}|/?\?|/{_ID}{_END})",
    rf"/{_ID}/{_ADD}{_END}",
    rf"{_CHANGE_BASKET}(?:{_SCRIPT}|\.js{_END}|/?\?|/(?:[^/?]+/)*{_ID}{_END})",
    rf"/{_BASKET}(?:{_SCRIPT})?/?\?(?:[^&]*&)*(?:add=|action=add\b)",
)
_TOKEN = (
    r"[?&](?:[\w-]*[-_]|_?wp)?"
    rf"(?:nonce|[cx]srf(?:{_GAP}middleware)?(?:{_GAP}token)?|authenticity_token|form_key|sesskey)=[^&]"
)
_LOGS_OUT = _any_of(
    rf"/(?:[a-z]+[-_])?{_LOG_OUT}(?:{_SCRIPT})?/?(?:[?;]|$)",
    rf"[?&](?:my_?)?{_LOG_OUT}(?:[=&]|$)",
    rf"(?:{_COMMAND}|{_ROUTE})[^&]*{_LOG_OUT}",
)
_MAY_ACT = _any_of(
    rf"{_CHANGE_BASKET}{_END}",
    rf"^[^?]*/{_DELETE_THING}(?:/?\?.|{_THEN_ID})",
    rf"^[^?]*/{_NUMBERED_SLUG}/{DELETE}{_END}",
    rf"^[^?]*/(?:(?:remove|destroy|erase)-[a-z]+|[a-z]+-delete)(?:/{_ID}{_END}|(?:\.\w+)?{_WITH_ID})",
    rf"[?&]{DELETE}(?:&|$)",
)
# A name of up to three words that begins or ends with the verb, as a path segment, a parameter or its value.
_HAS_THE_WORD = (
    rf"[/?&=:](?:(?:[a-z]+[-_.]){{0,2}}(?:{_LOG_OUT}|{DELETE})|(?:{_LOG_OUT}|{DELETE})(?:[-_.][a-z\d]+){{1,2}})"
    rf"(?:\.\w+)?(?=[/?;&=]|$)"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_may_match = re.compile(rf"[?%]|{DELETE}|{_BASKET}").search  # spares most URLs the patterns above


def plain_path(url: str) -> str:
    """The path and query as the patterns expect them: decoded and in lower case, with deletePost as delete_post."""
    return _WORD_BREAK.sub("_", unquote(path_of(url))).lower()


def _matches(pattern: str, url: str) -> bool:
    return bool(_may_match(path_of(url).lower()) and re.search(pattern, plain_path(url)))


def deletes(url: str) -> bool:
    return _matches(_DELETES, url)


def action_of(url: str, *, logged_in: bool, token_acts: bool = True) -> str | None:
    """Why a URL must not be requested, whoever names it."""
    if _may_match(path_of(url).lower()):
        path = plain_path(url)
        if re.search(_CHANGES_BASKET, path):
            return "it changes a cart or a list"
        if re.search(_DELETES, path):
            return "it deletes something"
        if token_acts and re.search(_TOKEN, path):
            return "it carries a one-time token, as links that change something do"
    if logged_in and re.search(_LOGS_OUT, plain_path(url)):
        return "it logs out, and the crawl has a login"
    return None


def may_act(url: str) -> bool:
    """Whether the address fits an action as well as a page about one."""
    return _matches(_MAY_ACT, url)


def names_deleting(url: str) -> bool:
    """Whether one of the last two segments is the verb, as in /posts/hello/delete, but also in /sql/delete."""
    return _matches(rf"^[^?]*/{_DELETE_THING}(?:/[^/?]+)?/?(?:\?|$)", url)


def is_unsafe_with_login(url: str) -> bool:
    """Whether a request for a URL must go without the login and its cookies."""
    return bool(re.search(_HAS_THE_WORD, plain_path(url)) or action_of(url, logged_in=True, token_acts=False))
