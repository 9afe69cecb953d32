"""Who we say we are, and to whom. None of this is ever stored."""

import asyncio
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from msgspec.structs import replace

from crawler.codec import decode
from crawler.config import Options, is_url, pairs
from crawler.errors import UsageError
from crawler.fetch.credentials import Credentials, credentials_of
from crawler.model import Record
from crawler.web.scope import Site
from crawler.web.urls import host_of, normalise, origin_of


class ClientConfig(Record, frozen=True):
    user_agent: str
    timeout: float
    credentials: Credentials = Credentials()
    trusted: frozenset[str] = frozenset()  # the origins that get them
    named: frozenset[str] = frozenset()  # the hosts that the user named
    allow_private: bool = False  # the start URL is itself not public
    proxy: str | None = None
    certificates: str | None = None
    site: Site | None = None  # for its staging address
    unverified: frozenset[str] = frozenset()  # for --insecure: hosts, without www

    def for_visitor(self) -> "ClientConfig":
        return replace(self, credentials=self.credentials.for_visitor())

    def trusting(self, origin: str, typed: str) -> "ClientConfig":
        """Add an origin of the site, unless that would take credentials from https down to http."""
        is_downgrade = typed.startswith("https:") and origin.startswith("http:")
        return self if is_downgrade else replace(self, trusted=self.trusted | {origin})


def is_public(address: str) -> bool:
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):  # forms that carry an IPv4 address reach that address
        nat64 = IPv4Address(parsed.packed[12:]) if parsed.packed.startswith(b"\x00\x64\xff\x9b") else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or nat64 or parsed
    return parsed.is_global and not parsed.is_multicast


def typed_url(text: str) -> str:
    """The normal form of a URL as a person types it."""
    text = text.strip()
    if not (url := normalise(text if "://" in text else f"https://{text}")):
        advice = ". If its password holds / ? or #, percent-encode that or use --basic-auth" if "@" in text else ""
        raise UsageError(f"{text.rpartition('@')[2]!r} is not an http or https URL{advice}")
    return url


def _certificates(path: str | Path) -> str:
    import ssl

    try:
        text = decode(Path(path).read_bytes()).encode("ascii", "ignore").decode()
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise UsageError(f"--ca-file {path}: it holds no PEM certificate") from None
    except OSError as error:
        raise UsageError(f"--ca-file {path}: {error.strerror}") from None
    return text


def _hosts_to_crawl(url: str, options: Options) -> frozenset[str]:
    """The hosts that the user named as a site or a sitemap, and so not those that get a key or a report."""
    addresses = [*options.sitemap, options.moved_from or "", *(each for pair in pairs(options.map) for each in pair)]
    urls = [url, *map(typed_url, (*filter(is_url, addresses), *options.allow_host))]
    return frozenset(host_of(each).strip("[]").removeprefix("www.") for each in urls)


async def _is_private(host: str) -> bool:
    try:
        found = await asyncio.to_thread(socket.getaddrinfo, host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return not any(is_public(str(each[4][0])) for each in found)


async def access_for(typed: str, options: Options, also_named: Iterable[str] = ()) -> ClientConfig:
    """Whether the start is public is settled once, so that a later DNS answer cannot open the guard."""
    url = typed_url(typed)
    if options.proxy and not normalise(options.proxy):
        raise UsageError("--proxy: not a URL")
    named = [url, *filter(None, map(normalise, [*also_named, options.proxy or ""]))]
    return ClientConfig(
        user_agent=options.user_agent,
        timeout=options.timeout,
        credentials=credentials_of(typed, options),
        trusted=frozenset({origin_of(url)}),
        named=frozenset(host_of(each).strip("[]") for each in named),
        allow_private=await _is_private(host_of(url)),
        proxy=options.proxy,
        certificates=_certificates(options.ca_file) if options.ca_file else None,
        unverified=_hosts_to_crawl(url, options) if options.insecure else frozenset(),
    )
