"""What is done about an incident. `incidents.py` tells whether there is one.

    a check is due -> canaries -> healthy: the results that were held back are released
                               -> failed:  the host is paused, and what the incident gave is fetched again
                                           -> a canary is healthy again: the crawl goes on
                                           -> none is in time, or the incident keeps coming back: the host is given up

A host has one check at a time, in a task of its own, so the other hosts go on meanwhile.
"""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from crawler import limits
from crawler.crawl.dispatch.canaries import Request
from crawler.crawl.dispatch.host_queue import Host, HostDownError
from crawler.crawl.dispatch.incidents import Incident, IncidentWatch
from crawler.crawl.dispatch.pace import backoff
from crawler.crawl.dispatch.scheduler import Scheduler
from crawler.crawl.workers.messages import Result

_SHORTEST_PAUSE = 0.1  # seconds
_MOST_RELAPSES = 3  # incidents in a row with hardly a healthy page between them
_log = logging.getLogger(__name__)


class Recovery:
    """Runs the checks that the watches ask for, and waits for each incident to pass."""

    def __init__(
        self,
        watches: Mapping[Host, IncidentWatch],
        scheduler: Scheduler,
        *,
        request: Request,
        release: Callable[[list[Result]], None],
        give_up: Callable[[Host, HostDownError], None],
        on_failure: Callable[[Exception], None],
        say: Callable[[str], None],
    ) -> None:
        self._watches = watches
        self._scheduler = scheduler
        self._request = request
        self._release = release
        self._give_up = give_up
        self._on_failure = on_failure
        self._say = say
        self._loop = asyncio.get_running_loop()
        self._checks: dict[Host, asyncio.Task[None]] = {}
        self._relapses: dict[Host, tuple[int, int]] = {}  # their number, and the healthy pages at the last one
        self._withdrawn: list[int] = []
        self._interruption: asyncio.Timeout | None = None
        self._is_stopped = False

    def stop(self) -> None:
        """Begin no more checks."""
        self._is_stopped = True

    async def close(self) -> None:
        checks = list(self._checks.values())
        for check in checks:
            check.cancel()
        await asyncio.gather(*checks, return_exceptions=True)

    # Withdrawn results

    def take_withdrawn(self) -> list[int]:
        withdrawn = self._withdrawn
        self._withdrawn = []
        return withdrawn

    @contextmanager
    def interrupting(self, timeout: asyncio.Timeout) -> Iterator[None]:
        self._interruption = timeout
        self._interrupt()
        try:
            yield
        finally:
            self._interruption = None

    def _interrupt(self) -> None:
        if self._withdrawn and self._interruption and not self._interruption.expired():
            self._interruption.reschedule(self._loop.time())

    # Checks

    def check_if_due(self, host: Host) -> None:
        watch = self._watches[host]
        if watch.is_due or (watch.is_holding and not self._scheduler.is_busy(host)):
            self._begin_check(host)

    async def confirm(self) -> None:
        """Check every host that has responded since its last check, and wait for any incident to pass."""
        while True:
            for host, watch in self._watches.items():
                if watch.is_unconfirmed:
                    self._begin_check(host)
            if not self._checks:
                return
            await asyncio.wait(self._checks.values())

    async def check_now(self, host: Host) -> bool:
        """Check one host, and wait for any incident to pass. Gives whether there was one."""
        began = self._loop.time()
        self._begin_check(host)
        while check := self._checks.get(host):
            await asyncio.wait([check])
        return host.had_incident_since(began)

    def _begin_check(self, host: Host) -> None:
        if host.given_up or self._is_stopped:
            return
        if self._watches[host].is_alarmed and not host.is_paused:
            host.pause()
            self._scheduler.recall(host)
        if host not in self._checks:
            self._checks[host] = asyncio.create_task(self._check(host))

    async def _check(self, host: Host) -> None:
        watch = self._watches[host]
        started = self._loop.time()
        try:
            incident = await watch.check(self._request)
            if host.given_up:
                return
            if incident:
                await self._sit_out(host, incident)
            else:
                self._release(watch.clear(before=started))
        except HostDownError as error:
            self._give_up(host, error)
        except Exception as error:  # nothing awaits this task
            self._on_failure(error)
        finally:
            del self._checks[host]
            host.resume()
            self.check_if_due(host)
            self._scheduler.touch(host)
            self._scheduler.run()

    # Incidents

    async def _sit_out(self, host: Host, incident: Incident) -> None:
        """Raises `HostDownError` if the incident does not pass."""
        host.begin_incident()
        self._discard(host, incident)
        if incident.canaries:
            problem = f"{host.origin} gives {incident.description}, also for pages that worked earlier in this crawl"
            if self._count_relapse(host) > _MOST_RELAPSES:
                raise HostDownError(
                    f"{problem}, whenever it is asked for {incident.first_url}. Try --exclude or --rate"
                )
            self._say(f"{problem}. Pausing for up to {limits.INCIDENT_SECONDS:g} s.")
            if not await self._wait_until_over(host, incident):
                raise HostDownError(f"{problem}. It is down, or has shut sitechart out (--rate makes it gentler)")
            self._say(f"{host.origin} works again.")
        else:
            _log.info("%s gave %s for a moment; those URLs are fetched again", host.origin, incident.description)
        host.end_incident(self._loop.time())

    def _discard(self, host: Host, incident: Incident) -> None:
        """The jobs whose results were held back are queued again. The results that were passed on are withdrawn."""
        watch = self._watches[host]
        self._scheduler.recall(host)
        for pending in reversed(watch.take_held()):
            pending.failures = 0
            self._scheduler.queue_first(pending)
        if withdrawn := watch.withdraw(incident):
            self._withdrawn += withdrawn
            self._interrupt()

    def _count_relapse(self, host: Host) -> int:
        """Gives the number of incidents in a row, this one included."""
        healthy_pages = self._watches[host].healthy_pages
        relapses, healthy_then = self._relapses.get(host, (0, 0))
        relapses = relapses + 1 if healthy_pages - healthy_then < limits.INCIDENT_STREAK else 1
        self._relapses[host] = (relapses, healthy_pages)
        return relapses

    async def _wait_until_over(self, host: Host, incident: Incident) -> bool:
        deadline = self._loop.time() + limits.INCIDENT_SECONDS
        for attempt in itertools.count(1):
            left = deadline - self._loop.time()
            if left < _SHORTEST_PAUSE or host.given_up:
                break
            pause = min(backoff(attempt), left)
            _log.info("%s: pausing for %.3g s", host.origin, pause)
            await asyncio.sleep(pause)
            if await self._watches[host].is_over(incident, self._request):
                return True
        return False
