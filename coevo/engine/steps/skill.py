"""Steps that write a skill and put it to work."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from coevo.engine import routes
from coevo.engine.routes import Rules
from coevo.engine.state import Attempt, Failure, State
from coevo.engine.steps.case_set import CaseSet
from coevo.engine.steps.cases import failed_checks
from coevo.engine.steps.description import as_frozen
from coevo.engine.steps.grading import Grading, contestable, fail, failed_tests, rejected, signature
from coevo.engine.steps.questions import leads_for
from coevo.files import digest, texts_in
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.agents.command import CommandAgent
from coevo.harness.graders.examples import ExampleGrader
from coevo.harness.graders.probes import ProbeGrader
from coevo.harness.graders.regressions import RegressionGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.probes.findings import STORES_NO_ANSWER, USES_ITS_INPUTS, joined
from coevo.harness.rollout import FreshAgent, Rollout
from coevo.models.reply import Cursor
from coevo.research.notes import ANCHORS, ResearchNotes
from coevo.roles.fresh_agent import account, follow
from coevo.roles.generator import Generator, Work, failure_report
from coevo.roles.referee import Dispute
from coevo.roles.setup import RoleSetup
from coevo.runs.folder import START, RunFolder
from coevo.runs.records import Appeal, Rehearsal
from coevo.runs.starting_skill import inherit
from coevo.skill.candidate import Candidate, Installed
from coevo.store import load, read_text, save, write_atomically
from coevo_verifiers.suite import OUTPUTS_ONLY, Report

_FAILURES_RECALLED = 4
_NEVER_LOADED = Failure("never_loaded")


def draft(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, cases: CaseSet) -> State:
    """A skill that comes with cases to go by is scored as it is, before any model is paid to change it."""
    start = _starting_point(state, run)
    if start and cases.is_asked_for and not state.feedback:
        return _added(state, run, rules, start, author=None)
    return _take(state, run, rules, *Generator(roles, state.generator).draft(start))


def amend(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, cases: CaseSet) -> State:
    """Like a first draft, this spends no revision."""
    if (before := state.since.candidate) is None:
        return draft(state, run, roles, rules, cases)
    words = state.feedback[-1].words
    return _take(state, run, rules, *Generator(roles, state.generator).amend(as_frozen(run, before), words))


def revise(
    state: State, roles: RoleSetup, rules: Rules, grading: Grading, research: ResearchNotes, cases: CaseSet
) -> State:
    assert state.failure is not None
    run, kind, answered = grading.run, state.failure.kind, (*state.past_failures, state.failure)
    state, leads = leads_for(state, rules, grading)
    leads = replace(leads, news=list(_news(state, run, rules, research)))
    told = [read_text(run.diagnosis(n)) for n in range(state.since.failures + 1, len(answered) + 1)]
    generator, parent = Generator(roles, state.generator, contestable(state, run, rules), leads), None
    is_its_first_turn = state.generator == Cursor(role="generator")
    if kind == "cases":
        parent, may_appeal = state.attempt.number, state.appeals - state.since.appeals < rules.max_appeals
        names = [
            name for name in failed_checks(state, cases) if may_appeal and name not in state.attempt.upheld
        ]
        work, cursor = replace(generator, contestable=names).improve(run.candidate(parent), told[-1])
    elif routes.needs_new_draft(state, rules) or is_its_first_turn:
        recalled = list(dict.fromkeys(told))[-_FAILURES_RECALLED:]
        work, cursor = generator.draft(_starting_point(state, run), recalled)
    else:
        news = research.get(ANCHORS + state.gaps) if state.gap is not None and state.gaps else None
        candidate = run.candidate(state.attempt.number)
        work, cursor = generator.revise(candidate, kind, told[-1], news)
    state = replace(state, gap=None, unsettled=False)
    if isinstance(work, Dispute):  # the appeal spends the revision
        return replace(state, generator=cursor, dispute=work)
    state = replace(state, failure=None, past_failures=answered, revisions=state.revisions + 1)
    if work is None and kind == "doubts":  # the candidate in hand has no known fault
        return replace(state, generator=cursor)
    return _take(state, run, rules, work, cursor, parent)


def _news(state: State, run: RunFolder, rules: Rules, research: ResearchNotes) -> Iterator[str]:
    """What the generator would otherwise have to guess."""
    appeals = (load(run.appeal(number), Appeal) for number in range(1, state.appeals + 1))
    for appeal in appeals:
        if appeal.candidate == state.attempt.number and appeal.overturned:
            yield f"A referee has ruled these tests wrong: {', '.join(appeal.overturned)}."
    if state.gap and not (rules.can_search and state.gaps and research.get(ANCHORS + state.gaps)):
        yield "No search has brought an answer, so decide from the task, its files and what you know."
    if state.attempts and state.attempt.switched_from and not state.was_rejected(state.attempt):
        command = run.candidate(state.attempt.number).card.command
        assert command is not None
        verdict = (
            "accepts the outputs of" if state.passed_with(state.attempt) else "rejected yours, so this tried"
        )
        yield f"The owner {verdict} `{command.line()}`. Make those readings the script's defaults."


def run_skill(
    state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading, cases: CaseSet
) -> State:
    """Its command is run or, if it has none, a fresh agent applies it. Then all but the suite grades it."""
    if state.failure or (rules.surrogate and not state.has_checks):  # nothing to try, or to judge it by
        return state
    attempt, skill = state.attempt, grading.installed(state.attempt)
    if state.only_on_cases(attempt):
        return _applied_to_a_case(state, roles, rules, grading, cases)
    agent = None if attempt.scripted else _fresh_agent(state, roles, grading, skill)
    rollout = grading.harness.roll_out(agent or CommandAgent(), skill, run.trial(attempt.number))
    if agent and rollout.trace.loaded is False:
        return _never_loaded(_used_by(state, run, agent, rollout), run, rollout)
    if attempt.scripted and (crash := rollout.error):
        failure = Failure("crash", digest(crash.status, *crash.output.strip().splitlines()[-1:]))
        return fail(state, run, failure, failure_report("crash", status=crash.status, output=crash.output))
    graded: Callable[[], Any] = partial(_graded, state, rollout, roles, rules, grading)
    save(
        run.probes(attempt.number),
        grading.harness.side_by_side([graded, *_ahead(state, rollout, grading)])[0],
    )
    state = state.with_attempt(replace(attempt, outputs=rollout.snapshot.digest()))
    if agent:
        state = _used_by(state, run, agent, rollout)
    return _without_a_suite(state, run, grading)


def _ahead(state: State, rollout: Rollout, grading: Grading) -> Iterator[Callable[[], Any]]:
    """What the next steps will ask for, and that need not wait for the probes."""
    grader = SuiteGrader(grading.harness, grading.run.suite(state.suite), is_ahead=True)
    if grader.runs_the_skill and state.attempt.scripted:
        yield partial(grader.grade, rollout)
    if grader.suite and not state.vetted:
        yield partial(grading.validator(state).repeat_ahead, grader.suite, rollout.snapshot)


def _applied_to_a_case(
    state: State, roles: RoleSetup, rules: Rules, grading: Grading, cases: CaseSet
) -> State:
    """The first rollout on the first case serves as its trial, and is not paid for again with the rest."""
    run, attempt, runner = grading.run, state.attempt, cases.runner(state)
    case, ((arm, skill),) = cases.cases(state, held_out=False)[0], cases.arm(state, attempt).items()
    shutil.copy(runner.rolled_out(case, arm, 1, skill).archive, run.trial(attempt.number))
    agent = _fresh_agent(state, roles, grading, grading.installed(attempt))  # for the task's examples
    rollout = Rollout(agent, skill, grading.result(attempt))
    save(run.probes(attempt.number), _graded(state, rollout, roles, rules, grading))
    state = state.with_attempt(replace(attempt, outputs=rollout.snapshot.digest()))
    return _without_a_suite(replace(state, fresh_agent=agent.cursor), run, grading)


def _without_a_suite(state: State, run: RunFolder, grading: Grading) -> State:
    """With one, the next steps count the probes' findings among its results."""
    if state.suite:
        return state
    state, report = grading.scored(state, state.attempt)
    return failed_tests(state, run, report) if report.failures else state


def run_fresh_agent(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    attempt, skill = state.attempt, grading.installed(state.attempt)
    if not rules.judges_rehearsals and rules.oracle_rounds and state.was_rejected(attempt):
        return rejected(state, run, rules)
    if state.cases:  # the next step has an agent do each of them
        return state
    if not attempt.scripted:  # a fresh agent has applied it already
        return state.with_attempt(replace(attempt, rehearsed=True if state.suite else None))
    if not (state.suite or rules.judges_rehearsals):
        return state
    agent, archive = _fresh_agent(state, roles, grading, skill), run.rehearsal(attempt.number)
    state = _used_by(state, run, agent, rollout := grading.harness.roll_out(agent, skill, archive))
    if not state.suite:
        return state
    report = SuiteGrader(grading.harness, run.suite(state.suite), (OUTPUTS_ONLY,)).grade(rollout)
    if state.attempt.never_loaded:
        save(archive.with_suffix(".json"), Report(results=(), log="", problem=f"{state.attempt.rehearsal}."))
        # An agent that needs no help may never ask for any, so that is worth only one revision.
        told = report.passed and _NEVER_LOADED in state.past_failures[state.since.failures :]
        return state if told else _never_loaded(state, run, rollout)
    save(archive.with_suffix(".json"), report)
    state = state.with_attempt(replace(state.attempt, rehearsed=report.passed))
    if report.passed:
        return state
    text = failure_report("rehearsal", report, rehearsal=state.attempt.rehearsal, account=_account(rollout))
    return fail(state, run, Failure("rehearsal", signature(report)), text)


def _fresh_agent(state: State, roles: RoleSetup, grading: Grading, skill: Installed) -> FreshAgent:
    name, cursor = grading.harness.settings.agent, state.fresh_agent.next_conversation()
    return fresh_agent(name, roles, cursor, follow(skill))


def _used_by(state: State, run: RunFolder, agent: FreshAgent, rollout: Rollout) -> State:
    trace, user = rollout.trace, None
    if trace.program:
        name = f"fresh_agent-{state.fresh_agent.next_conversation().conversation}"
        trajectory = trace.trajectory(f"{run.path.name} {name}")
        write_atomically(run.trajectories / f"{name}.json", trajectory.as_json())
    elif trace.done is not None:
        user = trace.conversation[-1].place.next_turn()
    rehearsal = Rehearsal.of(agent.label, trace.conversation[-1].reply.model, trace.loaded, trace.ran)
    rehearsal = rehearsal.model_copy(update={"tokens": trace.usage.tokens})
    rehearsed = None if rehearsal.loaded else False
    attempt = replace(state.attempt, user=user, rehearsal=rehearsal, rehearsed=rehearsed)
    return replace(state, fresh_agent=agent.cursor).with_attempt(attempt)


def _never_loaded(state: State, run: RunFolder, rollout: Rollout) -> State:
    card, rehearsal = run.candidate(state.attempt.number).card, state.attempt.rehearsal
    told = {"rehearsal": rehearsal, "description": card.description, "account": _account(rollout)}
    return fail(state, run, _NEVER_LOADED, failure_report("never_loaded", None, **told))


def _account(rollout: Rollout) -> str:
    return account(rollout.trace.steps, rollout.trace.done) + (rollout.error.output if rollout.error else "")


def _graded(state: State, rollout: Rollout, roles: RoleSetup, rules: Rules, grading: Grading) -> Report:
    run, harness, attempt = grading.run, grading.harness, state.attempt
    research = map(str, roles.notes_for("generator"))
    public = [roles.instruction, *texts_in(roles.background.values()), *research]
    grader = ProbeGrader(harness, run.suite(state.suite), public, run.checks(attempt.number))
    probe = joined if state.only_on_cases(attempt) else partial(grader.grade, rollout)
    if rules.replays_format_1 and not rules.surrogate:
        probe()
        return joined()
    start = grading.prior.skill.candidate.files() if grading.prior.skill else {}
    others = (
        ExampleGrader(harness, grading.examples(state)),
        RegressionGrader(grading.prior.regressions, start, harness.settings),
    )
    probes, examples, regressions = harness.side_by_side(
        [probe, *(partial(each.grade, rollout) for each in others)]
    )
    if rules.replays_format_1:
        probes = _known_to_format_1(probes, state, roles, rules)
    return joined(examples, probes, regressions)


def _known_to_format_1(probes: Report, state: State, roles: RoleSetup, rules: Rules) -> Report:
    """A finding that the recorded generator was never told of would lead the replay off the record."""
    names = [STORES_NO_ANSWER.test, USES_ITS_INPUTS.test] if state.attempt.scripted else []
    if state.revisions_spent < rules.max_revisions:
        names = [name for name in names if roles.client.recording_mentions(name)]
    return Report(results=tuple(result for result in probes.results if result.name in names), log="")


def _starting_point(state: State, run: RunFolder) -> Candidate | None:
    """The skill that is to be improved: the one frozen before feedback, or else the one that the run got."""
    if state.since.candidate:
        return as_frozen(run, state.since.candidate)
    return run.candidate(START) if run.info().origin else None


def _take(
    state: State, run: RunFolder, rules: Rules, work: Work, cursor: Cursor, parent: int | None = None
) -> State:
    assert not isinstance(work, Dispute)
    state = replace(state, generator=cursor)
    if work is None:
        return fail(state, run, Failure("no_skill"), failure_report("no_skill"))
    if start := _starting_point(state, run):
        # With no request of the task's own, a new command could not be tried.
        work = inherit(start, work if rules.has_request else work.with_card(command=start.card.command))
    return _added(state, run, rules, work, cursor, parent)


def _added(
    state: State,
    run: RunFolder,
    rules: Rules,
    skill: Candidate,
    author: Cursor | None,
    parent: int | None = None,
) -> State:
    scripted = rules.has_request and skill.card.command is not None and author is not None
    attempt = Attempt(len(state.attempts) + 1, skill.digest, scripted, author=author, parent=parent)
    run.save_candidate(attempt.number, skill)
    return replace(state, attempts=(*state.attempts, attempt), chosen=None)
