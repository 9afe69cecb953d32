"""How each static host serves a build, and its rule files."""

import http.client
import json
import random
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from crawler.crawl.static.hosts import HOSTS
from crawler.crawl.static.patterns import splat_source, vercel_source
from crawler.crawl.static.project import hosting_of
from crawler.crawl.static.router import Router
from crawler.crawl.static.rules import Redirect, RuleIndex
from crawler.errors import JobError

SITE = "https://garden.example"
PAGES = dict.fromkeys(
    ["index.html", "file.html", "folder/index.html", "both.html", "both/index.html", "empty/a.css"], ""
)


class Build:
    def __init__(self, folder, host, files, url=SITE + "/"):
        for name, content in (PAGES | files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.said = []
        self.hosting = hosting_of(folder, url, host, self.said.append)
        self.router = Router(str(folder), url, self.hosting)
        self.warnings = self.said[1:]

    def __call__(self, path):
        """The file that is served, or the status and any location."""
        status, file, location = self.router.answer(SITE + path)
        return file or f"{status} {location}".strip()

    def gives(self, expected):
        assert {path: self(path) for path in expected} == expected

    def headers(self, path):
        return self.router.headers(SITE + path)


@pytest.fixture
def build(tmp_path):
    return lambda host, files={}, **more: Build(tmp_path / "public", host, files, **more)


FORMS = ["/file", "/file/", "/file.html", "/folder", "/folder/", "/folder/index.html", "/both", "/both/"]


@pytest.mark.parametrize(
    ("host", "settings", "answers"),
    [
        (None, None, "ok /file ok /folder/ ok ok ok ok"),
        ("github-pages", None, "ok 404 ok /folder/ ok ok ok ok"),
        ("netlify", None, "ok /file ok /folder/ ok ok ok /both"),
        ("cloudflare-pages", None, "ok /file /file /folder/ ok /folder/ ok ok"),
        ("vercel", None, "404 404 ok ok ok ok ok ok"),
        ("vercel", {"trailingSlash": False}, "404 /file ok ok /folder ok ok /both"),
        ("vercel", {"cleanUrls": True}, "ok ok /file ok ok /folder ok ok"),
        ("vercel", {"cleanUrls": True, "trailingSlash": False}, "ok /file /file ok /folder /folder ok /both"),
        ("vercel", {"cleanUrls": True, "trailingSlash": True}, "/file/ ok /file/ /folder/ ok /folder/ /both/ ok"),
    ],
)
def test_slashes_and_extensions(build, host, settings, answers):
    site = build(host, {"vercel.json": json.dumps(settings)} if settings else {})
    got = ["ok" if answer.endswith(".html") else answer.split()[-1] for answer in map(site, FORMS)]
    assert got == answers.split() and site("/") == "index.html"


def test_nginx_is_as_the_real_one():
    program = shutil.which("nginx") or pytest.skip("no nginx on PATH")
    paths = [
        *FORMS,
        "/",
        "/empty",
        "/empty/",
        "/folder?a=1",
        "/FILE.html",
        "/file.html/",
        "/old/",
        "/_redirects",
        "/a%20b",
    ]
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        root = Path(folder)
        root.chmod(0o755)  # its workers run as another user
        site = Build(root / "public", "nginx", {"old/index.htm": "", "_redirects": "/file /", "a b/index.html": ""})
        port = free.getsockname()[1]
        free.close()
        temporary = "".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (root / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ {temporary} access_log off; absolute_redirect off;"
            f"server {{ listen 127.0.0.1:{port}; root public; index index.html index.htm; }} }}"
        )

        def real(path):
            for _ in range(200):
                with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    try:
                        connection.request("GET", path)
                    except ConnectionRefusedError:
                        time.sleep(0.05)
                        continue
                    response = connection.getresponse()
                    return response.status, response.getheader("location", "")
            return None

        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as server:
            try:
                answers = {path: real(path) for path in paths}
            finally:
                server.terminate()
        assert {path: site.router.answer(SITE + path)[::2] for path in paths} == answers


@pytest.mark.parametrize("host", [None, "github-pages", "cloudflare-pages", "vercel", "nginx"])
def test_case_counts_even_on_a_disk_that_ignores_it(build, monkeypatch, host):
    site = build(host)
    monkeypatch.setattr(
        "os.path.isfile", lambda path: Path(re.sub("/public/.*", lambda m: m[0].lower(), path)).is_file()
    )
    site.gives({"/Folder/": "404", "/empty/A.css": "404", "/empty/a.css": "empty/a.css"})


def test_netlify_ignores_case_unless_it_is_only_a_guess(build):
    files = {"Caf\xe9/index.html": "", "_headers": ""}
    build("netlify", files).gives({
        "/empty/A.css": "empty/a.css", "/Caf%C3%A9/": "301 /caf%C3%A9/", "/caf%C3%A9/": "Caf\xe9/index.html",
    })  # fmt: skip
    build(None).gives({"/empty/A.css": "404", "/Caf%C3%A9/": "Caf\xe9/index.html"})


def test_a_host_answers_its_own_paths_and_not_those_of_others(build):
    build("netlify").gives({"/.netlify/images?url=/a": "204", "/cdn-cgi/trace": "204", "/_vercel/a.js": "404"})
    build(None).gives({"/.netlify/images?url=/a": "204", "/_vercel/a.js": "204"})


def test_functions_answer_their_routes(build):
    names = ["functions/hello.js", "functions/u/[id].ts", "functions/shop/[[all]].js", "functions/_middleware.js"]
    files = dict.fromkeys(["../" + name for name in (*names, "api/list/index.js")], "")
    build("cloudflare-pages", files).gives({"/hello": "204", "/u/7": "204", "/shop/a/b": "204", "/u/7/a": "404"})
    rewrite = json.dumps({"rewrites": [{"source": "/list", "destination": "/api/list"}]})
    build("vercel", {"vercel.json": rewrite}).gives({"/api/list": "204", "/list": "204", "/api/other": "404"})


def test_routes_json_limits_the_paths_that_reach_a_function(build):
    routes = json.dumps({"version": 1, "include": ["/api/*", "/one"], "exclude": ["/api/docs/*"]})
    site = build("cloudflare-pages", {"../functions/[[all]].ts": "", "_routes.json": routes, "_redirects": "/old /"})
    site.gives({"/api/a": "204", "/one/": "204", "/api/docs/a": "404", "/missing": "404", "/old": "302 /"})


def test_vercel_sources_with_braces(build):
    rules = [{"source": "/old{/}?", "destination": "/new"}, {"source": "/book{-:part}?", "destination": "/b/:part"}]
    site = build(None, {"vercel.json": json.dumps({"redirects": rules})})
    site.gives({"/old": "308 /new", "/old/": "308 /new", "/older": "404", "/book-2": "308 /b/2", "/book": "308 /b/"})


def test_cloudflare_gives_a_single_page_app_every_path(build, tmp_path):
    assert build("cloudflare-pages")("/gone") == "404"
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "index.html").touch()
    hosting = hosting_of(tmp_path / "app", SITE + "/", "cloudflare-pages", print)
    assert Router(str(tmp_path / "app"), SITE + "/", hosting).answer(SITE + "/a/b").file == "index.html"


@pytest.mark.parametrize(
    ("files", "url", "title"),
    [
        ([], SITE, "a typical static host"),
        (["_redirects"], "https://me.github.io", "GitHub Pages"),
        (["_redirects"], "https://me.pages.dev", "Cloudflare Pages"),
        ([".nojekyll"], SITE, "GitHub Pages"),
        ([".nojekyll", "_headers"], SITE, "Netlify"),
        (["_redirects", "../wrangler.toml"], SITE, "Cloudflare Pages"),
        ([".nojekyll", "../../netlify.toml", "../../.git"], SITE, "Netlify"),
        (["../../netlify.toml", "../.git"], SITE, "a typical static host"),
        (["../_redirects"], SITE, "a typical static host"),
    ],
)
def test_the_host_is_told_and_named(tmp_path, files, url, title):
    site = Build(tmp_path / "site" / "public", None, dict.fromkeys(files, ""), url + "/")
    assert site.said[0].startswith(f"The folder is served as on {title}")


NETLIFY = """
# Moved
/old              /file                      # for good
/news/*           /blog/:splat               302
/p/:year/:slug    /posts/:slug-:year/
/store id=:id     /item/:id
/file             /shadowed
/folder/          /forced                    301!
/café             https://other.example/x#top
https://garden.example/here   /there
https://old.example/*         /elsewhere     301!
/                 /de/                       302!  Language=de
/both             /uk/                       302!  Country=gb,ie
/empty/*          200!                       Role=admin
/app/*            /file.html                 200
/lost             /nothing.html              200
/api/*            https://api.example/:splat 200
/fn               /.netlify/functions/fn     200
/ended/*          /file.html                 410
/file.html        /404.html                  404!
"""


def test_netlify_redirects(build):
    site = build("netlify", {"_redirects": NETLIFY})
    site.gives({
        "/old": "301 /file", "/old/?a=1": "301 /file?a=1", "/Old": "404", "/older": "404",
        "/news/a/b%20c": "302 /blog/a/b%20c", "/news": "302 /blog/", "/newsletter": "404",
        "/p/2020/rose": "301 /posts/rose-2020/", "/p/2020": "404",
        "/store?id=7": "301 /item/7", "/store": "404", "/store?id=7&b=1": "404",
        "/file": "file.html", "/folder": "301 /forced", "/caf%C3%A9": "301 https://other.example/x",
        "/here": "301 /there", "/": "index.html", "/both": "both.html", "/empty/a.css": "204",
        "/app/a": "file.html", "/lost": "404", "/api/a": "204", "/fn": "204", "/ended/a": "410", "/file.html": "404",
        "/_redirects": "404",
    })  # fmt: skip
    assert not site.warnings


@pytest.mark.parametrize(
    "saved",
    [
        NETLIFY.strip().encode("utf-8-sig"),
        NETLIFY.encode("utf-16"),
        NETLIFY.replace("\n", " \r\n"),
        NETLIFY.replace("\n", "\r"),
        re.sub(" +", "\t", NETLIFY),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "tabs"],
)
def test_rules_read_the_same_however_they_were_saved(build, saved):
    assert build("netlify", {"_redirects": saved}).hosting == build("netlify", {"_redirects": NETLIFY}).hosting


@pytest.mark.parametrize(
    ("host", "line", "why"),
    [
        ("netlify", "/a", "no destination"),
        ("netlify", "/a 301", "no destination"),
        ("netlify", "/a b /c 301", "%20"),
        ("netlify", "/a /b 30l", "no status"),
        ("netlify", "/a /b 999", "no status"),
        ("netlify", "/a?b=1 /c", "query"),
        ("netlify", "/a/*.html /c", "only at the end"),
        ("cloudflare-pages", "/a /b 301!", "no status"),
        ("cloudflare-pages", "/a /b 404", "no status"),
        ("cloudflare-pages", "/a /b 302 Country=de", "at most a status"),
        ("cloudflare-pages", "/a https://other.example/ 200", "URL"),
        ("cloudflare-pages", "/* /index.html 200", "loop"),
    ],
)
def test_a_bad_line_is_named_and_costs_only_itself(build, host, line, why):
    site = build(host, {"_redirects": f"\n{line}\n/x /y 301"})
    assert re.fullmatch(f"_redirects line 2 is ignored: .*{why}.*", *site.warnings)
    site.gives({"/a": "404", "/x": "301 /y"})


def test_cloudflare_redirects(build):
    rules = "/file /new\n/old /new 301\n/pretty /both 200\n/a/*.php /b/:splat\n"
    build("cloudflare-pages", {"_redirects": rules}).gives(
        {"/file": "302 /new", "/old": "301 /new", "/old/": "404", "/pretty": "both.html", "/a/b/c.php": "302 /b/b/c"}
    )


@pytest.mark.parametrize(("first", "last"), [("", 1999), ("/a/* /b\n", 98)])
def test_cloudflare_takes_only_so_many_rules(build, first, last):
    site = build("cloudflare-pages", {"_redirects": first + "".join(f"/{n} /file\n" for n in range(2500))})
    site.gives({f"/{last}": "302 /file", f"/{last + 1}": "404"})
    assert len(site.warnings) == 1


@pytest.mark.parametrize("host", ["github-pages", "vercel", "nginx"])
def test_other_hosts_read_no_such_files(build, host):
    site = build(host, {"_redirects": "/old /", "_headers": "/*\n X-Robots-Tag: noindex"})
    assert (site("/old"), site.headers("/")) == ("404", [])


def test_headers(build):
    rules = """
        X-Lost: 1
        /*
          # A comment
          X-Robots-Tag: noarchive
        /docs/:name/*.pdf
          Link: <https://garden.example/:name/:splat>; rel="canonical"
          not a header
          X-Robots-Tag:nofollow
        /open
          ! X-Robots-Tag
        drafts/*
          X-Robots-Tag: noindex
        https://:project.pages.dev/*
          X-Robots-Tag: noindex
    """
    site = build("cloudflare-pages", {"_headers": rules})
    link = ("link", '<https://garden.example/a/b>; rel="canonical"')
    assert site.headers("/docs/a/b.pdf") == [("x-robots-tag", "noarchive"), link, ("x-robots-tag", "nofollow")]
    assert (site.headers("/"), site.headers("/open")) == ([("x-robots-tag", "noarchive")], [])
    assert [warning.split()[2] for warning in site.warnings] == ["2", "8", "12", "13"]


def test_netlify_toml_comes_after_the_files_in_the_build(build):
    settings = """
        build.processing.html.pretty_urls = false
        redirects = [
            {from = "/a", to = "/second"}, {from = "/file", to = "/b", status = 302, force = true}, {to = "/c"},
            {from = "/", to = "/de/", force = true, conditions = {Language = ["de"]}},
            {from = "/s", to = "/s/:q", query = {q = ":q"}},
        ]
        headers = [{for = "/both/*", values = {X-Robots-Tag = "noindex"}}]
    """
    site = build(None, {"_redirects": "/a /first", "../netlify.toml": settings})
    site.gives({"/a": "301 /first", "/file": "302 /b", "/": "index.html", "/s?q=x": "301 /s/x"})
    assert (site("/folder"), site.headers("/both/")) == ("folder/index.html", [("x-robots-tag", "noindex")])
    assert re.fullmatch("netlify.toml redirect 3 is ignored: .*`from`", *site.warnings)


def test_vercel_json(build):
    def rule(source, destination, **more):
        return {"source": source, "destination": destination, **more}

    def tag(source, value):
        return {"source": source, "headers": [{"key": "X-Robots-Tag", "value": value}]}

    settings = {
        "redirects": [
            rule("/file.html", "/a"), rule("/blog/:rest*", "/news/:rest*", permanent=False),
            rule(r"/p/:id(\d+)", "/post/:id", statusCode=301), rule("/x/(.*)", "https://other.example/$1"),
            rule("/(.*)", "/uk", has=[{"type": "header", "key": "x-vercel-ip-country", "value": "GB"}]),
            rule("/(.*)", "/www", has=[{"type": "host", "value": "www.garden.example"}]),
            rule("/in", "/login", missing=[{"type": "cookie", "key": "user"}]), rule("/bad/*", "/"),
        ],
        "rewrites": [rule("/app/:path((?!api/).*)", "/index.html"), rule("/both/", "/index.html")],
        "headers": [tag("/(.*)", "noindex"), tag("/both/", "all")],
    }  # fmt: skip
    site = build(None, {"../vercel.json": json.dumps(settings)})
    site.gives({
        "/file.html": "308 /a", "/blog/a/b": "307 /news/a/b", "/blog": "307 /news/", "/p/7": "301 /post/7",
        "/p/a": "404", "/x/a": "308 https://other.example/a", "/in": "308 /login", "/app/a": "index.html",
        "/app/api/a": "404", "/both/": "both/index.html",
    })  # fmt: skip
    assert [site.headers(path)[0][1] for path in ("/", "/both/")] == ["noindex", "all"]
    assert re.fullmatch("vercel.json redirect 8 is ignored: .*", *site.warnings)


@pytest.mark.parametrize(
    ("name", "text"),
    [("vercel.json", '{"cleanUrls": true,}'), ("_routes.json", "{}"), ("netlify.toml", "[[redirects]")],
)
def test_settings_that_the_host_would_refuse_are_an_error(build, name, text):
    with pytest.raises(JobError, match=f"{name} is not valid"):
        build(None, {name: text})


def test_a_request_meets_few_of_many_rules(monkeypatch):
    shapes = ("/blog/old-{}", "/:language/old-{}", "/shop/{}/*")
    sources = [splat_source(shape.format(n), ignores_slash=True) for n in range(2000) for shape in shapes]
    tried = []
    monkeypatch.setattr(RuleIndex, "_values", lambda _, source, *rest: tried.append(source))
    list(RuleIndex([Redirect(source, "/", 301) for source in sources]).matches("/blog/old-7", {}))
    assert len(tried) == 2


def test_the_index_finds_what_trying_every_rule_would():
    chance = random.Random(1)
    pieces = [
        "/a",
        "/b",
        "/",
        "a",
        ".b",
        "/:x",
        "/:y*",
        "/:z?",
        ":w+",
        "/(a|b)",
        "/(.*)",
        "/*",
        "*",
        "?",
        "{/}?",
        "{/a}?",
        "{b/}*",
    ]
    rules = []
    for _ in range(600):
        text = "/" + "".join(chance.choices(pieces, k=chance.randint(1, 4))).removeprefix("/")
        try:
            is_vercel = chance.random() < 0.5
            source = vercel_source(text)[0] if is_vercel else splat_source(text, ignores_slash=chance.random() < 0.5)
        except ValueError:
            continue
        rules.append(Redirect(source, text, 301))
    index = RuleIndex(rules)
    patterns = [re.compile(rule.source.pattern) for rule in rules]
    for _ in range(300):
        path = "/" + "".join(chance.choices(["a", "b", "/", "/", ".b"], k=chance.randint(0, 6)))
        expected = [rule for rule, pattern in zip(rules, patterns) if pattern.fullmatch(path)]
        assert [rule for rule, _ in index.matches(path, {})] == expected, path


@pytest.mark.parametrize("host", [name for name, host in HOSTS.items() if host.rule_files])
def test_no_rule_raises_hides_a_later_one_or_serves_a_file_outside(build, host):
    chance = random.Random(host)
    pieces = ["/", "/", "/a", "*", ":a", ":splat", " ", " ", "=", "?", "#", "!", "(", ")", "[", "\\", "%", "é", "\0",
              "$1", "..", "%2e%2e/", "secret.html", " 200", " 301!", "https://", "a=:a ", "Role=x", ": "]  # fmt: skip

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(0, 7)))

    for _ in range(40):
        pairs = [("/a" + text(), text()) for _ in range(20)] + [("/last", "/file.html")]
        entries = [{"source": source, "destination": target} for source, target in pairs]
        site = build(host, {
            "../secret.html": "",
            "_redirects": "\n".join(f"{source} {target}" for source, target in pairs),
            "_headers": "\n".join(chance.choice(["", "A: "]) + text() for _ in range(20)),
            "vercel.json": json.dumps({"redirects": entries[::2], "rewrites": entries, "headers": entries}),
        })  # fmt: skip
        assert site("/last").endswith(" /file.html")
        for path in ("/a", "/a/", "/a/..%2Fsecret.html", "/a/a?a=..%2Fsecret.html", "/aa/%FF"):
            assert site.router.answer(SITE + path).file in ("", *PAGES)
            assert all(name.isascii() and name == name.lower() for name, _ in site.headers(path))
