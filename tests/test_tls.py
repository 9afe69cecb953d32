"""TLS as browsers accept it, and --insecure."""

import asyncio
import shutil
import ssl
import subprocess

import pytest
import trustme

from crawler import api
from crawler.crawl.advice import unreachable
from crawler.crawl.linkcheck.checker import LinkChecker
from crawler.crawl.linkcheck.other_hosts import OtherHosts
from crawler.fetch import tls
from crawler.fetch.client import Client
from crawler.fetch.config import access_for
from crawler.model.pages import LinkKind
from loopback import hub, plain, urlset


@pytest.fixture(scope="module")
def authority():
    return trustme.CA(key_type=trustme.KeyType.RSA)


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "root.pem")
    return tmp_path / "root.pem"


def serving(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


def without_intermediate(authority):
    leaf = authority.create_child_ca().issue_cert("127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with leaf.cert_chain_pems[0].tempfile() as chain, leaf.private_key_pem.tempfile() as key:
        context.load_cert_chain(chain, key)
    return context


def with_own_root(authority):
    stranger = trustme.CA()
    leaf = stranger.issue_cert("127.0.0.1")
    leaf.private_key_and_cert_chain_pem = trustme.Blob(
        leaf.private_key_and_cert_chain_pem.bytes() + stranger.cert_pem.bytes()
    )
    return serving(leaf)


def for_another_name(authority):
    return serving(authority.issue_cert("elsewhere.example"))


def test_a_missing_intermediate_certificate_is_named(serve, crawl, authority, ca_file):
    with pytest.raises(api.JobError, match=r"tls \(.*intermediate.*have the server send its full chain"):
        crawl(serve(hub([]), without_intermediate(authority)), ca_file=ca_file)


@pytest.mark.parametrize(
    ("server", "health", "needs_ca_file"),
    [(without_intermediate, "unknown", True), (with_own_root, "broken", True), (for_another_name, "broken", False)],
)
def test_the_fault_of_a_certificate_decides_the_advice_and_whether_a_link_is_broken(
    serve, authority, ca_file, server, health, needs_ca_file
):
    url = serve(hub([]), server(authority)).url

    async def request():
        config = await access_for(url, api.Options(ca_file=ca_file))
        hosts = OtherHosts(config, retries=0)
        checked = await LinkChecker(hosts.request, lambda url: False).check(url, LinkKind.EXTERNAL)
        await hosts.close()
        async with Client(config) as client:
            return checked.check, (await client.download(url, 100)).facts

    check, page = asyncio.run(request())
    assert (check.error, check.health) == ("tls", health)
    assert ("--ca-file" in str(unreachable(url, page, api.Options()))) == needs_ca_file


@pytest.mark.parametrize("cipher", ["ECDHE-RSA-AES128-SHA", "AES128-GCM-SHA256", "AES256-SHA"])
def test_old_ciphers_that_browsers_accept(serve, authority, ca_file, cipher):
    context = serving(authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA))
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(cipher)
    site = serve({"/sitemap.xml": urlset("/a")}, context)
    assert api.validate(site.url, api.Options(ca_file=ca_file)).urls == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="no openssl on PATH")
def test_a_home_made_authority_is_trusted_on_every_python(serve, tmp_path):
    """It lacks the extensions that Python 3.13's default context asks for."""
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=Company",
        "req -newkey rsa:2048 -nodes -keyout site.key -out site.csr -subj /CN=site",
        "x509 -req -in site.csr -CA ca.pem -CAkey ca.key -CAcreateserial -extfile names -out site.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    site = serve({"/sitemap.xml": urlset("/a")}, context)
    assert api.validate(site.url, api.Options(ca_file=tmp_path / "ca.pem")).urls == 1


def test_the_systems_store_is_trusted(serve, authority, ca_file, monkeypatch):
    site = serve({"/sitemap.xml": urlset("/a")}, serving(authority.issue_cert("127.0.0.1")))
    assert api.validate(site.url).urls == 0
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file))
    assert api.validate(site.url).urls == 1


def test_truststore_is_used_where_openssl_has_no_file_of_authorities(serve, authority, ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file.with_name("absent.pem")))
    assert type(tls.verifying_context(None)).__module__.startswith("truststore")
    site = serve({"/sitemap.xml": urlset("/a")}, serving(authority.issue_cert("127.0.0.1")))
    assert [api.validate(site.url, api.Options(ca_file=file)).urls for file in (None, ca_file)] == [0, 1]


def test_insecure_crawls_a_site_with_a_wrong_certificate(serve, crawl, authority):
    site = serve(hub(["/a"]), serving(authority.issue_cert("elsewhere.example")))
    with pytest.raises(api.JobError, match="tls"):
        crawl(site)
    assert crawl(site, insecure=True).listed == {"/", "/a"}


def test_insecure_covers_only_the_hosts_that_are_crawled(serve, authority):
    options = api.Options(insecure=True, allow_host=["www.blog.example"], sitemap=["https://maps.example/s.xml"])
    config = asyncio.run(access_for("https://127.0.0.1/", options, ["https://webhook.example/"]))
    assert config.unverified == {"127.0.0.1", "blog.example", "maps.example"}

    site = serve({"/child.xml": urlset("/a")}, serving(authority.issue_cert("elsewhere.example")))
    other_name = site.origin.replace("127.0.0.1", "localhost")
    site.routes["/robots.txt"] = plain(f"Sitemap: {other_name}/child.xml")
    (finding,) = api.validate(site.url, api.Options(insecure=True)).findings
    assert "tls" in finding.message and not site.asked("/child.xml")
