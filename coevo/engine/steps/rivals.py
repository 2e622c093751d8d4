"""The step that gets rivals, which are independent solutions, and what the loop learns from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from coevo.engine import routes
from coevo.engine.routes import BASELINE, Rules
from coevo.engine.state import State
from coevo.engine.steps.grading import Grading, latest_report
from coevo.engine.steps.readings import Readings
from coevo.files import read_tree
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.agents.command import CommandAgent
from coevo.harness.comparison import smallest_difference
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.probes.experiment import Experiment
from coevo.models.reply import Cursor
from coevo.roles.fresh_agent import apply
from coevo.roles.generator import Generator
from coevo.roles.referee import Dispute
from coevo.roles.setup import RoleSetup
from coevo.runs.case_records import ARCHIVE
from coevo.runs.folder import START, RunFolder
from coevo.runs.records import Baseline, Rival
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Candidate, Installed
from coevo.store import load, load_if_present, save, temporary_folder
from coevo_verifiers.suite import OUTPUTS_ONLY, Report

_RECORD = "rival.json"


def get_rivals(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    wanted = routes.wanted_rivals(state, rules)
    for name in wanted:
        if not (file := run.rival(name) / _RECORD).exists():
            place = file.parent.relative_to(run.path)
            rival = (
                _no_skill(place, roles, grading) if name == BASELINE else _draft(name, place, roles, grading)
            )
            save(file, rival)
    return replace(state, rivals=(*state.rivals, *wanted))


def shared_failures(state: State, roles: RoleSetup, grading: Grading, tests: Sequence[str]) -> Dispute | None:
    """Against the `tests` that every rival fails too. One that lacked the task's facts has no say."""
    informed = not (roles.background or roles.notes_for("generator"))
    reports = [report for name, report in _reports(state, grading) if informed or name != BASELINE]
    failed = [{test.name for test in report.failures} for report in reports if report.passing]
    if not (failed and (shared := [name for name in tests if all(name in each for each in failed)])):
        return None
    argument = f"{len(failed) + 1} solutions were written apart from each other, and all of them fail these."
    return Dispute(brought_by="rivals", tests=tuple(shared), argument=argument)


def better_values(state: State, grading: Grading) -> list[tuple[str, float | None, float | None]]:
    """Where a valid rival beats the candidate: the test, the candidate's value and the rival's."""
    own = {test.name: test for test in latest_report(state, grading.run).results}
    if not any(test.objective is not None for test in own.values()):
        return []
    valid = (test for _, report in _reports(state, grading) if report.passed for test in report.results)
    return [
        (test.name, own[test.name].objective, test.objective)
        for test in valid
        if test.name in own and test.beats(own[test.name])
    ]


def differences(state: State, grading: Grading) -> Iterator[tuple[str, str, str]]:
    """For each rival that the generator has not been told of, and that differs from the candidate."""
    readings, harness = Readings(grading, state.attempt), grading.harness
    for name, rival, result in _rivals(state.rivals[state.rivals_told :], grading.run):
        found = readings.difference(result)
        if rival.card:
            folder = grading.run.rival(name) / "skill"
            skill = Installed(Candidate.read(rival.card, read_tree(folder)), folder)
            with temporary_folder(harness.scratch) as scratch:
                own = grading.installed(state.attempt), grading.result(state.attempt)
                tried = Experiment(harness, *own, {}, scratch)
                found = smallest_difference(tried, skill, readings.comparer) or found
        if found:
            yield "an agent with no skill" if name == BASELINE else "another draft", found, rival.reply


def baseline(state: State, grading: Grading, spent: int) -> Baseline | None:
    """What the skill is worth, by one rollout with it and one without. `spent` is the run's tokens."""
    if state.feedback or BASELINE not in state.rivals:
        return None
    if not (state.suite and state.attempt.scripted and state.attempt.outputs):
        return None
    folder, readings = grading.run.rival(BASELINE), Readings(grading, state.attempt)
    result, without = Snapshot(folder / ARCHIVE), load(folder / _RECORD, Rival).tokens
    rehearsal = state.attempt.rehearsal if state.attempt.rehearsed else None
    return Baseline(
        passed_suite=_report(BASELINE, result, state, grading).passed,
        same_outputs=not readings.difference(result),
        tokens=without,
        tokens_with_skill=rehearsal.tokens if rehearsal else None,
        tokens_to_make=spent,
    )


def _no_skill(place: Path, roles: RoleSetup, grading: Grading) -> Rival:
    setup, harness = replace(roles, client=roles.client.part(place)), grading.harness
    agent = fresh_agent(harness.settings.agent, setup, Cursor(role="fresh_agent"), apply(None))
    trace = harness.roll_out(agent, None, grading.run.path / place / ARCHIVE).trace
    return Rival(tokens=trace.usage.tokens, reply=trace.reply)


def _draft(name: str, place: Path, roles: RoleSetup, grading: Grading) -> Rival:
    run, models = grading.run, grading.harness.settings.rival_models
    model = models[(int(name.rpartition("-")[2]) - 2) % len(models)] if models else None
    setup = replace(roles, client=roles.client.part(place, model))
    start = run.candidate(START) if run.info().origin else None
    work, _ = Generator(setup, Cursor(role="generator")).draft(start)
    if not (isinstance(work, Candidate) and work.card.command):
        Snapshot.write(run.path / place / ARCHIVE, ())
        return Rival(tokens=setup.client.usage.tokens)
    skill = Installed.write(work, run.path / place / "skill")
    grading.harness.roll_out(CommandAgent(), skill, run.path / place / ARCHIVE)
    reply = "\n".join(work.card.all_assumptions)
    return Rival(tokens=setup.client.usage.tokens, reply=reply, card=work.card)


def _rivals(names: Sequence[str], run: RunFolder) -> Iterator[tuple[str, Rival, Snapshot]]:
    """Those that made something."""
    for name in names:
        if (result := Snapshot(run.rival(name) / ARCHIVE)).changes():
            yield name, load(run.rival(name) / _RECORD, Rival), result


def _reports(state: State, grading: Grading) -> Iterator[tuple[str, Report]]:
    """After feedback there are none, since the rivals did not have it."""
    for name, _, result in _rivals(() if state.feedback else state.rivals, grading.run):
        yield name, _report(name, result, state, grading)


def _report(name: str, result: Snapshot, state: State, grading: Grading) -> Report:
    if not (report := load_if_present(file := grading.run.rival(name) / f"suite-{state.suite}.json", Report)):
        suite = grading.run.suite(state.suite)
        save(file, report := SuiteGrader(grading.harness, suite).check(result, OUTPUTS_ONLY))
    return report
