"""The option table: its checks, and what is remembered of it."""

import pytest

from crawler import api
from crawler.config import extraction_of
from crawler.errors import without_logins
from loopback import hub, urlset
from results import contents, sitechart


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("see https://bob:s3cret@a.test/x", "see https://a.test/x"),
        ("https://token@a.test", "https://a.test"),
        ("https://bob:p@ss@a.test/", "https://a.test/"),
        ("https://bob:p/s#s@a.test/", "https://a.test/"),
        ("http://a:b@old.test/=http://c:d@new.test/", "http://old.test/=http://new.test/"),
        ("https://a.test:8080/@bob?mail=a@b", None),
        ("https://[::1]:8080/@bob", None),
        ("https://a.test/wiki/User:Bob@home", None),
    ],
)
def test_logins_are_taken_out_of_urls(text, clean):
    assert without_logins(text) == (clean or text)


def test_no_password_in_a_url_is_stored_or_printed(serve, out):
    site = serve(hub(["/a"]) | {"/own.xml": urlset("/a")})
    secret = site.url.replace("//", "//bob:s3cret@")
    words = ["--sitemap-url", secret, "--sitemap", secret + "own.xml", "--seed", secret + "a", "--verbose"]
    done = sitechart("crawl", secret, "--out", out, *words, "--seed", "http://bob:s3cret@elsewhere.invalid/")
    assert done.returncode == 0 and "s3cret" not in done.stdout + done.stderr
    assert not any(b"s3cret" in content for content in contents(out).values())


@pytest.mark.parametrize(
    "options",
    [{"sitemap_url": "ftp://bob:s3cret@a.test/"}, {"allow_host": "bob:s3cret@a.test"}, {"notify": "s3cret"},
     {"map": "https://bob:s3cret@a.test/"}, {"public_url": "bob:s3cret@a.test"}],
)  # fmt: skip
def test_a_refusal_does_not_quote_a_password(options):
    with pytest.raises(api.UsageError) as refusal:
        api.Options(**options)
    assert "s3cret" not in str(refusal.value)


def test_a_wrong_gate_names_what_is_expected():
    with pytest.raises(api.UsageError, match=r"notice, never or a finding code; did you mean warning\?"):
        api.Options(fail_on="warnin")


def test_build_remembers_neither_secrets_nor_one_off_options():
    options = api.Options(fail_on="error", force=True, dry_run=True, after_publish="up", notify="https://a.test/")
    assert options.remembered() == {"fail_on": ("error",)}


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ("price=.price", ("price", ".price", "")),
        ("image=meta[property='og:image']@Content", ("image", "meta[property='og:image']", "content")),
        ('mail=a[href$="@a.test"]', ("mail", 'a[href$="@a.test"]', "")),
    ],
)
def test_the_parts_of_an_extraction(value, parts):
    assert extraction_of(api.Options(extract=value).extract[0]) == parts


@pytest.mark.parametrize("value", [".price", "a[href=x]", "price=", "price=p["])
def test_a_wrong_extraction_is_refused(value):
    with pytest.raises(api.UsageError, match="--extract"):
        api.Options(extract=value)


def test_a_path_in_a_file_may_begin_with_a_tilde_that_names_no_user(tmp_path):
    (tmp_path / "site.toml").write_text('seed = ["~old urls.txt"]')
    assert api.load_options(tmp_path / "site.toml").seed == (str(tmp_path / "~old urls.txt"),)
