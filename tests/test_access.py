"""Credentials, TLS, proxies and the address guard. No test here connects to anything but its own servers."""

import asyncio
import os
import socket
import ssl
from base64 import b64encode

import aiohttp
import pytest
import trustme
from aiohttp.abc import AbstractResolver

from crawler import api
from crawler.fetch.client import Client
from crawler.fetch.config import ClientConfig
from loopback import hub, page, plain, redirect, urlset
from results import contents, sitechart

LOGIN = "Basic " + b64encode(b"ann:hunter2").decode()


def guarded(request):
    if request.headers["Authorization"] != LOGIN or request.headers["X-Key"] != "sesame":
        return plain("", 401)
    return page("/a") if request.path in ("/", "/a") else plain("", 404)


def test_credentials_reach_only_the_site_and_are_never_kept(serve, out):
    other = serve({"/map.xml": urlset()})
    site = serve(
        {"/a": redirect(other.origin + "/landing"), "*": guarded, "/robots.txt": plain("Sitemap: {site}/map.xml")}
    )
    site.routes["/map.xml"] = redirect(other.origin + "/map.xml")
    secrets = {"SITECHART_BASIC_AUTH": "ann:hunter2"}
    done = sitechart("crawl", site.url, "--out", out, "--header", "X-Key: sesame", env=os.environ | secrets)
    assert done.returncode == 0 and site.asked("/a")
    assert other.requests and not any(each.headers["Authorization"] or each.headers["X-Key"] for each in other.requests)
    everything = b"".join(contents(out).values()) + (done.stdout + done.stderr).encode()
    assert not any(secret.encode() in everything for secret in ("hunter2", "sesame", LOGIN[6:]))


def test_a_login_in_the_url_works_and_is_not_kept(serve, out):
    site = serve({"*": guarded})
    summary = api.crawl(site.url.replace("//", "//ann:hunter2@"), api.Options(out=out, header=["X-Key: sesame"]))
    assert summary.included == 2 and b"hunter2" not in b"".join(contents(out).values())


def test_a_missing_login_gets_advice(publish):
    with pytest.raises(api.JobError, match="--basic-auth"):
        publish({"*": guarded})


@pytest.fixture
def tls(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def context(name):
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(server)
        return server

    return context


def test_tls_with_an_own_authority(serve, publish, tls, tmp_path):
    site = serve(hub(["/a"]), tls("127.0.0.1"))
    with pytest.raises(api.JobError, match=r"tls .*--ca-file"):
        publish(site)
    assert publish(site, ca_file=tmp_path / "ca.pem").listed == {"/", "/a"}


def test_the_authorities_of_the_system_are_trusted(serve, publish, tls, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert publish(serve(hub(["/a"]), tls("127.0.0.1"))).listed == {"/", "/a"}


def test_a_missing_intermediate_certificate_gets_its_own_advice(serve, publish, tmp_path):
    root, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    root.cert_pem.write_to_path(tmp_path / "ca.pem")
    leaf = root.create_child_ca().issue_cert("127.0.0.1")
    (tmp_path / "leaf.pem").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    server.load_cert_chain(tmp_path / "leaf.pem")
    with pytest.raises(api.JobError, match="have the server send its full chain"):
        publish(serve(hub(["/a"]), server), ca_file=tmp_path / "ca.pem")


def test_a_certificate_for_another_name_is_refused(serve, publish, tls, tmp_path):
    with pytest.raises(api.JobError, match=r"mismatch.*\)\. --insecure turns the check off$"):
        publish(serve(hub(["/a"]), tls("other.example")), ca_file=tmp_path / "ca.pem")


def test_credentials_never_go_down_to_http(serve, publish, tls, tmp_path):
    open_site = serve(hub(["/a"]))
    secure = serve({"/": redirect(open_site.url)}, tls("127.0.0.1"))
    publish(secure, ca_file=tmp_path / "ca.pem", basic_auth="ann:hunter2")
    assert secure.asked("/")[0].headers["Authorization"] == LOGIN
    assert open_site.asked("/a") and not any(request.headers["Authorization"] for request in open_site.requests)


def test_every_request_goes_through_the_proxy(serve, publish):
    site = serve({})
    proxy = serve({site.origin + path: answer for path, answer in hub(["/a"]).items()})
    assert publish(site, proxy=proxy.url.replace("//", "//ann:hunter2@")).listed == {"/", "/a"}
    assert not site.requests and all(request.headers["Proxy-Authorization"] == LOGIN for request in proxy.requests)


class FakeResolver(AbstractResolver):
    """`a-b-c-d.example` is the address a.b.c.d, and `+` joins several."""

    async def resolve(self, host, port=0, family=socket.AF_INET):
        common = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [common | {"host": each.replace("-", ".")} for each in host.removesuffix(".example").split("+")]

    async def close(self):
        pass


@pytest.fixture
def dialled(monkeypatch):
    """Asks for a URL, and gives the error and the addresses that the connector would have connected to."""
    addresses = []

    async def connect(self, *_, addr_infos, **__):
        addresses.extend(info[4][0] for info in addr_infos)
        raise aiohttp.ClientConnectionError

    monkeypatch.setattr(aiohttp, "ThreadedResolver", FakeResolver)
    monkeypatch.setattr(aiohttp.TCPConnector, "_wrap_create_connection", connect)

    async def ask(url, **access):
        async with Client(ClientConfig("test", 5, **access)) as client:
            return (await client.download(url, 100)).facts.error, set(addresses)

    return lambda url, **access: asyncio.run(ask(url, **access))


@pytest.mark.parametrize(
    "host", ["10-0-0-1.example", "127-0-0-1.example", "192.168.0.9", "[::1]", "[::ffff:a00:1]", "a.localhost"]
)
def test_a_public_site_cannot_send_us_to_a_private_address(dialled, host):
    assert dialled(f"http://{host}/") == ("private-address", set())


def test_of_mixed_addresses_only_the_public_one_is_used(dialled):
    assert dialled("http://10-0-0-1+100-0-0-1.example/") == ("connection", {"100.0.0.1"})


@pytest.mark.parametrize("access", [{"named": frozenset({"10-0-0-1.example"})}, {"allow_private": True}])
def test_the_user_can_choose_a_private_address(dialled, access):
    assert dialled("http://10-0-0-1.example/", **access) == ("connection", {"10.0.0.1"})
