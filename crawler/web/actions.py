"""Links that do something when they are requested, told by their URL alone.

| The URL                                                      | Without a login | With a login          |
|--------------------------------------------------------------|-----------------|-----------------------|
| acts for anybody: `?add-to-cart=7`, `?_wpnonce=1a2b`         | never requested | never requested       |
| logs out, or deletes one thing: `/logout`, `/posts/7/delete` | requested       | never requested       |
| only has such a name: `/sql/delete`, `/remove-account`       | requested       | requested without it  |

A page about an action, such as `/blog/how-to-delete-a-branch`, is none of these.
"""

import re
from urllib.parse import unquote

from crawler.web.urls import path_of

_GAP = r"[-_]?"
_BASKET = r"(?:cart|basket|bag|trolley|wish_?list|compare|favou?rites?)"
_ADD = rf"(?:add{_GAP}(?:to|2){_GAP}{_BASKET}|remove{_GAP}from{_GAP}{_BASKET}|(?:empty|clear){_GAP}{_BASKET})"
_LOG_OUT = (
    rf"(?:(?:log|sign){_GAP}(?:out|off)|end{_GAP}session|abmelden|ausloggen|deconnexion|cerrar{_GAP}sesion|uitloggen)"
)
_DELETE = r"(?:delete|del|destroy|remove|trash|erase|purge|revoke|deactivate|disable|cancel|unsubscribe|unpublish)"
_SCRIPT = r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|cfm|pl)"
_END = r"(?=[/?;]|$)"
_COMMAND = r"[?&](?:action|act|do|op|cmd|task|mode|route|controller|title|q|r|a)="  # where scripts take their verb
_ID = r"(?:\d+|(?=[a-f-]*\d)[\da-f-]{8,})"


def _any_of(*patterns: str) -> str:
    """It is left to `re` to compile these on first use, which most crawls never come to."""
    return "|".join(patterns)


_ACTS = _any_of(
    rf"[?&](?:{_ADD}|remove_item|undo_item)=",
    rf"{_COMMAND}[^&]*(?:{_ADD}|{_BASKET}[-_/.](?:add|remove)\b|woocompare-add)",
    rf"/{_ADD}(?:{_SCRIPT}|/?\?|/{_ID}{_END})",
    rf"/{_ID}/{_ADD}{_END}",
    rf"/{_BASKET}/(?:index/)?(?:add|remove|delete|change|clear|update)(?:{_SCRIPT}|\.js)?{_END}",
    rf"/{_BASKET}(?:{_SCRIPT})?/?\?(?:[^&]*&)*(?:(?:add|remove|delete)=|action=(?:add|remove|delete)\b)",
)
_NONCE = _any_of(
    rf"[?&](?:[\w-]*[-_]|_?wp)?(?:nonce|[cx]srf(?:middleware)?(?:{_GAP}token)?|authenticity_token|form_key|sesskey)=[^&]"
)
_CHANGES_ACCOUNT = _any_of(
    rf"/(?:[a-z]+[-_])?{_LOG_OUT}(?:{_SCRIPT})?/?(?:[?;]|$)",
    rf"[?&](?:my)?(?:{_LOG_OUT}|delete|del|destroy)(?:[=&]|$)",
    rf"{_COMMAND}[^&]*{_LOG_OUT}",
    rf"[?&](?:action|act|do|op|cmd|task|mode)=(?:[a-z]+[-_.])?{_DELETE}",
    rf"/{_ID}/{_DELETE}(?:{_SCRIPT})?{_END}",
    rf"/{_DELETE}(?:{_GAP}[a-z]+)?(?:/{_ID}{_END}|(?:{_SCRIPT})?/?\?(?:[^&]*&)*\w*id=)",
)
# A name of up to three words that begins or ends with the verb, as a path segment, a parameter or its value.
_NAMED_SO = _any_of(
    rf"[/?&=:](?:(?:[a-z]+[-_.]){{0,2}}(?:{_LOG_OUT}|{_DELETE})|(?:{_LOG_OUT}|{_DELETE})(?:[-_.][a-z\d]+){{1,2}})"
    rf"(?:\.\w+)?(?=[/?;&=]|$)"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_may_act = re.compile(r"\?|cart|basket|bag|trolley|wish|compare|favo").search  # spares most URLs the patterns above
# Headers that choose a language or a route, and so do not say who is asking.
_NO_LOGIN = re.compile(
    r"accept(-.*)?|cache-control|pragma|dnt|from|host|origin|referer|user-agent|sec-.*|x-forwarded-.*"
)


def action_of(url: str, *, logged_in: bool, token_acts: bool = True) -> str | None:
    """Why a URL must not be requested at all, if it must not."""
    path = path_of(url).lower()
    if "%" in path:
        path = unquote(path)
    if _may_act(path):
        if re.search(_ACTS, path):
            return "it changes a cart or a list"
        if token_acts and re.search(_NONCE, path):
            return "it carries a one-time token, as links that change something do"
    if logged_in and re.search(_CHANGES_ACCOUNT, path):
        return "it may log out or delete something, and the crawl has a login"
    return None


def is_unsafe_with_login(url: str) -> bool:
    """Whether a request for a URL must go without the login and its cookies."""
    words = _WORD_BREAK.sub("-", unquote(path_of(url))).lower()
    return bool(re.search(_NAMED_SO, words) or action_of(url, logged_in=True, token_acts=False))


def is_login_header(name: str) -> bool:
    """Whether a header that the user gave may identify them."""
    return not _NO_LOGIN.fullmatch(name.lower())
