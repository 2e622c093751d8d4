"""Steps that end a run: the choice of a candidate, the frozen skill with its evidence, and the result."""

from dataclasses import replace
from pathlib import Path

from coevo.agent.trajectory import Trajectory
from coevo.disk import disk_errors
from coevo.engine import routes
from coevo.engine.routes import Rules
from coevo.engine.state import State
from coevo.engine.steps import description
from coevo.engine.steps.checks import checks_of, mutants_of
from coevo.engine.steps.grading import Grading
from coevo.engine.steps.notes import notes_on, remarks
from coevo.engine.steps.oracle import with_verdict
from coevo.engine.steps.questions import AwaitingAnswerError, questions_of
from coevo.engine.steps.rivals import baseline
from coevo.errors import CoevoError, DiskFullError
from coevo.harness.agents.command import CommandAgent
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.harness.patch import write_patch
from coevo.models.usage import spend_by_role
from coevo.research.searches import on_record
from coevo.roles.setup import RoleSetup
from coevo.runs import answers, frozen
from coevo.runs.folder import RunFolder
from coevo.runs.records import Manifest, Result, Summary
from coevo.runs.scores import CaseSummary
from coevo.sandbox.hosts.policy import requests_in
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Installed
from coevo.store import load, replace_folder, save, write_atomically
from coevo_verifiers.oracle import OracleResult


def select(state: State, grading: Grading) -> State:
    for attempt in state.current_attempts or state.attempts:
        if state.suite and attempt.outputs and not (attempt.score and attempt.score.suite == state.suite):
            state, _ = grading.scored(state, attempt)
    return _with_the_best(state)


def freeze(state: State, run: RunFolder) -> State:
    if state.attempts:
        candidate = run.candidate(state.attempt.number)
        replace_folder(run.outputs, {})
        if state.attempt.outputs:
            Snapshot(run.trial(state.attempt.number)).copy_files(run.outputs)
        frozen.freeze(run.frozen, candidate.card.name, candidate.files(), run.suite(state.suite))
    return state


def finish(state: State, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    """Hidden tests and instances see the frozen skill. No role runs after this."""
    if grading.oracle and routes.needs_final_verdict(state, rules):
        state = with_verdict(state, rules, grading)
    _conclude(state, grading, roles, rules)
    return state


def stop(state: State, grading: Grading, roles: RoleSetup, rules: Rules, cause: Exception) -> None:
    """For a run that a cap or a question has stopped, wherever it was."""
    _conclude(freeze(_with_the_best(state), grading.run), grading, roles, rules, cause)


def _with_the_best(state: State) -> State:
    return replace(state, chosen=routes.best(state).number) if state.attempts else state


def _conclude(
    state: State, grading: Grading, roles: RoleSetup, rules: Rules, cause: Exception | None = None
) -> None:
    cap, questions = str(cause or ""), questions_of(state, grading.run)
    run, harness, usage = grading.run, grading.harness, roles.client.usage
    measured = load(run.case_summary, CaseSummary) if state.measured else None
    outcome, reason = routes.outcome(state, rules, harness.task.hidden_tests is not None, measured)
    attempt = state.attempt if state.attempts else None
    runs = attempt and attempt.scripted and attempt.outputs and not (cap or state.answered)
    instances = _run_instances(grading, grading.installed(state.attempt)) if runs else {}
    score, mutants = attempt.score if attempt else None, mutants_of(state, grading)
    described = description.description_result(run, attempt.number) if attempt else None
    summary = Summary(
        outcome="unverified" if cap else outcome,
        reason=cap or reason,
        mode=harness.settings.mode or "open",
        stopped=bool(cap),
        tests_passed=score.passing if score else 0,
        tests_total=score.total if score else 0,
        rehearsed=attempt.rehearsed if attempt else None,
        rehearsal=attempt.rehearsal if attempt else None,
        mutants_caught=sum(mutant.caught for mutant in mutants),
        mutants_total=len(mutants),
        instances_passed=sum(verdict.passed for verdict in instances.values()),
        instances_total=sum(verdict.reward is not None for verdict in instances.values()),
        revisions=state.revisions,
        oracle_calls=state.oracle_calls,
        appeals=state.appeals,
        searches=len(on_record(run.searches)),
        verdicts=state.verdicts,
        tokens=usage.tokens,
        cost=usage.cost,
        notes=tuple(notes_on(state, roles, grading, instances, measured)),
        origin=run.info().origin,
        assumptions=run.candidate(attempt.number).card.all_assumptions if attempt else (),
        feedback=state.feedback,
        triggering=described.triggering if described else None,
        checks=checks_of(state, grading, instances, measured) if attempt else (),
        cases=measured,
        questions=tuple(question.without_effects() for question in questions),
        baseline=None if cap else baseline(state, grading, usage.tokens),
        awaits_answers=isinstance(cause, AwaitingAnswerError),
    )
    skill, number, outputs = None, None, None
    if attempt:
        manifest = _manifest(state, run, roles, harness, summary)
        skill = frozen.attest(run.frozen, manifest, described.description if described else "")
        number, outputs = attempt.number, _outputs(run, harness)
    for conversation in roles.client.journal.conversations():
        # A real agent's trajectory comes from its own events, and was kept when it worked.
        if (start := conversation[0].place).role != "fresh_agent" or harness.settings.agent == "coevo":
            name = f"{start.role}-{start.conversation}"
            trajectory = Trajectory.of(conversation, session=f"{run.path.name} {name}")
            write_atomically(run.trajectories / f"{name}.json", trajectory.as_json())
    # These may quote the user's data, so they stay out of the evidence, which is exported.
    private = {"notes": (*summary.notes, *remarks(state, roles)), "questions": tuple(questions)}
    summary = summary.model_copy(update=private)
    answers.remember(run, questions)
    result = Result(
        **dict(summary),
        run_dir=run.path,
        skill=skill,
        candidate=number,
        outputs=outputs,
        requests=requests_in(run.hosts_log),
        spend=spend_by_role(run.path),
    )
    if attempt and attempt.outputs:
        problems = write_patch(run.patch, grading.result(attempt), harness)
        patch = run.patch if run.patch.exists() else None
        result = result.model_copy(update={"patch": patch, "notes": (*result.notes, *problems)})
    save(run.result_file, result)


def _outputs(run: RunFolder, harness: Harness) -> Path | None:
    """The working folder's part of the result, unless the skill wrote only elsewhere."""
    folders = (run.outputs / harness.sandboxes.workdir.lstrip("/"), run.outputs)
    return next((folder for folder in folders if any(folder.glob("*"))), None)


def _manifest(state: State, run: RunFolder, roles: RoleSetup, harness: Harness, summary: Summary) -> Manifest:
    attempt, candidate = state.attempt, run.candidate(state.attempt.number)
    cited = (passage for notes in roles.notes_for("generator") for passage in notes.cited)
    return Manifest(
        name=candidate.card.name,
        digest=attempt.digest,
        files=frozen.file_hashes(candidate.files()),
        command=candidate.card.command,
        requirements=candidate.requirements,
        variables=candidate.card.variables,
        task=run.info().task,
        environment={
            "sandbox": harness.settings.sandbox,
            "network": harness.settings.network,
            "workdir": harness.sandboxes.workdir,
            "python": harness.sandboxes.python.version,
        },
        models=roles.client.models(),
        sources=tuple(dict.fromkeys(passage.address for passage in cited)),
        receipt=attempt.receipt,
        summary=summary,
    )


def _run_instances(grading: Grading, skill: Installed) -> dict[str, OracleResult]:
    """One that is on record is not run again. One that could not be run has no reward."""
    verdicts = {}
    for instance in grading.harness.task.instances:
        if not (record := grading.run.oracle / "instances" / f"{instance.name}.json").exists():
            try:
                with disk_errors(grading.run.path):
                    harness = grading.harness.of_instance(instance)
                    with harness.temporary_rollout(CommandAgent(), skill) as rollout:
                        save(record, OracleGrader(harness).score(rollout))
            except DiskFullError:
                raise
            except CoevoError as error:
                save(record, OracleResult(reward=None, log=str(error)))
        verdicts[instance.name] = load(record, OracleResult)
    return verdicts
