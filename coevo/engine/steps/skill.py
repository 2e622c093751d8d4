"""Steps that write a skill and put it to work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from coevo.engine import routes
from coevo.engine.bench import Files, put
from coevo.engine.context import Context
from coevo.engine.notebook import ANCHORS
from coevo.engine.regressions import with_cases
from coevo.engine.state import Attempt, Setback, State
from coevo.engine.steps import description, moves
from coevo.files import digest, read_text
from coevo.models.reply import Place
from coevo.roles import fresh_agent, generator, setbacks
from coevo.roles.disputes import Dispute
from coevo.runs.folder import START, save
from coevo.runs.origin import heir
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.skill.candidate import SKILL_FILE, Candidate
from coevo.skill.installed import Installed
from coevo_verifiers.suite import OUTPUTS_ONLY, Report

_SETBACKS_RECALLED = 4


def draft(state: State, ctx: Context) -> State:
    return _take(state, ctx, *_drafter(state, ctx)(ctx.stage, state.generator))


def amend(state: State, ctx: Context) -> State:
    """Like a first draft, this spends none of the allowance."""
    if (before := state.since.candidate) is None:
        return draft(state, ctx)
    candidate, words = description.as_frozen(ctx, before), state.feedback[-1].words
    return _take(state, ctx, *generator.amend(ctx.stage, state.generator, candidate, words))


def trial(state: State, ctx: Context) -> State:
    if state.setback or (ctx.rules.surrogate and not state.suite):  # nothing to try, or to judge it by
        return state
    attempt = state.attempt
    skill, archive = ctx.installed(attempt.number), ctx.run.trial(attempt.number)
    agent = _FreshAgents(ctx, skill, state.fresh_agent)
    if not attempt.scripted:
        agent.attempt(archive, {})
    elif crash := ctx.bench.try_command(skill, archive):
        signature = digest(crash.status, *crash.output.strip().splitlines()[-1:])
        return moves.set_back(
            state, ctx, Setback("crash", signature), setbacks.crash(crash.status, crash.output)
        )
    if ctx.rules.surrogate:
        probes = _probe(ctx, skill, Snapshot(archive), agent)
        probes = with_cases(probes, ctx.heritage.cases, skill.candidate, ctx.settings)
        save(ctx.run.probes(attempt.number), probes)
    return replace(state, fresh_agent=agent.place).having(
        replace(attempt, outputs=Snapshot(archive).digest())
    )


def revise(state: State, ctx: Context) -> State:
    assert state.setback is not None
    latest = len(state.past_setbacks) + 1
    told = [read_text(ctx.run.diagnosis(number)) for number in range(state.since.setbacks + 1, latest + 1)]
    contestable = moves.contestable(state, ctx)
    if routes.needs_redraw(state):
        recalled = list(dict.fromkeys(told))[-_SETBACKS_RECALLED:]
        work, place = _drafter(state, ctx)(ctx.stage, state.generator, recalled, contestable)
    else:
        news = ctx.notebook.get(ANCHORS + state.gaps) if state.gap is not None and state.gaps else None
        candidate = ctx.run.candidate(state.attempt.number)
        work, place = generator.revise(ctx.stage, state.generator, candidate, told[-1], news, contestable)
    state = replace(state, gap=None, unsettled=False)
    if isinstance(work, Dispute):  # the appeal spends the revision
        return replace(state, generator=place, dispute=work)
    answered = (*state.past_setbacks, *filter(None, [state.setback]))
    return _take(
        replace(state, setback=None, past_setbacks=answered, revisions=state.revisions + 1), ctx, work, place
    )


def rehearse(state: State, ctx: Context) -> State:
    attempt, on_trial = state.attempt, ctx.settings.oracle_on == "trial"
    if on_trial and ctx.rules.oracle_rounds and state.was_rejected(attempt):
        return moves.rejected(state, ctx)
    if not attempt.scripted:  # its trial was a rehearsal
        return state.having(replace(attempt, rehearsed=True if state.suite else None))
    if on_trial and not state.suite:
        return state
    archive = ctx.run.rehearsal(attempt.number)
    agent = _FreshAgents(ctx, ctx.installed(attempt.number), state.fresh_agent)
    account = agent.attempt(archive, {})
    state = replace(state, fresh_agent=agent.place)
    if not state.suite:
        return state
    report = ctx.bench.check(ctx.run.suite(state.suite), Snapshot(archive), OUTPUTS_ONLY)
    save(archive.with_suffix(".json"), report)
    state = state.having(replace(attempt, rehearsed=report.passed))
    if report.passed:
        return state
    setback = Setback("rehearsal", moves.signature(report))
    return moves.set_back(state, ctx, setback, setbacks.failed_rehearsal(report, account))


class _FreshAgents:
    """Each attempt is a new conversation. `place` is where the last one ended."""

    def __init__(self, ctx: Context, skill: Installed, place: Place) -> None:
        self._ctx = ctx
        self._skill = skill
        self.place = place

    def attempt(self, archive: Path, inputs: Files) -> str:
        """A result that cannot be taken out of the sandbox is stored as no result at all."""
        skill_md = self._skill.candidate.files()[SKILL_FILE].text
        with self._ctx.bench.with_skill(self._skill) as sandbox:
            put(sandbox, inputs)
            account, self.place = fresh_agent.attempt(
                self._ctx.stage, self.place, sandbox, self._skill.path, skill_md
            )
            try:
                sandbox.snapshot(archive)
            except TransferError as error:
                Snapshot.write(archive, ())
                account += f"\nIts result was lost: {error}."
        return account

    def apply(self, archive: Path, inputs: Files) -> None:
        self.attempt(archive, inputs)


def _probe(ctx: Context, skill: Installed, result: Snapshot, agent: _FreshAgents) -> Report:
    if skill.candidate.card.command is None:
        return ctx.prober.examples(agent.apply)
    return ctx.prober.of_command(skill, result, [str(notes) for notes in ctx.notebook.notes_for("generator")])


def _forebear(state: State, ctx: Context) -> Candidate | None:
    """The skill that is to be improved: the one frozen before feedback, or else the one that the run got."""
    if state.since.candidate:
        return description.as_frozen(ctx, state.since.candidate)
    return ctx.run.candidate(START) if ctx.info.origin else None


def _drafter(state: State, ctx: Context) -> Callable[..., tuple[generator.Work, Place]]:
    return partial(generator.improve, start) if (start := _forebear(state, ctx)) else generator.draft


def _take(state: State, ctx: Context, work: generator.Work, place: Place) -> State:
    assert not isinstance(work, Dispute)
    state = replace(state, generator=place)
    if work is None:
        return moves.set_back(state, ctx, Setback("no_skill"), setbacks.no_skill())
    work = heir(start, work) if (start := _forebear(state, ctx)) else work
    attempt = Attempt(len(state.attempts) + 1, work.digest, scripted=work.card.command is not None)
    ctx.run.save_candidate(attempt.number, work)
    return replace(state, attempts=(*state.attempts, attempt), chosen=None)
