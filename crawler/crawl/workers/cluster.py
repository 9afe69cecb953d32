"""Joining a Ray cluster, or starting one that talks to nobody.

Ray reads its settings from the environment as it is imported, so `actor.py` must be imported only after `connected`.
"""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from crawler.crawl.workers.process import environment
from crawler.errors import JobError, UsageError

# Even with statistics off, a head asks the clouds' metadata addresses where it is. A proxy with no host fails those
# requests before they are made. Our own client and Ray's gRPC read no proxy variables.
NO_PROBES = {"RAY_USAGE_STATS_ENABLED": "0", "http_proxy": "http://", "no_proxy": "localhost,127.0.0.0/8"}
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on Linux too, despite its name


def _require_reachable(address: str) -> None:
    """Ray itself would go on trying a dead address for many minutes."""
    host, _, port = address.rpartition("//")[2].rpartition(":")
    if host and port.isdigit():
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    elif address not in ("local", "auto"):
        raise UsageError(f"--ray {address}: expected HOST:PORT, auto or local")


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Join a cluster, unless the calling program has, and give its number of cores."""
    is_local = address == "local"
    with environment(**NO_PROBES, **(_LOOPBACK_ONLY if is_local else {})):
        import ray  # it reads those settings on import

        if joined := not ray.is_initialized():
            try:
                _require_reachable(address)
                dashboard = False if is_local else None
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=dashboard)
            except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise JobError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield int(ray.cluster_resources().get("CPU", 1))
    finally:
        if joined:
            ray.shutdown()
