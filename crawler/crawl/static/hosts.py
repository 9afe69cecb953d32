"""How each static host serves a build when no rule says otherwise.

Sources:

- Slashes and `.html`: the measurements in github.com/slorber/trailing-slash-guide.
- Netlify: docs.netlify.com/manage/routing/redirects/overview, and for case github.com/mdn/yari/issues/35.
- Cloudflare Pages: developers.cloudflare.com/pages/configuration/serving-pages, and its asset server in
  github.com/cloudflare/workers-sdk.
- Vercel: vercel.com/docs/routing/redirects/configuration-redirects.
- nginx: a server with only `root` and `index`. The tests compare this row with a real one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum

from crawler.crawl.static.rules import HeaderRule, Redirect
from crawler.model import Record

INDEX_FILES = ("index.html", "index.htm")


class Gives(Enum):
    """What a URL gets that names a page in another form than the file has."""

    PAGE = "page"
    REDIRECT = "redirect"  # to the same path with its last slash added or removed
    NOTHING = "nothing"


class StaticHost(Record, frozen=True):
    title: str  # for messages

    domain: str = ""  # the host gives sites an address below this domain
    project_files: tuple[str, ...] = ()  # in the build, or above it in its repository
    build_files: tuple[str, ...] = ()  # only a hint: generators write these whatever the host, or two hosts share them

    # Files
    bare_file: Gives = Gives.PAGE  # /guide, where there is guide.html
    slashed_file: Gives = Gives.REDIRECT  # /guide/, where there is guide.html
    bare_folder: Gives = Gives.REDIRECT  # /guide, where there is guide/index.html
    prefers_file: bool = False  # /guide/ leads to guide.html even where there is guide/index.html
    strips_html: bool = False  # /guide.html redirects to /guide, and /guide/index.html to /guide/
    index_files: tuple[str, ...] = INDEX_FILES
    forbids_listing: bool = False  # a folder with no index file is a 403, and not a 404
    serves_apps: bool = False  # a single-page app gets its page for every missing path
    ignores_case: bool = False
    lowers_case: bool = False  # /Guide/ redirects to /guide/, whatever the case of the file
    redirect_status: int = 301  # of the redirects above

    own_paths: tuple[str, ...] = ()  # paths below these are answered by the host, and not from the build
    functions: tuple[str, str] | None = None  # a folder whose files are routes, and where they are served

    # Rules
    rule_files: tuple[str, ...] = ()  # in the order in which they apply
    rule_status: int = 301  # of a redirect rule that names none
    has_cloudflare_rules: bool = False  # it reads _redirects and _headers in Cloudflare's dialect, and not Netlify's


# Cloudflare's proxy answers here, and may stand in front of any host.
_CDN = "/cdn-cgi/"

HOSTS = {
    "netlify": StaticHost(
        "Netlify",
        domain="netlify.app",
        project_files=("netlify.toml",),
        build_files=("_redirects", "_headers"),
        prefers_file=True,
        ignores_case=True,
        lowers_case=True,
        own_paths=("/.netlify/", _CDN),
        rule_files=("_redirects", "_headers", "netlify.toml"),
    ),
    "cloudflare-pages": StaticHost(
        "Cloudflare Pages",
        domain="pages.dev",
        project_files=("wrangler.toml", "wrangler.json", "wrangler.jsonc", "_routes.json", "_worker.js"),
        strips_html=True,
        index_files=("index.html",),
        serves_apps=True,
        redirect_status=308,
        own_paths=(_CDN,),
        functions=("functions", "/"),
        rule_files=("_routes.json", "_redirects", "_headers"),
        rule_status=302,
        has_cloudflare_rules=True,
    ),
    "vercel": StaticHost(
        "Vercel",
        domain="vercel.app",
        project_files=("vercel.json",),
        bare_file=Gives.NOTHING,
        slashed_file=Gives.NOTHING,
        bare_folder=Gives.PAGE,
        redirect_status=308,
        own_paths=("/_vercel/", _CDN),
        functions=("api", "/api/"),
        rule_files=("vercel.json",),
        rule_status=308,
    ),
    "github-pages": StaticHost(
        "GitHub Pages",
        domain="github.io",
        build_files=(".nojekyll", "CNAME"),
        slashed_file=Gives.NOTHING,
        own_paths=(_CDN,),
    ),
    "nginx": StaticHost(
        "nginx",
        bare_file=Gives.NOTHING,
        slashed_file=Gives.NOTHING,
        forbids_listing=True,
        own_paths=(_CDN,),
    ),
}
EVERY_OWN_PATH = tuple(dict.fromkeys(path for host in HOSTS.values() for path in host.own_paths))
# Where nothing tells the host, a link passes in any form that most hosts accept.
UNKNOWN_HOST = StaticHost("a typical static host", own_paths=EVERY_OWN_PATH)


class Hosting(Record, frozen=True):
    """A host, with the rules of one build."""

    host: StaticHost = UNKNOWN_HOST
    redirects: tuple[Redirect, ...] = ()
    headers: tuple[HeaderRule, ...] = ()


@dataclass
class Draft:
    """A `Hosting` while its files are being read."""

    host: StaticHost
    redirects: list[Redirect] = field(default_factory=list)
    headers: list[HeaderRule] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def rule_at(self, place: str) -> Iterator[None]:
        """Read one rule in this block. If that raises ValueError, the rule is skipped with a warning."""
        try:
            yield
        except ValueError as error:
            self.warnings.append(f"{place} is ignored: {error}")

    def finished(self) -> Hosting:
        return Hosting(self.host, tuple(self.redirects), tuple(self.headers))
