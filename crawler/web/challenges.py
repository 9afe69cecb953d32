"""Recognises the challenge page of a bot protection, so that it is not taken for a response of the site itself.

A response is a challenge if it has a *mark* from `PROTECTIONS`: the header `cf-mitigated`, for example, or
`window._cf_chl_opt` in a script.

- A mark is something that the protection puts on its own pages alone. Its cookies, and the headers that it adds to
  every response, would make a challenge of the site's own 403.
- A mark in the body counts in a tag or a script, and not in the text, where an article may quote it.
- A mark that is itself text, such as a title, counts only on a page with no menu.

Cloudflare's "you have been blocked" is left a plain 403. Owners use it to close single folders, such as that of the
login, and a few challenges in a row end a run.

Most marks were checked against microlinkhq/is-antibot, and those of Anubis against its source.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

# Only this much of an error page is read. A challenge is small, so a larger page is taken for the site's own.
CHALLENGE_BYTES = 48 * 1024
# A challenge has no menu and little markup, so a page with more links or tags than this is not searched for marks. That
# also saves time: the search would add 7% to extraction on the JDK's documentation.
_MOST_LINKS = 20
_MOST_TAGS = 400


class Protection(NamedTuple):
    name: str
    header: str = ""  # a header that is a mark
    value: str = ""  # a pattern for that header. Any value will do if this is empty
    marks: tuple[bytes, ...] = ()  # texts in the body, of which any one is a mark
    before: bytes = b""  # a pattern for what must come right before the mark
    status: int = 0  # the status that the response must have; 0 for any
    pass_cookie: str = ""  # a pattern for the names of the cookies that it gives to those who have passed


# fmt: off
PROTECTIONS = (
    Protection("Cloudflare", "cf-mitigated", marks=(b"window._cf_chl_opt",), pass_cookie="cf_clearance|__cf_bm"),
    Protection("AWS WAF", "x-amzn-waf-action", marks=(b"window.gokuProps",), pass_cookie="aws-waf-token"),
    Protection("Vercel", "x-vercel-mitigated", "challenge|deny", pass_cookie="_vcrcs"),
    Protection("SiteGround", "sg-captcha", marks=(b"/.well-known/sgcaptcha/",), pass_cookie="_I_"),
    Protection("Anubis", marks=(b"anubis_challenge", b"/.within.website/x/"),
               pass_cookie=r"(?:techaro\.lol-anubis|within\.website-x-cmd-anubis)[\w-]*"),
    Protection("DataDome", "x-dd-b", marks=(b".captcha-delivery.com/",), pass_cookie="datadome"),
    Protection("Akamai", "server", "AkamaiGHost", status=403, pass_cookie="_abck|ak_bmsc|bm_s[vz]"),
    Protection("Akamai", marks=(b"sec-if-cpt-container", b"bm-verify=")),
    Protection("PerimeterX", marks=(b"px-captcha", b"/captcha.js?a="), pass_cookie=r"_px\w*"),
    # Its script is added to ordinary pages too. The challenge has it in a frame, or right behind a noindex.
    Protection("Imperva", marks=(b"/_Incapsula_Resource",), before=rb"<iframe[^<>]+|nofollow\W+script[^<>]+",
               pass_cookie=r"(?:visid_incap|incap_ses)_\w+|reese84"),
    Protection("Imperva", marks=(b"<title>Pardon Our Interruption",)),
    Protection("Kasada", "x-kpsdk-ct", status=429, pass_cookie=r"KP_UIDz(?:-ssn)?"),
    Protection("Sucuri", "x-sucuri-block", marks=(b"sucuri_cloudproxy_js",), pass_cookie=r"sucuri_cloudproxy_\w+"),
    Protection("DDoS-Guard", marks=(b"/.well-known/ddos-guard/",), pass_cookie=r"__ddg\w+"),
    Protection("Imunify360", marks=(b"wsidchk", b"<title>One moment, please...<"), pass_cookie="wssplashchk"),
    Protection("Fastly", marks=(b"<title>Client Challenge<",), pass_cookie=r"_fs_ch_\w+"),
    Protection("F5", marks=(b"<title>Request Rejected<", b"<br/>Your support ID is")),
    Protection("nginx testcookie", marks=(b"slowAES.decrypt(",), pass_cookie="__test"),
)
# fmt: on
# The name for a challenge of no known maker, in which a script sets a cookie and reloads the page, as Bluehost's does.
COOKIE_GATE = "a cookie test"
# Such a page is tiny and says a sentence at most. A real page whose consent banner has the same script is larger.
_GATE_BYTES = 4096
_GATE_LETTERS = 200
_NOT_TEXT = re.compile(rb"(?is)<(script|style)\b.*?</\1>|<[^<>]*>|\s+")
# Where a mark counts. Titles, descriptions, links and JSON-LD are left out, since they repeat what an article says.
_TAGS_AND_SCRIPTS = re.compile(
    rb"(?is)<script\b(?![^<>]*ld\+json).*?</script>|<(?!a\s|meta[^<>]+(?:description|title))[^<>]*>"
)
_MENU = re.compile(rb"(?i)<nav\b|<a\b[^<>]*href=.?/(?!/)")  # a nav element, or a link to a path of the site
# A cookie test reloads by itself. A page that has a control, a listener or a function that nothing calls does not.
_WAITS_FOR_VISITOR = re.compile(
    rb"(?s)<(?:a|button|input|select)\b|addEventListener\(.(?!load|DOMContentLoaded)"
    rb"|[>;}\n]\s*function (\w+)\b(?!.*\b\1[(),;])"
)
_HEADERS = frozenset(each.header for each in PROTECTIONS if each.header)


def protection_of(status: int, headers: Mapping[str, str], html: bytes) -> str | None:
    """The name of the protection that gave a response. `html` is its body, or the start of it, if that is a page."""
    may_be_one = 0 < len(html) <= CHALLENGE_BYTES and html.count(b"href=") <= _MOST_LINKS
    may_be_one = may_be_one and html.count(b"<") <= _MOST_TAGS
    if not may_be_one and _HEADERS.isdisjoint(headers):
        return None
    for name, header, value, marks, before, needed_status, _ in PROTECTIONS:
        if needed_status in (0, status):
            if header in headers and re.match(value, headers[header], re.I):
                return name
            if may_be_one and any(mark in html and _is_real_mark(before, mark, html) for mark in marks):
                return name
    return COOKIE_GATE if may_be_one and _is_cookie_gate(html) else None


def _is_real_mark(before: bytes, mark: bytes, html: bytes) -> bool:
    if mark.startswith(b"<"):  # the mark is an element with its text
        return not _MENU.search(html)
    return bool(re.search(b"(?:%s)%s" % (before, re.escape(mark)), b"".join(_TAGS_AND_SCRIPTS.findall(html)), re.I))


def _is_cookie_gate(html: bytes) -> bool:
    if len(html) > _GATE_BYTES or b"document.cookie" not in html or b"location.reload" not in html:
        return False
    return not _WAITS_FOR_VISITOR.search(html) and len(_NOT_TEXT.sub(b"", html)) < _GATE_LETTERS


def is_pass_cookie(name: str) -> bool:
    """Whether a cookie only shows that a challenge was passed, and so does not say who is asking."""
    return any(re.fullmatch(each.pass_cookie, name) for each in PROTECTIONS if each.pass_cookie)
