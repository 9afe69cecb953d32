"""What is done about a host's health: checks are run when they are due, and incidents are waited out.

In an incident, everything that it gave is thrown away, to be fetched again. The host is then sent a canary after 1, 2,
4 ... seconds. If a ban lasts 20 seconds, the canaries at 1, 3, 7 and 15 s fail, the one at 31 s works, and the crawl
goes on with fewer connections. A host that is still down after `limits.INCIDENT_SECONDS` is given up.

A host has one check at a time, in a task of its own, so the other hosts go on meanwhile.
"""

import asyncio
import itertools
import logging
from collections.abc import Callable, Iterator

from crawler import limits
from crawler.crawl.dispatch.canaries import Canaries, Incident, Request
from crawler.crawl.dispatch.health import Event, State
from crawler.crawl.dispatch.host_queue import Host, HostDownError
from crawler.crawl.dispatch.pace import backoff
from crawler.crawl.dispatch.scheduler import Scheduler
from crawler.crawl.dispatch.streaks import StreakWatch
from crawler.crawl.workers.messages import Result

_SHORTEST_PAUSE = 0.1  # seconds. A canary that follows the last one sooner would show nothing new
_log = logging.getLogger(__name__)


def outage_pauses(began: float) -> Iterator[float]:
    """Pauses of 1, 2, 4 ... seconds between the tries of a server that is down, until its time is up.

    `began` is when it was found to be down, by the clock of the event loop.
    """
    for attempt in itertools.count(1):
        left = began + limits.INCIDENT_SECONDS - asyncio.get_running_loop().time()
        if left <= 0:
            return
        yield min(backoff(attempt), left)


class Recovery:
    """Drives the health of one host. The callbacks are the dispatcher's."""

    def __init__(
        self,
        host: Host,
        scheduler: Scheduler,
        *,
        request: Request,
        release: Callable[[list[Result]], None],
        withdraw: Callable[[list[int]], None],
        give_up: Callable[[Host, HostDownError], None],
        on_failure: Callable[[Exception], None],
        say: Callable[[str], None],
    ) -> None:
        self.watch = StreakWatch(host.health)
        self.canaries = Canaries(self.watch, request)
        self._host = host
        self._scheduler = scheduler
        self._release = release
        self._withdraw = withdraw
        self._give_up = give_up
        self._on_failure = on_failure
        self._say = say
        self._now = asyncio.get_running_loop().time
        self._task: asyncio.Task[None] | None = None
        self._is_stopped = False

    @property
    def running_check(self) -> asyncio.Task[None] | None:
        """It lasts until the incident that it finds is over, or the host is given up."""
        return self._task if self._task and not self._task.done() else None

    def check_if_due(self) -> None:
        """Responses that are held back need a check too, once no other response can come to release them."""
        if self.watch.is_check_due or (self.watch.is_holding and not self._scheduler.is_busy(self._host)):
            self.check()

    def check(self) -> None:
        """Begin a check, unless one is under way. An alarm pauses the host in either case."""
        state = self._host.health.state
        if self._is_stopped or state not in (State.HEALTHY, State.CHECKING):
            return
        if self.watch.alarm:
            self._handle(Event.ALARM)
            self._scheduler.recall(self._host)
        elif state is State.HEALTHY:
            self._handle(Event.CHECK_DUE)
        if state is State.HEALTHY:
            self._task = asyncio.create_task(self._run_check())

    def stop(self) -> None:
        """The crawl has failed or is over, so cancel the check and begin no other."""
        self._is_stopped = True
        if self._task:
            self._task.cancel()

    def give_up(self) -> None:
        self._handle(Event.GIVE_UP)
        self.stop()

    def _handle(self, event: Event) -> None:
        self._host.health.handle(event, self._now())

    async def _run_check(self) -> None:
        try:
            began, incident = await self._find_incident()
            if incident:
                await self._recover_from(incident)
            else:
                self._handle(Event.NO_INCIDENT)
                self._release(self.watch.clear(before=began))
        except HostDownError as error:
            self._give_up(self._host, error)
        except Exception as error:  # nothing takes the result of this task
            self._on_failure(error)
        self.check_if_due()
        self._scheduler.touch(self._host)
        self._scheduler.run()

    async def _find_incident(self) -> tuple[float, Incident | None]:
        """Also gives the time up to which the answer holds."""
        while True:
            began, alarm = self._now(), self.watch.alarm
            self.watch.needs_final_check = False
            incident = await self.canaries.find_incident()
            if incident or self.watch.alarm is alarm:  # canaries that were sent before an alarm cannot clear it
                return began, incident

    async def _recover_from(self, incident: Incident) -> None:
        """Raises `HostDownError` if the host does not come back."""
        host = self._host
        self._handle(Event.PAST_INCIDENT if incident.is_past else Event.INCIDENT)
        self._scheduler.recall(host)
        for pending in reversed(self.watch.take_held()):
            pending.failures = 0
            self._scheduler.queue_first(pending)
        self._withdraw(self.watch.withdraw(incident.symptoms, incident.error_page))
        if incident.is_past:
            _log.info("%s gave %s for a moment; those URLs are fetched again", host.origin, incident.description)
        else:
            await self._wait_out(incident)
            self._handle(Event.RECOVERY)
        now = self._now()
        host.throttle.throttled(now, now, retry_after=0)  # our pace may have caused it

    async def _wait_out(self, incident: Incident) -> None:
        origin = self._host.origin
        problem = f"{origin} gives {incident.description}, also for pages that worked earlier in this crawl"
        if self._host.health.keeps_relapsing:
            raise HostDownError(f"{problem}, whenever it is asked for {incident.first_url}. Try --exclude or --rate")
        self._say(f"{problem}. Pausing for up to {limits.INCIDENT_SECONDS:g} s.")
        for pause in outage_pauses(self._now()):
            if pause < _SHORTEST_PAUSE:
                break
            _log.info("%s: pausing for %.3g s", origin, pause)
            await asyncio.sleep(pause)
            if await self.canaries.has_ended(incident):
                self._say(f"{origin} works again.")
                return
        raise HostDownError(f"{problem}. It is down, or has shut sitechart out (--rate makes it gentler)")
