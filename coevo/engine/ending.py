"""How a run ends: the frozen skill, its evidence, and the result."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from coevo.agent.trajectory import Trajectory
from coevo.engine import routes
from coevo.engine.checks import checks_of, findings_of, mutants_of
from coevo.engine.context import Context
from coevo.engine.state import State
from coevo.engine.steps import description
from coevo.errors import some
from coevo.harness.probes.findings import EXAMPLE
from coevo.research.searches import on_record
from coevo.roles.remarks import remark
from coevo.runs import frozen, starting_skill
from coevo.runs.records import Manifest, Result, Summary
from coevo.sandbox.snapshot import Snapshot
from coevo.store import replace_folder, save, write_atomically
from coevo_verifiers.oracle import Judgement


def freeze(state: State, ctx: Context) -> None:
    if not state.attempts:
        return
    attempt, candidate = state.attempt, ctx.run.candidate(state.attempt.number)
    replace_folder(ctx.run.outputs, {})
    if attempt.outputs:
        Snapshot(ctx.run.trial(attempt.number)).copy_files(ctx.run.outputs)
    suite = ctx.run.suite(state.suite) if state.suite else {}
    frozen.freeze(ctx.run.frozen, candidate.card.name, candidate.files(), suite)


def conclude(
    state: State, ctx: Context, instances: Mapping[str, Judgement], stopped_because: str | None = None
) -> None:
    outcome, reason = routes.outcome(state, ctx.rules, has_oracle=ctx.oracle is not None)
    attempt = state.attempt if state.attempts else None
    score, mutants, spent = attempt.score if attempt else None, mutants_of(state, ctx), ctx.client.spent()
    notes = [*_notes_on_run(ctx), *_notes_on_search(ctx), *_notes_on_instances(instances)]
    notes += _notes_on_feedback(state, ctx)
    described = description.trial_of(ctx, attempt.number) if attempt else None
    summary = Summary(
        outcome="unverified" if stopped_because else outcome,
        reason=stopped_because or reason,
        mode=ctx.settings.mode or "open",
        stopped=stopped_because is not None,
        tests_passed=score.passing if score else 0,
        tests_total=score.total if score else 0,
        rehearsed=attempt.rehearsed if attempt else None,
        mutants_caught=sum(mutant.caught for mutant in mutants),
        mutants_total=len(mutants),
        instances_passed=sum(judgement.passed for judgement in instances.values()),
        instances_total=sum(judgement.reward is not None for judgement in instances.values()),
        revisions=state.revisions,
        oracle_calls=state.oracle_calls,
        appeals=state.appeals,
        searches=len(on_record(ctx.run.searches)),
        verdicts=state.verdicts,
        tokens=spent.tokens,
        cost=spent.cost,
        notes=(*notes, *(_notes_on_skill(state, ctx) if attempt else ())),
        origin=ctx.info.origin,
        assumptions=ctx.run.candidate(attempt.number).card.assumptions if attempt else (),
        feedback=state.feedback,
        triggering=described.triggering if described else None,
        checks=checks_of(state, ctx, instances) if attempt else (),
    )
    reworded = described.description if described else ""
    skill = frozen.attest(ctx.run.frozen, _manifest(state, ctx, summary), reworded) if attempt else None
    number, outputs = (attempt.number, _outputs(ctx)) if attempt else (None, None)
    for conversation in ctx.journal.conversations():
        name = f"{conversation[0].place.role}-{conversation[0].place.conversation}"
        trajectory = Trajectory.of(conversation, session=f"{ctx.run.path.name} {name}")
        write_atomically(ctx.run.trajectories / f"{name}.json", trajectory.as_json())
    # These may quote the user's data, so they stay out of the evidence, which is exported.
    summary = summary.model_copy(update={"notes": (*summary.notes, *_remarks(state, ctx))})
    save(
        ctx.run.result_file,
        Result(**dict(summary), run_dir=ctx.run.path, skill=skill, candidate=number, outputs=outputs),
    )


def _outputs(ctx: Context) -> Path | None:
    """The working folder's part of the result, unless the skill wrote only elsewhere."""
    folders = (ctx.run.outputs / ctx.sandboxes.workdir.lstrip("/"), ctx.run.outputs)
    return next((folder for folder in folders if any(folder.glob("*"))), None)


def _manifest(state: State, ctx: Context, summary: Summary) -> Manifest:
    attempt, candidate = state.attempt, ctx.run.candidate(state.attempt.number)
    cited = (passage for notes in ctx.notebook.notes_for("generator") for passage in notes.cited)
    return Manifest(
        name=candidate.card.name,
        digest=attempt.digest,
        files=frozen.file_hashes(candidate.files()),
        command=candidate.card.command,
        requirements=candidate.requirements,
        variables=candidate.card.variables,
        task=ctx.info.task,
        environment={
            "sandbox": ctx.settings.sandbox,
            "network": ctx.settings.network,
            "workdir": ctx.sandboxes.workdir,
            "python": ctx.sandboxes.python.version,
        },
        models=ctx.client.models(),
        sources=tuple(dict.fromkeys(passage.address for passage in cited)),
        receipt=attempt.receipt,
        summary=summary,
    )


def _notes_on_run(ctx: Context) -> Iterator[str]:
    yield from ctx.client.notes()
    if ctx.settings.replay:
        yield "The replies came from a recording: no model was called."
    if unpriced := ctx.client.spent().unpriced:
        yield f"No price is known for {', '.join(unpriced)}, so only the token cap applied there."
    if withheld := ctx.task.variables.withheld:
        yield f"The task asks for {', '.join(withheld)}, which it gets only if set and named in --allow-env."
    if ctx.settings.sandbox == "none":
        yield "There was no sandbox, so nothing kept the roles from each other's files or the hidden tests."
    elif ctx.sandboxes.network:
        yield "The roles had the network, so they could bypass the leak filter."
    yield from ctx.task.warnings
    if ctx.info.left_out:
        yield f"Left out of the inputs: {some(ctx.info.left_out)}."


def _notes_on_feedback(state: State, ctx: Context) -> Iterator[str]:
    for words in ctx.info.feedback[len(state.feedback) :]:
        yield f'This feedback is on record, and waits until the run goes on: "{words}"'
    for number, feedback in enumerate(state.feedback, start=1):
        for name in (name for name in feedback.retired if name.startswith(EXAMPLE)):
            example = name.removeprefix(EXAMPLE)[1:-1]
            yield f"Feedback {number} contradicts your example {example!r}, which no longer counts."
    if state.feedback and state.contenders and state.was_rejected(state.attempt):
        yield "The hidden tests know nothing of the feedback, and may reject a skill for following it."
    if begun := len(ctx.feedback):
        for evidence in ctx.run.before_feedback(begun).glob(f"*{frozen.EVIDENCE}"):
            kept = evidence.with_suffix("").relative_to(ctx.run.path)
            yield f"The skill from before the feedback is kept in the run, as {kept}."


def _notes_on_search(ctx: Context) -> Iterator[str]:
    searches = on_record(ctx.run.searches)
    for problem in sorted({problem for findings in searches for problem in findings.problems}):
        yield f"The run went on after a search failed ({problem})."
    dropped = {(entry.kind, entry.address) for findings in searches for entry in findings.dropped}
    if leaks := sum(kind == "leak" for kind, _ in dropped):
        yield f"Pages that the leak filter dropped: {leaks}. The reasons are in {ctx.run.searches.name}/."
    if private := sum(kind == "private" for kind, _ in dropped):
        yield f"Pages at private addresses, which only --allow-private fetches: {private}."
    if disallowed := sum(kind == "robots" for kind, _ in dropped):
        yield f"Pages that their site's robots.txt disallows: {disallowed}."


def _notes_on_instances(instances: Mapping[str, Judgement]) -> Iterator[str]:
    if failed := [name for name, j in instances.items() if j.reward is not None and not j.passed]:
        yield f"The skill does not generalise: it failed on the hidden inputs {', '.join(failed)}."
    if broken := [name for name, judgement in instances.items() if judgement.reward is None]:
        yield f"These hidden instances could not be run, and are not counted: {', '.join(broken)}."


def _notes_on_skill(state: State, ctx: Context) -> Iterator[str]:
    attempt = state.attempt
    if ctx.info.origin:
        yield from starting_skill.compare(
            ctx.run, ctx.info.origin, description.as_frozen(ctx, attempt.number)
        )
    if findings := findings_of(state, ctx):
        yield from findings.notes
    if state.undescribed:
        yield f"The description was not tried on requests: {state.undescribed}."
    if not attempt.scripted:
        yield "The skill is procedure alone: a fresh agent applied it, and it was not probed on other inputs."
    if attempt.rehearsed is False:
        yield "A fresh agent did not get the task right with this skill: its instructions need work."
    sound = attempt.score is None or attempt.score.sound
    if attempt.receipt and attempt.receipt.passed and state.suite and sound and not state.passes(attempt):
        yield "The hidden tests passed the skill and its suite did not, so one of the two is at fault."
    if missed := sum(not (mutant.caught or mutant.excuse) for mutant in mutants_of(state, ctx)):
        yield f"Damaged outputs that the suite let through, with no reason given: {missed}."
    if attempt.outputs and (held := sorted(ctx.harness.withheld(Snapshot(ctx.run.trial(attempt.number))))):
        yield f"Withheld from the tests, which they could have steered: {some(list(map(ascii, held)))}."


def _remarks(state: State, ctx: Context) -> Iterator[str]:
    of_skill = (state.attempt.author, state.attempt.user) if state.attempts else ()
    for cursor in filter(None, (*state.suite_authors, *of_skill)):
        handed_in = ctx.journal.get(cursor.model_copy(update={"turn": cursor.turn - 1}))
        if handed_in and (said := remark(handed_in.reply.text)):
            yield f"The {cursor.role.replace('_', ' ')} said: {said}"
