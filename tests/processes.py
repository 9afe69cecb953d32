"""Questions about the processes that a crawl started."""

import psutil


def survivors(processes, seconds):
    """Those that have not ended within that time. A zombie has ended."""
    return [each for each in psutil.wait_procs(processes, seconds)[1] if each.status() != psutil.STATUS_ZOMBIE]


def is_connected(process, site):
    return any(each.raddr and each.raddr.port == site.server_port for each in process.net_connections())
