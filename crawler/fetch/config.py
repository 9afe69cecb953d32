"""What the HTTP client sends and may reach: its user agent, credentials, proxy and certificates. None is ever stored.

Credentials go only to the site's own origins. Private addresses may be reached only if the start URL has one, or on a
host that the user named.
"""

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
    trusted: frozenset[str] = frozenset()  # the origins that are sent the credentials
    named: frozenset[str] = frozenset()  # the hosts that the user named, which may have private addresses
    allow_private: bool = False  # the start URL is itself not public
    proxy: str | None = None
    certificates: str | None = None  # the PEM text of --ca-file
    site: Site | None = None  # for its staging address
    unverified: frozenset[str] = frozenset()  # the hosts, without www, whose certificates --insecure leaves unchecked

    def for_visitor(self) -> "ClientConfig":
        return replace(self, credentials=self.credentials.for_visitor())

    def trusting(self, origin: str, typed: str) -> "ClientConfig":
        """Also send credentials to `origin`, unless it is http and the start URL, `typed`, is https."""
        is_downgrade = typed.startswith("https:") and origin.startswith("http:")
        return self if is_downgrade else replace(self, trusted=self.trusted | {origin})


_NAT64_PREFIX = IPv6Address("64:ff9b::").packed[:4]  # RFC 6052


def is_public(address: str) -> bool:
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):  # forms that carry an IPv4 address reach that address
        nat64 = IPv4Address(parsed.packed[12:]) if parsed.packed.startswith(_NAT64_PREFIX) else None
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
    """The hosts that the user named as a site or a sitemap. Those of a webhook or IndexNow are not among them."""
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
    """The configuration for a start URL as it was typed.

    Whether that URL is public is settled here, once, so that a later DNS answer cannot open the address guard.
    """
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
