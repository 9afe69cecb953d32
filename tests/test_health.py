"""The state machine of a host's health, by itself."""

import pytest

from crawler import limits
from crawler.crawl.dispatch.health import TRANSITIONS, Event, HostHealth, IllegalTransitionError, State

WAY_TO = {
    State.HEALTHY: [],
    State.CHECKING: [Event.CHECK_DUE],
    State.SUSPECT: [Event.ALARM],
    State.DOWN: [Event.ALARM, Event.INCIDENT],
    State.GIVEN_UP: [Event.GIVE_UP],
}
# An event has one outcome, whichever state allows it.
OUTCOMES = {
    Event.CHECK_DUE: ({State.HEALTHY}, State.CHECKING),
    Event.ALARM: ({State.HEALTHY, State.CHECKING}, State.SUSPECT),
    Event.NO_INCIDENT: ({State.CHECKING, State.SUSPECT}, State.HEALTHY),
    Event.PAST_INCIDENT: ({State.CHECKING, State.SUSPECT}, State.HEALTHY),
    Event.INCIDENT: ({State.CHECKING, State.SUSPECT}, State.DOWN),
    Event.RECOVERY: ({State.DOWN}, State.HEALTHY),
    Event.GIVE_UP: (set(State) - {State.GIVEN_UP}, State.GIVEN_UP),
}


def after(*events, health=None):
    """The first event is at the time 1, the second at 2, and so on."""
    health = health or HostHealth()
    for now, event in enumerate(events, 1):
        health.handle(event, now)
    return health


@pytest.mark.parametrize("event", Event, ids=lambda event: event.name)
def test_an_event_is_legal_in_some_states_and_raises_in_the_others(event):
    legal_in, outcome = OUTCOMES[event]
    for state in State:
        health = after(*WAY_TO[state])
        if state in legal_in:
            assert after(event, health=health).state is outcome
        else:
            with pytest.raises(IllegalTransitionError, match=f"{state.name}.*{event.name}"):
                health.handle(event, 9)
            assert health.state is state


def test_only_giving_up_is_final():
    has_way_back = {state for state, moves in TRANSITIONS.items() if State.HEALTHY in moves.values()}
    assert has_way_back == set(State) - {State.HEALTHY, State.GIVEN_UP}


def test_a_routine_check_does_not_pause_the_host():
    assert {state for state, way in WAY_TO.items() if after(*way).is_paused} == {State.SUSPECT, State.DOWN}


def test_a_request_that_overlapped_an_incident_is_not_believed():
    assert after(Event.ALARM).has_worked_since(0) and after(Event.ALARM, Event.NO_INCIDENT).has_worked_since(0)
    for events in ([Event.ALARM, Event.INCIDENT], [Event.ALARM, Event.INCIDENT, Event.GIVE_UP]):
        assert not after(*events).has_worked_since(9)
    for events in ([Event.ALARM, Event.PAST_INCIDENT], [Event.ALARM, Event.INCIDENT, Event.RECOVERY]):
        ended = len(events)
        assert [after(*events).has_worked_since(sent) for sent in (ended - 0.5, ended)] == [False, True]


@pytest.mark.parametrize(
    ("pages", "is_hopeless"), [(limits.INCIDENT_STREAK - 1, True), (limits.INCIDENT_STREAK, False)]
)
def test_the_fourth_incident_is_hopeless_unless_pages_worked_between(pages, is_hopeless):
    health, verdicts = HostHealth(), []
    for _ in range(4):
        verdicts.append(after(Event.ALARM, Event.INCIDENT, health=health).keeps_relapsing)
        after(Event.RECOVERY, health=health)
        for _ in range(pages):
            health.count_healthy_page()
    assert verdicts == [False, False, False, is_hopeless]
