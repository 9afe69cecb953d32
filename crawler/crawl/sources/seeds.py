"""From the addresses in a list, as people write them, to URLs of the site.

On https://example.com/, both "/about" and "example.com/about" are https://example.com/about.
"""

import re
from collections.abc import Iterable

from crawler.web.scope import Site
from crawler.web.urls import Normaliser, normalise

_HAS_SCHEME = re.compile(r"[a-z]+://", re.I)


def absolute(address: str, base: str, normalise: Normaliser = normalise) -> str | None:
    """A path is on the host of `base`, and an address without a scheme takes that of `base`."""
    is_reference = address.startswith("/") or _HAS_SCHEME.match(address)
    return normalise(address if is_reference else f"//{address}", base)


def resolve(addresses: Iterable[str], site: Site, normalise: Normaliser) -> tuple[list[str], list[str]]:
    """The URLs on the site, and the addresses that are not."""
    own = []
    others = []
    for address in addresses:
        url = absolute(address, site.roots[0], normalise)
        if url and (internal := site.to_internal(url)):
            own.append(internal)
        else:
            others.append(address)
    return own, others
