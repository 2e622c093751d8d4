"""Steps that search. Each is a conversation of its own, so that the two first streams share nothing."""

from dataclasses import replace

from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.models.reply import Cursor
from coevo.research.notes import ANCHORS, KNOW_HOW, ResearchNotes
from coevo.roles import researcher
from coevo.roles.researcher import Subject
from coevo.roles.setup import RoleSetup


def find_know_how(state: State, roles: RoleSetup, research: ResearchNotes) -> State:
    _research(roles, research, KNOW_HOW, "know-how")
    return state


def find_anchors(state: State, roles: RoleSetup, rules: Rules, research: ResearchNotes) -> State:
    if rules.surrogate and rules.has_request:
        _research(roles, research, ANCHORS, "anchors")
    return state


def search(state: State, roles: RoleSetup, research: ResearchNotes) -> State:
    assert state.gap is not None
    found = _research(roles, research, ANCHORS + state.gaps + 1, "gap", state.gap)
    # A conversation opens with all the research, so the tester's next one will have this too.
    tester = state.tester.next_conversation() if found else state.tester
    return replace(state, gaps=state.gaps + 1, tester=tester)


def _research(roles: RoleSetup, kept: ResearchNotes, number: int, subject: Subject, gap: str = "") -> bool:
    notes = researcher.research(roles, Cursor(role="researcher", conversation=number), subject, gap)
    if notes:
        kept.add(number, notes)
    return notes is not None
