"""Steps that search. Each is a conversation of its own, so that the two first streams share nothing."""

from dataclasses import replace

from coevo.engine.context import Context
from coevo.engine.state import State
from coevo.models.reply import Cursor
from coevo.research.notes import ANCHORS, KNOW_HOW
from coevo.roles import researcher


def find_know_how(state: State, ctx: Context) -> State:
    _study(ctx, KNOW_HOW, "know-how")
    return state


def find_anchors(state: State, ctx: Context) -> State:
    if ctx.rules.surrogate:
        _study(ctx, ANCHORS, "anchors")
    return state


def search(state: State, ctx: Context) -> State:
    assert state.gap is not None
    found = _study(ctx, ANCHORS + state.gaps + 1, "gap", state.gap)
    # A conversation opens with all the research, so the tester's next one will have this too.
    return replace(
        state, gaps=state.gaps + 1, tester=state.tester.next_conversation() if found else state.tester
    )


def _study(ctx: Context, number: int, subject: researcher.Subject, gap: str = "") -> bool:
    notes = researcher.research(ctx.setup, Cursor(role="researcher", conversation=number), subject, gap)
    if notes:
        ctx.notebook.add(number, notes)
    return notes is not None
