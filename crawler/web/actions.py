"""Recognises, by the URL alone, a request that would change something on the site.

| The URL                  | Examples                                     | Is requested                         |
|--------------------------|----------------------------------------------|--------------------------------------|
| deletes one thing        | `/posts/7/delete`, `?action=trash`           | never                                |
| changes a cart or a list | `?add-to-cart=7`, `/cart/add/7`              | never                                |
| has a one-time token     | `?_wpnonce=1a2b`                             | only if a page loads it by itself    |
| logs out                 | `/logout`                                    | only by a crawl that has no login    |
| may act, or be a page    | `/docs/api/cart/update`, `/category/trash/2` | only if a seed or a sitemap names it |
| only has such a word     | `/sql/delete`, `/remove-account`             | without the login                    |

What a page loads by itself, such as a script, is requested by every visitor's browser, so a token in it does no harm.
Some URLs leave the question open, as `/posts/hello/delete` does. `action_links.py` then judges by the link's markup.

Every pattern is matched against `plain_path`, and has an example of what it matches beside it.
"""

import re
from urllib.parse import unquote

from crawler.web.urls import path_of

_GAP = r"[-_]?"  # logout, log-out or log_out
_END = r"(?=[/?;]|$)"  # the end of a path segment
_SCRIPT = r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|cfm|pl)"
# A number, a hash or UUID, a ULID, or a tracker's key such as PROJ-12.
_ID = r"(?:\d+|(?=[a-f-]*\d)[\da-f-]{8,}|\d[\da-z_]{25,}|[a-z]{2,10}-\d+)"
_NUMBERED_SLUG = r"\d+-[^/?]+"  # 7-hello-world
_WITH_ID = r"/?\?(?:[^&]*&)*\w*id=[^&]"  # ?id=7 or ?page=2&post_id=7
_FORMAT = rf"(?:{_SCRIPT}|\.(?:json|js|xml))"
# The parameters in which scripts take a verb: ?action=, ?cmd=, or a plugin's own ?blog[action]=.
_COMMAND = r"[?&](?:\w+\[)?(?:action|act|do|op|cmd|command|func|task|mode|handler|_?method)\]?="
_ROUTE = r"[?&](?:route|controller|title|q|r|a)="  # parameters that hold a whole route: ?r=post/delete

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
_COMPOUND = r"(?:delete(?![ds])|trash(?=comment|post|item))[a-z]+"  # deletepost, but not deleted or deletes
# The verb with its object, as programs write it: delete_post, post.delete, delete-post. Other verbs with a hyphen are
# more often slugs: /del-mar/, /trash-cans/.
_WITH_OBJECT = rf"(?:{DELETE}(?:_[a-z]+){{1,2}}|[a-z]+[_.]{DELETE}|delete-[a-z]+|{_COMPOUND})"
_DELETE_THING = rf"(?:{DELETE}|{_WITH_OBJECT})"
_THEN_ID = rf"(?:/id)?/{_ID}(?:\.html?)?{_END}"  # /7, /id/7 or /7.html


def _any_of(*patterns: str) -> str:
    """The patterns stay strings, so that `re` compiles each on first use. Compiling them all at start takes 11 ms."""
    return "|".join(patterns)


_DELETES = _any_of(
    # /posts/7/delete. But the date in /2024/05/trash is no id, and /245/trash is a town's page about its bins.
    rf"^(?!/\d+/trash|.*/(?:19|20)\d\d(?:/\d\d){{1,2}}/[a-z]+/?$)[^?]*"
    rf"/{_ID}/(?:[a-z]+[-_](?=delete)|move[-_]to[-_])?{DELETE}{_FORMAT}?{_END}",
    rf"^[^?]*/(?:{_ONLY_VERBS}|{_WITH_OBJECT}){_THEN_ID}",  # /posts/delete/7
    rf"^[^?]*/{_DELETE_THING}(?:(?:!\w+)?(?:\.\w+)?{_WITH_ID}|{_SCRIPT}\?.)",  # /delete?id=7, /delete.php?n=7
    rf"[?&]{_DELETE_THING}=(?!0?(?:&|$)|false|no\b)",  # ?delete=7, but not ?delete=0
    rf"{_COMMAND}(?:[a-z]+[-_.])?(?:{DELETE}|{_COMPOUND})(?![a-z])",  # ?action=trash
    # ?r=post/delete&id=7, ?q=node/7/delete
    rf"{_ROUTE}[^&]*/{DELETE}(?:/{_ID}|&(?:[^&]*&)*\w*id=)|{_ROUTE}[^&]*/{_ID}/{DELETE}(?![a-z])",
    # ?id=7&what=delete: the verb as the value of any parameter but a search, beside an id.
    rf"^(?=.*[?&]\w*id=[^&]).*[?&](?!(?:[qs]|query|search|keywords?)=)\w+=(?:{_ONLY_VERBS})(?:&|$)",
)
_CHANGES_BASKET = _any_of(
    rf"[?&](?:{_ADD}|undo_item)=",  # ?add-to-cart=7
    rf"(?:{_COMMAND}|{_ROUTE})[^&]*(?:{_ADD}|{_BASKET}[-_/.](?:add|remove)\b|woocompare-add)",  # ?route=cart/add
    rf"/{_ADD}(?:{_SCRIPT}|/?\?|/{_ID}{_END})",  # /add-to-cart/7
    rf"/{_ID}/{_ADD}{_END}",  # /products/7/add-to-cart
    rf"{_CHANGE_BASKET}(?:{_SCRIPT}|\.js{_END}|/?\?|/(?:[^/?]+/)*{_ID}{_END})",  # /cart/add/7, /cart/add.js
    rf"/{_BASKET}(?:{_SCRIPT})?/?\?(?:[^&]*&)*(?:add=|action=add\b)",  # /cart.php?add=7
)
_TOKEN = (  # ?_wpnonce=1a2b, ?csrf_token=1a2b
    r"[?&](?:[\w-]*[-_]|_?wp)?"
    rf"(?:nonce|[cx]srf(?:{_GAP}middleware)?(?:{_GAP}token)?|authenticity_token|form_key|sesskey)=[^&]"
)
_LOGS_OUT = _any_of(
    rf"/(?:[a-z]+[-_])?{_LOG_OUT}(?:{_SCRIPT})?/?(?:[?;]|$)",  # /user-logout
    rf"[?&](?:my_?)?{_LOG_OUT}(?:[=&]|$)",  # ?logout=1
    rf"(?:{_COMMAND}|{_ROUTE})[^&]*{_LOG_OUT}",  # ?action=logout
)
_MAY_ACT = _any_of(
    rf"{_CHANGE_BASKET}{_END}",  # /docs/api/cart/update
    rf"^[^?]*/{_DELETE_THING}(?:/?\?.|{_THEN_ID})",  # /category/trash/2
    rf"^[^?]*/{_NUMBERED_SLUG}/{DELETE}{_END}",  # /posts/7-hello/delete
    rf"^[^?]*/(?:(?:remove|destroy|erase)-[a-z]+|[a-z]+-delete)(?:/{_ID}{_END}|(?:\.\w+)?{_WITH_ID})",  # /remove-tag/7
    rf"[?&]{DELETE}(?:&|$)",  # ?delete
)
# /remove-account: a name of up to three words that begins or ends with the verb, as a segment, a parameter or a value.
_HAS_THE_WORD = (
    rf"[/?&=:](?:(?:[a-z]+[-_.]){{0,2}}(?:{_LOG_OUT}|{DELETE})|(?:{_LOG_OUT}|{DELETE})(?:[-_.][a-z\d]+){{1,2}})"
    rf"(?:\.\w+)?(?=[/?;&=]|$)"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")  # inside camelCase
# A URL with no query, escape, delete verb or word for a cart can match none of the patterns that `_matches` is given.
# Asking this first takes the check of a URL of the JDK's documentation from 19 µs to 12 µs.
_may_match = re.compile(rf"[?%]|{DELETE}|{_BASKET}").search


def plain_path(url: str) -> str:
    """The path and query as the patterns expect them: decoded and in lower case, with deletePost as delete_post."""
    return _WORD_BREAK.sub("_", unquote(path_of(url))).lower()


def _matches(pattern: str, url: str) -> bool:
    return bool(_may_match(path_of(url).lower()) and re.search(pattern, plain_path(url)))


def deletes(url: str) -> bool:
    return _matches(_DELETES, url)


def action_of(url: str, *, logged_in: bool, token_acts: bool = True) -> str | None:
    """Why a URL must not be requested, even if a seed or a sitemap names it. None if it may be.

    `token_acts` is False for what a page loads by itself, where a one-time token is no sign of an action.
    """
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
