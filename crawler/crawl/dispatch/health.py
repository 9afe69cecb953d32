"""A host's health, as a state machine. Every change of it goes through the table below.

An *incident* is a time in which a host is down or shuts us out, so that its responses say nothing about its pages. A
*canary* is a page that worked earlier in this crawl, and a *check* requests canaries to learn whether they still do.

Say that a firewall bans us for 20 seconds. Five URLs in a row give 403, which is an ALARM, and the host is SUSPECT.
The canaries give 403 too: that is an INCIDENT, and the host is DOWN. When one of them works again, that is the
RECOVERY, and the host is HEALTHY. Had the five URLs merely been forbidden, the canaries would have shown NO_INCIDENT.

There is no I/O and no clock here. `streaks.py` and `canaries.py` weigh the evidence, and `recovery.py` makes the
requests and turns their outcome into events.
"""

import math
from enum import Enum, auto

from crawler import limits


class State(Enum):
    HEALTHY = auto()
    CHECKING = auto()  # a routine check is under way, and the crawl goes on meanwhile
    SUSPECT = auto()  # a check is under way, and an incident is so likely that the host gets no other request
    DOWN = auto()  # in an incident: it gets a canary now and then, and no other response of it is believed
    GIVEN_UP = auto()  # it gets no more requests in this run


class Event(Enum):
    CHECK_DUE = auto()  # many responses have come since the last check, some are held back, or the crawl is ending
    ALARM = auto()  # several URLs in a row have given one and the same response
    NO_INCIDENT = auto()  # the check found nothing wrong
    PAST_INCIDENT = auto()  # the canaries work, and so does a URL that had failed: there was one, and it is over
    INCIDENT = auto()  # the canaries fail
    RECOVERY = auto()  # a canary works again
    # The incident lasts too long or keeps coming back; or the host keeps throttling or challenging us
    # (`host_queue.py`); or it does not give its robots.txt (`crawler.crawl.site_hosts`).
    GIVE_UP = auto()


TRANSITIONS = {
    State.HEALTHY: {
        Event.CHECK_DUE: State.CHECKING,
        Event.ALARM: State.SUSPECT,
        Event.GIVE_UP: State.GIVEN_UP,
    },
    State.CHECKING: {
        Event.ALARM: State.SUSPECT,
        Event.NO_INCIDENT: State.HEALTHY,
        Event.PAST_INCIDENT: State.HEALTHY,
        Event.INCIDENT: State.DOWN,
        Event.GIVE_UP: State.GIVEN_UP,
    },
    State.SUSPECT: {
        Event.NO_INCIDENT: State.HEALTHY,
        Event.PAST_INCIDENT: State.HEALTHY,
        Event.INCIDENT: State.DOWN,
        Event.GIVE_UP: State.GIVEN_UP,
    },
    State.DOWN: {
        Event.RECOVERY: State.HEALTHY,
        Event.GIVE_UP: State.GIVEN_UP,
    },
    State.GIVEN_UP: {},
}

# A URL that brings on a ban whenever it is requested, as a firewall's honeypot does, would keep a crawl in incidents
# for ever. So a host may have only so many in a row, with hardly a healthy page between them.
_MOST_INCIDENTS_IN_A_ROW = 3


class IllegalTransitionError(RuntimeError):
    """Always our own bug. Nothing that a site does can cause it."""


class HostHealth:
    def __init__(self) -> None:
        self._state = State.HEALTHY
        self._last_incident_ended = -math.inf
        self._incidents_in_a_row = 0
        self._healthy_pages = 0  # since the last INCIDENT

    @property
    def state(self) -> State:
        return self._state

    def handle(self, event: Event, now: float) -> None:
        if event not in TRANSITIONS[self._state]:
            raise IllegalTransitionError(f"a host that is {self._state.name} cannot have the event {event.name}")
        self._state = TRANSITIONS[self._state][event]
        if event is Event.INCIDENT:
            has_worked_between = self._healthy_pages >= limits.INCIDENT_STREAK
            self._incidents_in_a_row = 1 if has_worked_between else self._incidents_in_a_row + 1
            self._healthy_pages = 0
        elif event in (Event.PAST_INCIDENT, Event.RECOVERY):
            self._last_incident_ended = now

    def count_healthy_page(self) -> None:
        self._healthy_pages += 1

    @property
    def keeps_relapsing(self) -> bool:
        """Whether it is no use to wait for the end of this incident, as the next would follow at once."""
        return self._incidents_in_a_row > _MOST_INCIDENTS_IN_A_ROW

    @property
    def is_being_checked(self) -> bool:
        return self._state in (State.CHECKING, State.SUSPECT)

    @property
    def is_paused(self) -> bool:
        """Whether the host may be sent nothing but canaries."""
        return self._state in (State.SUSPECT, State.DOWN)

    @property
    def is_out_of_service(self) -> bool:
        return self._state in (State.DOWN, State.GIVEN_UP)

    @property
    def is_given_up(self) -> bool:
        return self._state is State.GIVEN_UP

    def has_worked_since(self, time: float) -> bool:
        """Whether no incident is known between then and now. If one is, a request sent then proves nothing."""
        return not self.is_out_of_service and self._last_incident_ended <= time
