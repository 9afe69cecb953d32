"""Every option, declared once. The flags, the TOML keys, the Python API and docs/options.md all come from `Options`.

The field `max_pages`, for example, is the flag --max-pages, the TOML key `max-pages` and `Options(max_pages=...)`. Its
declaration gives, in order, its default and the fields of `Option`.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from crawler import __version__, limits
from crawler.errors import UsageError, without_logins
from crawler.model.finding_traits import Severity
from crawler.model.findings import FindingCode

CHANGEFREQS = ("always", "hourly", "daily", "weekly", "monthly", "yearly", "never")
STATIC_HOSTS = ("netlify", "github-pages", "cloudflare-pages", "vercel", "nginx")
_URL = re.compile(r"https?://[^\s/?#]", re.I)


def expanded(path: str) -> str:
    """A path with the home folder for a leading ~. pathlib would raise for a name such as ~old.txt."""
    return os.path.expanduser(path)  # noqa: PTH111


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def suggest(word: str, known: Iterable[str]) -> str:
    """For an error message: "; did you mean X?" if a known word is close, and else nothing."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {near}?" for near in get_close_matches(word, list(known), n=1))


# Takes one value as it was given and returns it clean, or raises ValueError with what was expected.
Cleaner = Callable[[Any], Any]


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def _number(kind: type[int] | type[float], low: float, high: float = math.inf) -> Cleaner:
    def check(value: Any) -> float:
        try:
            number = kind(str(value))
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and low <= number <= high):
            span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
            raise ValueError(f"expected a {'whole ' if kind is int else ''}number {span}")
        return number

    return check


def _text(pattern: str = r"[^\x00-\x1f\ud800-\udfff]+", expected: str = "one line of text") -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"expected {expected}")
        return value

    return check


_line = _text()
_header = _text(r"[-!#$%&'*+.^`|~0-9A-Za-z_]+:[^\x00-\x1f\x7f]*", "Name: value")
_endpoint = _text(r"(?i)https?://[^\s/?#]\S*", "a URL that starts with http:// or https://")


def _url(value: Any) -> str:
    """A URL that may be stored or printed, and so loses any login. One that is only requested is an `_endpoint`."""
    return without_logins(_endpoint(value))


def _path(value: Any) -> str:
    """A file's name or, where the option allows one, a URL."""
    text = _line(os.fspath(value) if isinstance(value, os.PathLike) else value)
    return without_logins(text) if is_url(text) else expanded(text)


def _regex(value: Any) -> str:
    try:
        return re.compile(_line(value)).pattern
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None


def _pair(left: Cleaner, right: Cleaner, optional: bool = False) -> Cleaner:
    def check(value: Any) -> str:
        name, equals, rest = _line(value).partition("=")
        if not equals and not optional:
            raise ValueError("expected two parts joined by =")
        return str(left(name) + equals + (right(rest) if equals else ""))

    return check


def _choice(*words: str, expected: str = "") -> Cleaner:
    """`expected` describes the words, where they are too many to list."""

    def check(value: Any) -> str:
        if value not in words:
            raise ValueError(f"expected {expected or ', '.join(words)}" + suggest(str(value), words))
        return str(value)

    return check


def _selector(value: Any) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(_line(value))
    except SelectolaxError:
        raise ValueError("not a CSS selector") from None
    return str(value)


class Extraction(NamedTuple):
    name: str
    selector: str
    attribute: str  # empty for the element's text


def extraction_of(value: str) -> Extraction:
    """The parts of an --extract. A selector may hold = and @ itself, as in a[href$="@example.com"]."""
    parts = re.fullmatch(r"([\w .-]+)=(.+?)(?:@([\w:.-]+))?", value)
    if not parts or not parts[1].strip():
        raise ValueError("expected NAME=CSS or NAME=CSS@ATTRIBUTE")
    return Extraction(parts[1].strip(), parts[2].strip(), (parts[3] or "").lower())


def _extraction(value: Any) -> str:
    _selector(extraction_of(_line(value)).selector)
    return str(value)


class Option(NamedTuple):
    group: str  # its heading in --help and in the manual
    metavar: str  # empty for a switch
    clean: Cleaner
    help: str
    commands: str = ""  # the commands that take it besides crawl, separated by spaces
    secret: bool = False  # never stored or printed, and also read from the environment
    scope: bool = False  # it decides which URLs are fetched, so a crawl resumes only if it is unchanged
    remembered: bool = True  # `build` starts from the value that the last command had
    address: bool = False  # its value may be a URL with a login, which an error message must not repeat


def _option(default: Any, *declaration: Any, **flags: Any) -> Any:
    option = Option(*declaration, **flags)
    return field(default=default, repr=not option.secret, metadata={"option": option})


_SITEMAP_COMMANDS = "validate urls"
_STORED_CRAWL_COMMANDS = "build explain diff export rollback history query open"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of every command. A wrong value raises `UsageError`."""

    # fmt: off
    out: str | Path = _option(
        "sitechart-out", "Where", "DIR", _path, "Folder for the sitemaps, the report, and what later runs build on",
        _STORED_CRAWL_COMMANDS, remembered=False)
    publish_dir: str | Path | None = _option(
        None, "Where", "DIR", _path, "Put the sitemaps here, such as in the web root, not in OUT/sitemaps",
        "build")
    public_url: str | None = _option(
        None, "Where", "URL", _url, "Crawl a staging site, but write the addresses of this public one", scope=True,
        remembered=False, address=True)
    staging: bool = _option(
        False, "Where", "", _switch, "Disregard a site-wide noindex header or `Disallow: /`", scope=True)
    sitemap_url: str | None = _option(
        None, "Where", "URL", _url, "The folder that will serve the sitemaps, if not the site's own", "build",
        address=True)

    include: Sequence[str] = _option(
        (), "Scope", "REGEX", _regex, "Crawl only the start URL and the URLs that match", "build", scope=True)
    exclude: Sequence[str] = _option(
        (), "Scope", "REGEX", _regex, "Do not crawl the URLs that match", "build", scope=True)
    folder: str | Path | None = _option(
        None, "Scope", "DIR", _path, "Read the site at URL from this built folder, with no server", scope=True)
    host: str | None = _option(
        None, "Scope", "NAME", _choice(*STATIC_HOSTS),
        "How --folder will be served: netlify, github-pages, cloudflare-pages, vercel or nginx. By default, told from "
        "its files", scope=True)
    seed: Sequence[str] = _option(
        (), "Scope", "FILE|URL", _path, "One more start URL, or a list of them: text, CSV, a workbook or a ZIP",
        scope=True, remembered=False, address=True)
    allow_host: Sequence[str] = _option(
        (), "Scope", "HOST[:PORT]", _text(r"(?:https?://)?[^\s/?#@*]+/?", "a host name"),
        "Crawl this host too, and write sitemaps for it", scope=True, address=True)
    subdomains: bool = _option(
        False, "Scope", "", _switch, "Also crawl the subdomains that the site links to, and write sitemaps for each",
        scope=True)
    max_pages: int = _option(
        5_000_000, "Scope", "N", _number(int, 1), "Stop after fetching this many URLs")
    max_depth: int | None = _option(
        None, "Scope", "N", _number(int, 0, 1e9), "Follow links at most this many clicks from the start", scope=True)
    max_time: float | None = _option(
        None, "Scope", "SECONDS", _number(float, 0.001), "Stop crawling after this long")
    ignore_robots: bool = _option(
        False, "Scope", "", _switch,
        "Crawl what robots.txt forbids. URLs that it forbids Googlebot still stay out of the sitemaps", scope=True)
    follow_nofollow: bool = _option(
        False, "Scope", "", _switch, "Follow nofollow links too", scope=True)
    drop_param: Sequence[str] = _option(
        (), "Scope", "NAME", _line, "Remove this query parameter from URLs; * matches any text")

    concurrency: int = _option(
        8, "Pace", "N", _number(int, 1, 10_000), "The most requests at one time")
    rate: float | None = _option(
        None, "Pace", "N", _number(float, 0.001), "The most requests a second to each host, evenly spaced")
    timeout: float = _option(
        30.0, "Pace", "SECONDS", _number(float, 0.001), "Time allowed for a whole response", _SITEMAP_COMMANDS)
    retries: int = _option(
        2, "Pace", "N", _number(int, 0, 20), "Retries after a timeout, a lost connection or a server error")
    workers: int | None = _option(
        None, "Pace", "N", _number(int, 1, 1000), "Worker processes; by default two, and more under load")

    header: Sequence[str] = _option(
        (), "Access", "'NAME: VALUE'", _header, "Send this header, to the site alone. Most count as a login",
        _SITEMAP_COMMANDS, secret=True)
    pass_header: Sequence[str] = _option(
        (), "Access", "'NAME: VALUE'", _header,
        "Send this header with every request to the site, to pass a firewall or a rate limit. It is no login",
        _SITEMAP_COMMANDS, secret=True)
    basic_auth: str | None = _option(
        None, "Access", "USER:PASSWORD", _text(r"[^:\n]*:.*", "USER:PASSWORD"),
        "Log in, to the site alone", _SITEMAP_COMMANDS, secret=True)
    user_agent: str = _option(
        f"Mozilla/5.0 (compatible; sitechart/{__version__})", "Access", "TEXT", _line,
        "The User-Agent header; robots.txt is still read for `sitechart`", _SITEMAP_COMMANDS)
    proxy: str | None = _option(
        None, "Access", "URL", _endpoint, "Send every request through this HTTP proxy", _SITEMAP_COMMANDS, secret=True)
    ca_file: str | Path | None = _option(
        None, "Access", "FILE", _path, "Also trust the certificates in this PEM file", _SITEMAP_COMMANDS,
        remembered=False)
    insecure: bool = _option(
        False, "Access", "", _switch, "Do not check the certificates of the hosts that you name", _SITEMAP_COMMANDS)

    sitemap: Sequence[str] = _option(
        (), "Compare", "FILE|URL", _path, "Compare with this sitemap in place of the discovered ones", scope=True,
        remembered=False, address=True)
    orphans: str = _option(
        "keep", "Compare", "keep|drop", _choice("keep", "drop"), "Whether working orphan pages stay in the sitemaps",
        "build")
    only_listed: bool = _option(
        False, "Compare", "", _switch,
        "Follow no links: check the seeds if there are any, else the URLs in the sitemaps", scope=True)
    moved_from: str | None = _option(
        None, "Compare", "FILE|URL", _path, "Check the redirects of this old site, or of the old URLs in this list",
        scope=True, remembered=False, address=True)
    map: Sequence[str] = _option(
        (), "Compare", "OLD=NEW", _pair(_url, _url),
        "Check a migration before launch: request the URLs of the site OLD from the site NEW", scope=True,
        remembered=False, address=True)
    search_console: Sequence[str] = _option(
        (), "Compare", "FILE", _path, "Add the URLs, clicks and index status of this Search Console export", "build",
        scope=True, remembered=False)
    access_log: Sequence[str] = _option(
        (), "Compare", "FILE", _path, "Add the visits of search engines from this server log", "build", scope=True,
        remembered=False)

    check_resources: bool = _option(
        True, "Checks", "", _switch, "Check the site's own images, scripts, style sheets and media")
    check_external: bool = _option(
        False, "Checks", "", _switch, "Check the links to other sites, by sending requests to them")
    check_fragments: bool = _option(
        False, "Checks", "", _switch, "Check that each link to a #fragment has a target")
    near_duplicates: bool = _option(
        False, "Checks", "", _switch, "Find pages whose main text is nearly the same")
    extract: Sequence[str] = _option(
        (), "Checks", "NAME=CSS[@ATTRIBUTE]", _extraction,
        "Record the text, or this attribute, of the matching elements on each page")

    omit: Sequence[str] = _option(
        (), "Sitemaps", "REGEX", _regex, "Crawl these URLs, but leave them out of the sitemaps", "build")
    keep: Sequence[str] = _option(
        (), "Sitemaps", "REGEX", _regex, "List these URLs even if they look like filters, duplicates or endless pages",
        "build")
    section: Sequence[str] = _option(
        (), "Sitemaps", "NAME=REGEX", _pair(_line, _regex), "Put these URLs in a section; the first match wins",
        "build")
    section_from_sitemaps: bool = _option(
        False, "Sitemaps", "", _switch, "Keep the grouping of the existing sitemap files", "build")
    single_file: bool = _option(
        False, "Sitemaps", "", _switch, "Write sitemap.xml as the one list of URLs, with no index", "build")
    max_urls_per_file: int = _option(
        limits.FILE_URLS, "Sitemaps", "N", _number(int, 1, limits.FILE_URLS), "Split a section at this many URLs",
        "build")
    gzip: bool = _option(
        False, "Sitemaps", "", _switch, "Compress the section files", "build")
    hreflang: bool = _option(
        True, "Sitemaps", "", _switch, "Write the valid hreflang pairs", "build")
    images: bool = _option(
        False, "Sitemaps", "", _switch, "List each page's images", "build")
    videos: bool = _option(
        False, "Sitemaps", "", _switch, "List each page's videos", "build")
    news: str | None = _option(
        None, "Sitemaps", "PUBLICATION", _line, "Write a news sitemap of the last two days under this name", "build")
    priority: Sequence[str] = _option(
        (), "Sitemaps", "VALUE=REGEX", _pair(_text(r"0(\.\d+)?|1(\.0+)?", "a priority from 0.0 to 1.0"), _regex),
        "Give these URLs a priority, which Google and Bing ignore", "build")
    changefreq: Sequence[str] = _option(
        (), "Sitemaps", "VALUE=REGEX", _pair(_choice(*CHANGEFREQS), _regex),
        "Give these URLs a changefreq, which Google and Bing ignore", "build")
    html_sitemap: bool = _option(
        False, "Sitemaps", "", _switch, "Also write sitemap.html, a page for visitors", "build")

    fail_on: Sequence[str] = _option(
        (), "Runs", "SEVERITY|CODE",
        _choice(*Severity, *FindingCode, "never", expected="error, warning, notice, never or a finding code"),
        "Exit 3 and publish nothing if there is such a finding, or a more severe one", "build validate")
    ignore_finding: Sequence[str] = _option(
        (), "Runs", "CODE[=REGEX]", _pair(_choice(*FindingCode, expected="a finding code"), _regex, optional=True),
        "Leave out this finding, everywhere or for these URLs", "build validate")
    max_loss: float = _option(
        20.0, "Runs", "PERCENT", _number(float, 0, 100), "Do not publish sitemaps that lose more of the URLs than this",
        "build")
    force: bool = _option(
        False, "Runs", "", _switch, "Publish despite a large loss or growth, or after a rollback", "build",
        remembered=False)
    dry_run: bool = _option(
        False, "Runs", "", _switch, "Write the report and show the changes, but publish nothing", "build",
        remembered=False)
    after_publish: str | None = _option(
        None, "Runs", "COMMAND", _line, "Run this shell command after publishing, such as an upload",
        "build rollback", remembered=False)
    notify: str | None = _option(
        None, "Runs", "URL", _endpoint, "Post the run's status to this webhook", "build", secret=True)
    notify_on: str = _option(
        "problem", "Runs", "problem|always", _choice("problem", "always"), "When to post to the webhook", "build")
    verbose: bool = _option(
        False, "Runs", "", _switch, "Log each request and each change of speed", "build validate urls",
        remembered=False)
    restart: bool = _option(
        False, "Runs", "", _switch, "Start afresh and do not resume an interrupted crawl", remembered=False)
    content_selector: str | None = _option(
        None, "Runs", "CSS", _selector, "The main content. Only a change in it updates a page's lastmod date")
    ignore_selector: Sequence[str] = _option(
        (), "Runs", "CSS", _selector, "A block that changes by itself, and must not update lastmod dates")
    indexnow_key: str | None = _option(
        None, "Runs", "KEY", _text(r"[A-Za-z0-9-]{8,128}", "8 to 128 letters, digits or hyphens"),
        "Tell IndexNow what changed, with this key", secret=True)
    indexnow_endpoint: str = _option(
        "https://api.indexnow.org/indexnow", "Runs", "URL", _endpoint, "The IndexNow service to tell",
        remembered=False, address=True)

    render: bool = _option(
        False, "Scale", "", _switch, "Run each page's scripts in Chromium")
    render_match: Sequence[str] = _option(
        (), "Scale", "REGEX", _regex, "Run scripts only on these URLs")
    chromium: str | Path | None = _option(
        None, "Scale", "FILE", _path,
        "The browser to use; by default an installed Chromium, Chrome or Edge, else Playwright's", remembered=False)
    ray: str | None = _option(
        None, "Scale", "ADDRESS", _line, "Run the workers on this Ray cluster, or `local`", remembered=False)
    # fmt: on

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            if is_repeatable(name):
                values = value if isinstance(value, list | tuple) else [value]
                object.__setattr__(self, name, tuple(_checked(name, option, each) for each in values))
            elif value is not None or DEFAULTS[name] is not None:
                object.__setattr__(self, name, _checked(name, option, value))
        if self.single_file and self.gzip:
            raise UsageError("--single-file and --gzip do not go together: sitemap.xml is never compressed")

    @property
    def renders(self) -> bool:
        return self.render or bool(self.render_match)

    def scope(self) -> list[Any]:
        """The values that must be unchanged for a crawl to resume."""
        return [getattr(self, name) for name, option in OPTIONS.items() if option.scope]

    def remembered(self) -> dict[str, Any]:
        """What `build` starts from, in whatever folder it is run."""
        kept = {name for name, option in OPTIONS.items() if option.remembered and not option.secret}
        values = {name: value for name, value in self.changed().items() if name in kept}
        return values | {name: str(Path(values[name]).absolute()) for name in {"publish_dir", "folder"} & set(values)}

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) != DEFAULTS[name]}


OPTIONS: Mapping[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}
DEFAULTS: Mapping[str, Any] = {each.name: each.default for each in fields(Options)}


def is_repeatable(name: str) -> bool:
    return isinstance(DEFAULTS[name], tuple)


def spelt(name: str) -> str:
    return name.replace("_", "-")


def variable(name: str) -> str:
    return f"SITECHART_{name.upper()}"


def taken_by(command: str) -> list[str]:
    return [name for name, option in OPTIONS.items() if command in ("crawl", *option.commands.split())]


def _checked(name: str, option: Option, value: Any) -> Any:
    try:
        return option.clean(value)
    except ValueError as error:
        may_hold_login = option.address and "@" in str(value)
        shown = "" if option.secret or may_hold_login or name == "after_publish" else f" {value!r}"
        raise UsageError(f"--{spelt(name)}{shown}: {error}") from None


def pairs(values: Iterable[str]) -> list[tuple[str, str]]:
    """The two sides of each NAME=VALUE option."""
    return [value.partition("=")[::2] for value in values]


def from_environment() -> dict[str, Any]:
    """Secrets, which are safer here than in a command line or a file."""
    given = {name: os.environ.get(variable(name)) for name, option in OPTIONS.items() if option.secret}
    return {name: value.splitlines() if is_repeatable(name) else value for name, value in given.items() if value}


def from_file(path: str | Path) -> dict[str, Any]:
    """The keys of a TOML file under their Python names, with `url`. Its paths count from the file's own folder."""
    import tomllib

    from crawler.codec import decode

    path = Path(path)
    try:
        table = tomllib.loads(decode(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        advice = "Text needs straight quotes, and 'single' ones if it holds a backslash"
        raise UsageError(f"{path} is not TOML: {error}. {advice}") from None

    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if isinstance(value, dict):
            raise UsageError(f"{path}: [{key}] is a table, but options are top-level keys with plain values or lists")
        if name != "url" and name not in OPTIONS:
            raise UsageError(f"{path}: unknown key {key!r}{suggest(key, ['url', *map(spelt, OPTIONS)])}")
        values[name] = _relative_to(name, value, path.parent)
    return values


def _relative_to(name: str, value: Any, folder: Path) -> Any:
    """A value from a TOML file. If it is a path, it counts from that file's folder."""
    if isinstance(value, list):
        return [_relative_to(name, each, folder) for each in value]
    is_path = name in OPTIONS and OPTIONS[name].clean is _path and isinstance(value, str) and not is_url(value)
    return str(folder / expanded(value)) if is_path and value else value


def salvage(path: str | Path | None, flags: Mapping[str, Any]) -> tuple[Options, str | None]:
    """The valid options and the URL of a command that has a mistake, so that its failure can still be reported.

    The file is read line by line, since the mistake may be that it is not valid TOML.
    """
    import tomllib

    from crawler.codec import decode

    given: dict[str, Any] = {}
    with suppress(OSError):
        for line in decode(Path(path).read_bytes()).splitlines() if path else ():
            with suppress(tomllib.TOMLDecodeError):
                for key, value in tomllib.loads(line).items():
                    name = key.replace("-", "_")
                    given[name] = _relative_to(name, value, Path(path or "").parent)
    given |= from_environment() | {name: value for name, value in flags.items() if value is not None}
    options = Options()
    for name in OPTIONS.keys() & given.keys():
        with suppress(UsageError):
            options = replace(options, **{name: given[name]})
    return options, given["url"] if isinstance(given.get("url"), str) else None
