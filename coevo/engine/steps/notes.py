"""What the user should know about a run, beyond its verdict and its checks."""

from collections.abc import Iterator
from contextlib import suppress

from markdown_it import MarkdownIt

from coevo.agent.blocks import RefusedError, fields, without_reasoning
from coevo.agent.tools import actions_of
from coevo.engine.routes import BASELINE
from coevo.engine.state import State
from coevo.engine.steps import description
from coevo.engine.steps.checks import Instances, findings_of, mutants_of
from coevo.engine.steps.grading import Grading
from coevo.errors import InputError, some
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import EXAMPLE
from coevo.models.reply import Reply
from coevo.research.searches import on_record
from coevo.roles.setup import RoleSetup
from coevo.runs import frozen, starting_skill
from coevo.runs.dry_run import NO_GIT
from coevo.runs.folder import RunFolder
from coevo.runs.scores import CaseSummary
from coevo.task.evals import read_evals
from coevo.task.instruction import without_quotes
from coevo_verifiers.mutants import HARMLESS

_LONGEST_REMARK = 2000
_SPOKEN = ("summary", "reply", "warning", "warnings", "note", "caveat", "caveats")
_OF_THE_TESTER = ("add", "also_right", "retire", "untestable", "found", "gap", "questions")
_OF_THE_GENERATOR = ("lesson", "assumptions", "command", "name", "description")


def notes_on(
    state: State, roles: RoleSetup, grading: Grading, instances: Instances, measured: CaseSummary | None
) -> Iterator[str]:
    yield from _notes_on_run(grading.run, roles, grading.harness)
    yield from _notes_on_search(grading.run)
    yield from _notes_on_instances(instances)
    yield from _notes_on_cases(state, grading, measured)
    yield from _notes_on_feedback(state, grading.run)
    if grading.harness.settings.drafts > 1 and not {*state.rivals} - {BASELINE}:
        yield "No other draft was made: that takes a suite, a command that runs, and a run with no cases."
    if state.attempts:
        yield from _notes_on_skill(state, grading.run, grading)


def _notes_on_run(run: RunFolder, roles: RoleSetup, harness: Harness) -> Iterator[str]:
    yield from roles.client.notes()
    if harness.settings.replay:
        yield "The replies came from a recording: no model was called."
    if unpriced := roles.client.usage.unpriced:
        yield f"No price is known for {', '.join(sorted(unpriced))}, so only the token cap applied there."
    if withheld := harness.task.variables.withheld:
        yield f"The task asks for {', '.join(withheld)}, which it gets only if set and named in --allow-env."
    if harness.settings.sandbox == "none":
        yield "There was no sandbox, so nothing kept the roles from each other's files or the hidden tests."
    elif harness.sandboxes.network:
        yield "The roles had the network, so they could bypass the leak filter."
    elif harness.task.network.allowed_hosts and harness.settings.network == "none":
        yield "The task lists hosts that it may reach, which it gets only with --network task."
    if harness.sandboxes.redoes_work:
        yield "A service keeps its state in memory, so the work was done again each time that it was tested."
    yield from harness.task.warnings
    if harness.lacks_git:
        yield NO_GIT
    if run.info().left_out:
        yield f"Left out of the inputs: {some(run.info().left_out)}."


def _notes_on_feedback(state: State, run: RunFolder) -> Iterator[str]:
    for words in run.info().feedback[len(state.feedback) :]:
        yield f'This feedback is on record, and waits until the run goes on: "{without_quotes(words)}"'
    for number, feedback in enumerate(state.feedback, start=1):
        for name in (name for name in feedback.retired if name.startswith(EXAMPLE)):
            example = name.removeprefix(EXAMPLE)[1:-1]
            yield f"Feedback {number} contradicts your example {example!r}, which no longer counts."
    if state.feedback and state.current_attempts and state.was_rejected(state.attempt):
        yield "The hidden tests know nothing of the feedback, and may reject a skill for following it."
    for evidence in run.before_feedback(run.feedback_begun()).glob(f"*{frozen.EVIDENCE}"):
        kept = evidence.with_suffix("").relative_to(run.path)
        yield f"The skill from before the feedback is kept in the run, as {kept}."


def _notes_on_search(run: RunFolder) -> Iterator[str]:
    searches = on_record(run.searches)
    for problem in sorted({problem for findings in searches for problem in findings.problems}):
        yield f"The run went on after a search failed ({problem})."
    dropped = {(entry.kind, entry.address) for findings in searches for entry in findings.dropped}
    if leaks := sum(kind == "leak" for kind, _ in dropped):
        yield f"Pages that the leak filter dropped: {leaks}. The reasons are in {run.searches.name}/."
    if private := sum(kind == "private" for kind, _ in dropped):
        yield f"Pages at private addresses, which only --allow-private fetches: {private}."
    if disallowed := sum(kind == "robots" for kind, _ in dropped):
        yield f"Pages that their site's robots.txt disallows: {disallowed}."


def _notes_on_cases(state: State, grading: Grading, measured: CaseSummary | None) -> Iterator[str]:
    if start := grading.prior.skill:
        try:
            read_evals(start.candidate.files(), start.origin.name)
        except InputError as error:
            yield f"The skill's own cases were not used. {error}"
    if changes := grading.run.cases(state.cases).changes:
        yield f"Expectations that were added, reworded or dropped: {len(changes)}. The report lists them."
    if measured and measured.set_aside:
        scores = f"{measured.set_aside.score:.0%} of the checks, against {measured.before.score:.0%}"
        yield f"The original was kept, since its best revision did worse on the held-out cases: {scores}."
    if measured and (met := measured.met_with_no_skill).count:
        yield f"Expectations that an agent met with no skill, and that so show nothing of it: {met}."


def _notes_on_instances(instances: Instances) -> Iterator[str]:
    if failed := [name for name, j in instances.items() if j.reward is not None and not j.passed]:
        yield f"The skill does not generalise: it failed on the hidden inputs {', '.join(failed)}."
    if broken := [name for name, verdict in instances.items() if verdict.reward is None]:
        yield f"These hidden instances could not be run, and are not counted: {', '.join(broken)}."


def _notes_on_skill(state: State, run: RunFolder, grading: Grading) -> Iterator[str]:
    attempt = state.attempt
    if origin := run.info().origin:
        yield from starting_skill.compare(run, origin, description.as_frozen(run, attempt.number))
    if findings := findings_of(state, grading):
        yield from findings.notes
    if state.undescribed:
        yield f"The description was not tried on requests: {state.undescribed}."
    if not (attempt.scripted or attempt.never_loaded or state.cases):
        yield "The skill is procedure alone: a fresh agent applied it, and it was not probed on other inputs."
    if attempt.never_loaded:
        yield "The agent never loaded this skill: its description needs work, or you must call it by name."
    elif attempt.rehearsed is False and not state.cases:
        yield "A fresh agent did not get the task right with this skill: its instructions need work."
    sound = attempt.score is None or attempt.score.sound
    if attempt.receipt and attempt.receipt.passed and state.suite and sound and not state.passes(attempt):
        yield "The hidden tests passed the skill and its suite did not, so one of the two is at fault."
    uncaught = (mutant for mutant in mutants_of(state, grading) if not (mutant.caught or mutant.excuse))
    if missed := sum(mutant.kind not in HARMLESS for mutant in uncaught):
        yield f"Mutants that the suite let through, with no reason given: {missed}."
    if attempt.outputs and (held := sorted(grading.harness.withheld(grading.result(attempt).changes()))):
        yield f"Withheld from the tests, which they could have steered: {some(list(map(ascii, held)))}."


def remarks(state: State, roles: RoleSetup) -> Iterator[str]:
    """What the roles said when they handed in, which is where they warn of their doubts."""
    of_skill = (state.attempt.author, state.attempt.user) if state.attempts else ()
    for cursor in filter(None, (*state.suite_authors, *of_skill)):
        handed_in = roles.client.journal.get(cursor.model_copy(update={"turn": cursor.turn - 1}))
        if handed_in and (said := _remark(handed_in.reply)):
            opening = "Earlier, the" if state.feedback and cursor in state.suite_authors[:-1] else "The"
            yield f"{opening} {cursor.role.replace('_', ' ')} said: {said}"


def _remark(reply: Reply) -> str:
    """The text outside the blocks, and the summary."""
    text, done = reply.text, ""
    with suppress(RefusedError):  # a reply of format 1 may have been accepted all the same
        text = without_reasoning(text)
    with suppress(RefusedError):
        done = actions_of(reply).done or ""
    tokens = MarkdownIt("commonmark", {"html": False}).parse(text)
    entries = fields(done, (*_SPOKEN, *_OF_THE_TESTER, *_OF_THE_GENERATOR))
    said = [token.content for token in tokens if token.type == "inline"]
    said += [entry for name, entry in entries.items() if name in _SPOKEN]
    text = " ".join(" ".join(said).split())
    return text if len(text) <= _LONGEST_REMARK else f"{text[:_LONGEST_REMARK]}..."
