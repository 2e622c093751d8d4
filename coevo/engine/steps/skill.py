"""Steps that write a skill and put it to work."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from coevo.engine import routes
from coevo.engine.context import Context
from coevo.engine.state import Attempt, Setback, State
from coevo.engine.steps import description, moves
from coevo.files import digest, texts_in
from coevo.harness.harness import Files, put
from coevo.harness.probes.examples import on_examples
from coevo.harness.probes.findings import STORES_NO_ANSWER, USES_ITS_INPUTS, as_report, joined
from coevo.harness.probes.regressions import on_earlier_tests
from coevo.harness.probes.run import probe
from coevo.harness.probes.trial import Trial
from coevo.models.reply import Cursor
from coevo.research.notes import ANCHORS
from coevo.roles import failure_reports, fresh_agent
from coevo.roles.disputes import Dispute
from coevo.roles.generator import Generator, Work
from coevo.runs.folder import START
from coevo.runs.records import Check
from coevo.runs.starting_skill import inherit
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.skill.candidate import SKILL_FILE, Candidate
from coevo.skill.installed import Installed
from coevo.store import read_text, save
from coevo_verifiers.suite import OUTPUTS_ONLY, Report

_SETBACKS_RECALLED = 4


def draft(state: State, ctx: Context) -> State:
    return _take(state, ctx, *Generator(ctx.setup, state.generator).draft(_forebear(state, ctx)))


def amend(state: State, ctx: Context) -> State:
    """Like a first draft, this spends none of the allowance."""
    if (before := state.since.candidate) is None:
        return draft(state, ctx)
    candidate, words = description.as_frozen(ctx, before), state.feedback[-1].words
    return _take(state, ctx, *Generator(ctx.setup, state.generator).amend(candidate, words))


def trial(state: State, ctx: Context) -> State:
    if state.setback or (ctx.rules.surrogate and not state.suite):  # nothing to try, or to judge it by
        return state
    attempt = state.attempt
    skill, archive = ctx.installed(attempt.number), ctx.run.trial(attempt.number)
    agent = _FreshAgents(ctx, skill, state.fresh_agent)
    if not attempt.scripted:
        agent.attempt(archive, {})
        attempt = replace(attempt, user=agent.cursor)
    elif crash := ctx.harness.try_command(skill, archive):
        signature = digest(crash.status, *crash.output.strip().splitlines()[-1:])
        return moves.set_back(
            state, ctx, Setback("crash", signature), failure_reports.crash(crash.status, crash.output)
        )
    probes = _probe(state, ctx, skill, agent)
    save(ctx.run.probes(attempt.number), probes)
    state = replace(state, fresh_agent=agent.cursor).having(
        replace(attempt, outputs=Snapshot(archive).digest())
    )
    if ctx.rules.surrogate:
        return state
    state, report = moves.scored(state, ctx, state.attempt)
    if report.failures:
        setback = Setback("tests", moves.signature(report))
        return moves.set_back(state, ctx, setback, failure_reports.failed_tests(report, None))
    return state


def revise(state: State, ctx: Context) -> State:
    assert state.setback is not None
    latest = len(state.past_setbacks) + 1
    told = [read_text(ctx.run.diagnosis(number)) for number in range(state.since.setbacks + 1, latest + 1)]
    contestable = moves.contestable(state, ctx)
    if routes.needs_redraw(state):
        recalled = list(dict.fromkeys(told))[-_SETBACKS_RECALLED:]
        work, cursor = Generator(ctx.setup, state.generator, contestable).draft(
            _forebear(state, ctx), recalled
        )
    else:
        news = ctx.notebook.get(ANCHORS + state.gaps) if state.gap is not None and state.gaps else None
        candidate = ctx.run.candidate(state.attempt.number)
        work, cursor = Generator(ctx.setup, state.generator, contestable).revise(candidate, told[-1], news)
    state = replace(state, gap=None, unsettled=False)
    if isinstance(work, Dispute):  # the appeal spends the revision
        return replace(state, generator=cursor, dispute=work)
    answered = (*state.past_setbacks, *filter(None, [state.setback]))
    return _take(
        replace(state, setback=None, past_setbacks=answered, revisions=state.revisions + 1), ctx, work, cursor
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
    attempt = replace(attempt, user=agent.cursor)
    state = replace(state, fresh_agent=agent.cursor).having(attempt)
    if not state.suite:
        return state
    report = ctx.harness.check(ctx.run.suite(state.suite), Snapshot(archive), OUTPUTS_ONLY)
    save(archive.with_suffix(".json"), report)
    state = state.having(replace(attempt, rehearsed=report.passed))
    if report.passed:
        return state
    setback = Setback("rehearsal", moves.signature(report))
    return moves.set_back(state, ctx, setback, failure_reports.failed_rehearsal(report, account))


class _FreshAgents:
    """Each attempt is a new conversation. `cursor` is where the last one ended."""

    def __init__(self, ctx: Context, skill: Installed, cursor: Cursor) -> None:
        self._ctx = ctx
        self._skill = skill
        self.cursor = cursor

    def attempt(self, archive: Path, inputs: Files) -> str:
        """A result that cannot be taken out of the sandbox is stored as no result at all."""
        skill_md = self._skill.candidate.files()[SKILL_FILE].text
        with self._ctx.harness.with_skill(self._skill) as sandbox:
            put(sandbox, inputs)
            account, self.cursor = fresh_agent.attempt(
                self._ctx.setup, self.cursor, sandbox, self._skill.path, skill_md
            )
            try:
                sandbox.snapshot(archive)
            except TransferError as error:
                Snapshot.write(archive, ())
                account += f"\nIts result was lost: {error}."
        return account

    def apply(self, archive: Path, inputs: Files) -> None:
        self.attempt(archive, inputs)


def _probe(state: State, ctx: Context, skill: Installed, agent: _FreshAgents) -> Report:
    """Stores what the probes found. Gives all that counts for or against the candidate, beside the suite."""
    number, suite = state.attempt.number, ctx.run.suite(state.suite) if state.suite else {}
    notes = map(str, ctx.notebook.notes_for("generator"))
    public = [ctx.task.instruction, *texts_in(ctx.setup.background.values()), *notes]
    with ctx.sandboxes.scratch() as scratch:
        result = Snapshot(ctx.run.trial(number))
        trial = Trial(ctx.harness, skill, result, suite, ctx.task.instruction, Path(scratch))
        save(ctx.run.checks(number), findings := probe(trial, public))
    checks: Sequence[Check] = findings.checks
    if ctx.replays_format_1:
        if not ctx.rules.surrogate:
            return as_report(())
        checks = [
            c for c in checks if trial.scripted and c.name in (STORES_NO_ANSWER.name, USES_ITS_INPUTS.name)
        ]
    apply = partial(ctx.harness.try_command, skill) if trial.scripted else agent.apply
    start = ctx.run.candidate(START).files() if ctx.info.origin else {}
    return joined(
        on_examples(ctx.harness, ctx.examples, apply),
        as_report(checks),
        on_earlier_tests(ctx.prior.cases, skill.candidate.files(), start, ctx.settings),
    )


def _forebear(state: State, ctx: Context) -> Candidate | None:
    """The skill that is to be improved: the one frozen before feedback, or else the one that the run got."""
    if state.since.candidate:
        return description.as_frozen(ctx, state.since.candidate)
    return ctx.run.candidate(START) if ctx.info.origin else None


def _take(state: State, ctx: Context, work: Work, cursor: Cursor) -> State:
    assert not isinstance(work, Dispute)
    state = replace(state, generator=cursor)
    if work is None:
        return moves.set_back(state, ctx, Setback("no_skill"), failure_reports.no_skill())
    work = inherit(start, work) if (start := _forebear(state, ctx)) else work
    attempt = Attempt(
        len(state.attempts) + 1, work.digest, scripted=work.card.command is not None, author=cursor
    )
    ctx.run.save_candidate(attempt.number, work)
    return replace(state, attempts=(*state.attempts, attempt), chosen=None)
