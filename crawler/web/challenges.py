"""Tells the page of a bot protection from a response of the site itself.

A mark counts only if the protection puts it on its own pages alone. Its cookies and the headers that it adds to every
response would make a challenge of the site's own 403. A mark in the body counts in a tag, a script or the title, and
not in the text, where an article may quote it. Most marks were checked against microlinkhq/is-antibot, and those of
Anubis against its source.

Cloudflare's "you have been blocked" is left a plain 403. Owners use it to close single folders, such as that of the
login, and a few challenges in a row end a run.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

CHALLENGE_BYTES = 48 * 1024  # as much of an error page as is read to look for a mark. A larger page is the site's own
_MOST_ADDRESSES = 20  # a challenge has no menu. Counting them spares nearly every page the search for the marks


class Protection(NamedTuple):
    name: str
    header: str = ""
    value: str = ""  # a pattern for that header. Any value will do if this is empty
    markup: bytes = b""  # a pattern for the body
    status: int = 0  # that a mark needs, if any
    pass_cookie: str = ""  # a pattern for the names of the cookies that it gives to those who have passed


# fmt: off
PROTECTIONS = (
    Protection("Cloudflare", "cf-mitigated", markup=rb"window\._cf_chl_opt\b", pass_cookie="cf_clearance|__cf_bm"),
    Protection("AWS WAF", "x-amzn-waf-action", markup=rb"window\.gokuProps\b", pass_cookie="aws-waf-token"),
    Protection("Vercel", "x-vercel-mitigated", "challenge|deny", pass_cookie="_vcrcs"),
    Protection("SiteGround", "sg-captcha", markup=rb"<meta[^<>]+/\.well-known/sgcaptcha/", pass_cookie="_I_"),
    Protection("Anubis", markup=rb"""<\w+[^<>]+(?:id=["']?anubis_(?:challenge|version)|/\.within\.website/x/)""",
               pass_cookie=r"(?:techaro\.lol-anubis|within\.website-x-cmd-anubis)[\w-]*"),
    Protection("DataDome", "x-dd-b", markup=rb"<(?:script|iframe)[^<>]+\.captcha-delivery\.com/",
               pass_cookie="datadome"),
    Protection("Akamai", "server", "AkamaiGHost", status=403, pass_cookie="_abck|ak_bmsc|bm_s[vz]"),
    Protection("Akamai", markup=rb"""<div[^<>]+id=["']?sec-if-cpt-container|<meta[^<>]+[?&]bm-verify="""),
    Protection("PerimeterX", markup=rb"""<\w+[^<>]+["'=]px-captcha\b|/captcha/\w*/?captcha\.js\?a=""",
               pass_cookie=r"_px\w*"),
    # Its script is added to ordinary pages too. The challenge has it in a frame, or right behind a noindex.
    Protection("Imperva", markup=rb"<iframe[^<>]+/_Incapsula_Resource|nofollow\W+script[^<>]+/_Incapsula_Resource"
                                 rb"|<title>Pardon Our Interruption",
               pass_cookie=r"(?:visid_incap|incap_ses)_\w+|reese84"),
    Protection("Kasada", "x-kpsdk-ct", status=429, pass_cookie=r"KP_UIDz(?:-ssn)?"),
    Protection("Sucuri", "x-sucuri-block", markup=rb"sucuri_cloudproxy_js\s*=", pass_cookie=r"sucuri_cloudproxy_\w+"),
    Protection("DDoS-Guard", markup=rb"<(?:script|link)[^<>]+/\.well-known/ddos-guard/", pass_cookie=r"__ddg\w+"),
    Protection("Imunify360", markup=rb"""<\w+[^<>]+["'=]wsidchk""", pass_cookie="wssplashchk"),
    Protection("Fastly", markup=rb"<title>Client Challenge<", pass_cookie=r"_fs_ch_\w+"),
    Protection("F5", markup=rb"<title>Request Rejected<"),
    Protection("nginx testcookie", markup=rb"\bslowAES\.decrypt\(", pass_cookie="__test"),
)
# fmt: on
COOKIE_GATE = "a cookie test"  # as Bluehost's and many home-made ones are: a script sets a cookie and reloads the page
_GATE_BYTES = 4096
_GATE_LETTERS = 200
_NOT_TEXT = re.compile(rb"(?is)<(script|style)\b.*?</\1>|<[^<>]*>|\s+")
_MARKUP = re.compile(rb"(?is)<(script|title)\b.*?</\1>|<[^<>]*>")
_WAITS_FOR_VISITOR = re.compile(rb"""<(?:a|button|input|select)\b|addEventListener\(.(?!load|DOMContentLoaded)""")
_HEADERS = frozenset(each.header for each in PROTECTIONS if each.header)


def protection_of(status: int, headers: Mapping[str, str], html: bytes) -> str | None:
    """The name of the protection that gave a response. `html` is its body, or the start of it, if that is a page."""
    may_be_one = 0 < len(html) <= CHALLENGE_BYTES and html.count(b"href=") <= _MOST_ADDRESSES
    if not may_be_one and _HEADERS.isdisjoint(headers):
        return None
    for name, header, value, markup, needed_status, _ in PROTECTIONS:
        if needed_status in (0, status):
            if header in headers and re.match(value, headers[header], re.I):
                return name
            if may_be_one and markup and re.search(markup, html, re.I) and _is_in_markup(markup, html):
                return name
    return COOKIE_GATE if may_be_one and _is_cookie_gate(html) else None


def _is_in_markup(mark: bytes, html: bytes) -> bool:
    return bool(re.search(mark, b"".join([each[0] for each in _MARKUP.finditer(html)]), re.I))


def _is_cookie_gate(html: bytes) -> bool:
    if len(html) > _GATE_BYTES or b"document.cookie" not in html or b"location.reload" not in html:
        return False
    return not _WAITS_FOR_VISITOR.search(html) and len(_NOT_TEXT.sub(b"", html)) < _GATE_LETTERS


def is_pass_cookie(name: str) -> bool:
    """Whether a cookie only shows that a challenge was passed, and so does not say who is asking."""
    return any(re.fullmatch(each.pass_cookie, name) for each in PROTECTIONS if each.pass_cookie)
