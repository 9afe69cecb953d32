"""Checks the files on one of the site's own hosts, so that an outage breaks none of them.

A failure is held back until a canary shows that the site is up, and the same failure comes again. If five pictures give
502, a page that worked earlier is requested. Should that fail too, the incident is waited out as it is for pages, and
the five are checked anew. Pictures often have a server of their own, so a server error also needs a canary of its own
kind: the last picture that was healthy. Only if both canaries work, and a picture still gives 502, are the five broken.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from crawler import limits
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.dispatch.recovery import outage_pauses
from crawler.crawl.linkcheck.checker import Checked
from crawler.loop import together
from crawler.model.pages import LinkKind
from crawler.store.resources import Health

# Failures that may wait for one canary. The number doubles up to this, so that many broken files cost few canaries.
_MOST_DOUBTED = 128
_MOST_TRIES = 3  # for a file whose failures differ each time, and which would else be checked without end


class OwnFiles:
    """`check` gives None for a target that may not be requested. `save` is given each final result."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        origin: str,
        kind_of: Callable[[int], LinkKind],
        check: Callable[[int], Awaitable[Checked | None]],
        save: Callable[[int, Checked], None],
    ) -> None:
        self._dispatcher = dispatcher
        self._origin = origin
        self._kind_of = kind_of
        self._check = check
        self._save = save
        self._waiting: deque[int] = deque()
        self._doubted: dict[int, Checked] = {}
        self._most_doubted = limits.INCIDENT_STREAK
        self._canaries: dict[LinkKind, int] = {}
        self._tries: dict[int, int] = {}
        self._confirming = asyncio.Lock()

    async def run(self, target_ids: Iterable[int], at_a_time: int) -> None:
        """It ends early if the host is given up."""
        self._waiting.extend(target_ids)
        while self._waiting and self._is_up:
            await together([self._work() for _ in range(min(len(self._waiting), at_a_time))])
            if self._doubted:
                await self._confirm()

    @property
    def _is_up(self) -> bool:
        return not self._dispatcher.is_given_up(self._origin)

    async def _work(self) -> None:
        while self._waiting and self._is_up:
            target_id = self._waiting.popleft()
            checked = await self._check(target_id)
            if checked and checked.check.health is Health.OK:
                self._canaries[self._kind_of(target_id)] = target_id
                self._save(target_id, checked)
            elif checked:
                self._doubted[target_id] = checked
            async with self._confirming:  # no more requests while the canary is out
                if len(self._doubted) >= self._most_doubted:
                    await self._confirm()

    async def _confirm(self) -> None:
        doubted, self._doubted = self._doubted, {}
        self._most_doubted = min(2 * self._most_doubted, _MOST_DOUBTED)
        had_incident = await self._dispatcher.sit_out_incident(self._origin)
        if not self._is_up:
            return
        for kind in {self._kind_of(each) for each, checked in doubted.items() if _is_server_error(checked)}:
            had_incident = had_incident or await self._sit_out_outage(kind)
        if had_incident:
            self._waiting.extend(doubted)
            return
        # An outage can be over before the canary is sent. So the first URL that gave each answer is asked again.
        is_lasting: dict[str, bool] = {}
        for target_id, checked in doubted.items():
            answer = checked.check.answer
            if answer not in is_lasting:
                again = await self._check(target_id)
                is_lasting[answer] = not again or again.check.answer == answer
            if not is_lasting[answer] and self._may_try_again(target_id):
                self._waiting.append(target_id)
            else:
                self._save(target_id, checked)

    async def _sit_out_outage(self, kind: LinkKind) -> bool:
        """Whether the server of this kind of file was down and is back. If it stays down, its files count as broken."""
        pauses = outage_pauses(began=asyncio.get_running_loop().time())
        was_down = False
        while kind in self._canaries and _is_server_error(await self._check(self._canaries[kind])):
            if (pause := next(pauses, None)) is None:
                del self._canaries[kind]
                return False
            await asyncio.sleep(pause)
            was_down = True
        return was_down

    def _may_try_again(self, target_id: int) -> bool:
        self._tries[target_id] = self._tries.get(target_id, 1) + 1
        return self._tries[target_id] <= _MOST_TRIES


def _is_server_error(checked: Checked | None) -> bool:
    return checked is not None and (checked.check.status or 0) >= 500
