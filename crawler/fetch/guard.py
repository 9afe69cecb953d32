"""The address guard: a public site cannot send us to a private address.

A link or a redirect to http://10.0.0.1/, or to a name that resolves there, fails before any connection is made. The
guard is open if the start URL is itself private, and for the hosts that the user named.
"""

import socket

from aiohttp.abc import AbstractResolver, ResolveResult

from crawler.fetch.config import ClientConfig, is_public


class PrivateAddressError(Exception):
    pass


class Guard(AbstractResolver):
    """Checks the very addresses that will be connected to, so no second DNS answer can slip past."""

    def __init__(self, config: ClientConfig, resolver: AbstractResolver) -> None:
        self._config = config
        self._resolver = resolver

    def check_literal(self, host: str) -> None:
        """Check a host that `resolve` will not see: an IP address, or a name that a proxy resolves."""
        if self._config.allow_private or host in self._config.named:
            return
        try:
            allowed = is_public(host)
        except ValueError:
            allowed = host.rstrip(".").rpartition(".")[2] != "localhost"
        if not allowed:
            raise PrivateAddressError(host)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        if self._config.allow_private or host in self._config.named:
            return found
        if not (public := [each for each in found if is_public(each["host"])]):
            raise PrivateAddressError(host)
        return public

    async def close(self) -> None:
        await self._resolver.close()
