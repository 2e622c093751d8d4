"""How a run ends: the result, the frozen skill and its evidence."""

from collections.abc import Iterator
from pathlib import Path

from coevo.engine import routes
from coevo.engine.context import Context
from coevo.engine.state import State
from coevo.runs import frozen
from coevo.runs.folder import replace_folder, save
from coevo.runs.records import Manifest, Result, Summary
from coevo.sandbox.snapshot import Snapshot

_PATHS_NAMED = 5


def conclude(state: State, ctx: Context, stopped_because: str | None = None) -> None:
    outcome, reason = routes.outcome(state, ctx.rules)
    attempt = state.attempt if state.attempts else None
    score = attempt.score if attempt else None
    spent = ctx.gateway.spent()
    summary = Summary(
        outcome="unverified" if stopped_because else outcome,
        reason=stopped_because or reason,
        stopped=stopped_because is not None,
        tests_passed=score.passing if score else 0,
        tests_total=score.total if score else 0,
        rehearsed=attempt.rehearsed if attempt else None,
        revisions=state.revisions,
        oracle_calls=state.oracle_calls,
        tokens=spent.tokens,
        cost=spent.cost,
        notes=(*_notes_on_run(ctx), *(_notes_on_skill(state, ctx) if attempt else ())),
    )
    skill = _freeze(state, ctx, summary) if attempt else None
    save(ctx.run.result_file, Result(**dict(summary), run_dir=ctx.run.path, skill=skill))


def _freeze(state: State, ctx: Context, summary: Summary) -> Path:
    attempt, candidate = state.attempt, ctx.run.candidate(state.attempt.number)
    replace_folder(ctx.run.outputs, {})
    if attempt.outputs:
        Snapshot(ctx.run.trial(attempt.number)).copy_files(ctx.run.outputs)
    manifest = Manifest(
        name=candidate.card.name,
        digest=attempt.digest,
        files=frozen.file_hashes(candidate.files()),
        command=candidate.card.command,
        requirements=candidate.requirements,
        task=ctx.info.task,
        environment={
            "sandbox": ctx.settings.sandbox,
            "network": ctx.settings.network,
            "workdir": ctx.workshop.workdir,
            "python": ctx.workshop.python.version,
        },
        models=ctx.gateway.models(),
        receipt=attempt.receipt,
        summary=summary,
    )
    suite = ctx.run.suite(state.suite) if state.suite else {}
    return frozen.freeze(ctx.run.frozen, candidate.files(), suite, manifest)


def _notes_on_run(ctx: Context) -> Iterator[str]:
    if ctx.settings.replay:
        yield "The replies came from a recording: no model was called."
    if unpriced := ctx.gateway.spent().unpriced:
        yield f"No price is known for {', '.join(unpriced)}, so only the token cap applied to it."
    if ctx.settings.sandbox == "none":
        yield "There was no sandbox, so nothing kept the roles from each other's files or the hidden tests."
    elif ctx.workshop.network:
        yield "The roles had the network, and could have looked up the task's answers."


def _notes_on_skill(state: State, ctx: Context) -> Iterator[str]:
    attempt = state.attempt
    if not attempt.scripted:
        yield "The skill is procedure alone: a fresh agent applied it, and it was not probed on other inputs."
    if attempt.rehearsed is False:
        yield "A fresh agent did not get the task right with this skill: its instructions need work."
    if attempt.outputs and (held := sorted(ctx.bench.withheld(Snapshot(ctx.run.trial(attempt.number))))):
        more = f" and {len(held) - _PATHS_NAMED} more" if len(held) > _PATHS_NAMED else ""
        yield f"Withheld from the tests, which they could have steered: {held[:_PATHS_NAMED]!a}{more}."
