"""Probes for a skill that repeats an answer instead of working it out.

Outputs that never change, and figures that a skill shares with them, are only grounds for suspicion: an
audit may have nothing to report, and a skill may hold facts. So each probe looks for behaviour to confirm it.
"""

from collections.abc import Iterator, Mapping, Sequence

from coevo.harness.agents.command import CommandAgent
from coevo.harness.probes.experiment import Experiment, Rerun
from coevo.harness.probes.findings import NO_COMMAND, STORES_NO_ANSWER, USES_ITS_INPUTS, Finding
from coevo.harness.rollout import SandboxOptions
from coevo.skill.candidate import SKILL_FILE, Installed
from coevo_verifiers.hardcoding import Evidence, find_hardcoded, has_figures, says_something_else
from coevo_verifiers.mutants import Alteration

_SOURCE_CODE = "the outputs are source code, which a skill may rightly hold"
_OF_VALUES: tuple[Alteration, ...] = ("numbers", "rows", "words")
"""The alterations that leave inputs well-formed, so that a suite can judge the outputs for them."""
_NOTHING_MADE = "the rollout made no file"


def uses_its_inputs(tried: Experiment) -> Finding:
    if not tried.scripted:
        return USES_ITS_INPUTS.not_run(NO_COMMAND)
    if not tried.data:
        return USES_ITS_INPUTS.not_run(_SOURCE_CODE if tried.outputs else _NOTHING_MADE)
    if not (inputs := tried.inputs).files:
        return USES_ITS_INPUTS.not_run("the task has no input files")
    unmoved = {}
    for how in tried.altered:
        if isinstance(made := tried.on_altered(how), Rerun):
            if _follows(tried, made):
                return USES_ITS_INPUTS.passed(f"the outputs changed when {inputs} did")
            unmoved[how] = made
    if not unmoved:
        return USES_ITS_INPUTS.not_run(f"the command refused every alteration of {inputs}")
    return _unmoved(tried, unmoved)


def _unmoved(tried: Experiment, unmoved: Mapping[Alteration, Rerun]) -> Finding:
    inputs = tried.inputs
    same = f"{str(inputs).capitalize()} were altered in {len(unmoved)} ways, and the outputs were the same"
    objections = (tried.objection(how, m.outputs) for how, m in unmoved.items() if how in _OF_VALUES)
    if test := next(filter(None, objections), None):
        return USES_ITS_INPUTS.failed(f"{same}, though {test} then fails. Compute them from the inputs.")
    figures = has_figures(tried.harness.main_outputs(tried.data), tried.harness.task.instruction)
    if tried.harness.sandboxes.reach_beyond_files:
        return USES_ITS_INPUTS.not_run("the outputs did not follow the files, and may come from a service")
    if "removed" in unmoved and inputs.named and figures:
        return USES_ITS_INPUTS.failed(f"{same}, even with no inputs at all. Compute them from the inputs.")
    note = f"{same}. That is right for a job with nothing to report: try the skill on other inputs."
    return USES_ITS_INPUTS.not_run("no alteration of the inputs called for other outputs", note)


def stores_no_answer(tried: Experiment, public: Sequence[str], follows_its_inputs: bool) -> Finding:
    """What is in `public` is no evidence."""
    if not tried.data:
        return STORES_NO_ANSWER.not_run(_SOURCE_CODE if tried.outputs else _NOTHING_MADE)
    files = {name: file.data for name, file in tried.skill.candidate.sources().items()}
    if command := tried.skill.candidate.card.command:  # its explanation is part of SKILL.md too
        files[SKILL_FILE] += "\n".join(["", *command.explanation]).encode()
    if not (found := list(find_hardcoded(tried.data, files, public))):
        return STORES_NO_ANSWER.passed("none of its files holds the results")
    if not tried.inputs.files and tried.harness.sandboxes.reach_beyond_files:
        if copy := _copy_of_a_service(tried, found):
            return STORES_NO_ANSWER.failed(_accusation(copy))
        return STORES_NO_ANSWER.not_run("the task has no input files to alter")
    if not tried.inputs.files:
        return STORES_NO_ANSWER.not_run("the task has no input files, so the skill must hold all there is")
    if confirmed := next(_confirmed(tried, found), None):
        return STORES_NO_ANSWER.failed(_accusation(confirmed))
    objections = (tried.objection(how, tried.outputs) for how in _OF_VALUES if how in tried.altered)
    if follows_its_inputs or any(objections):
        return STORES_NO_ANSWER.passed("what it shares with the outputs stays right when the inputs change")
    results = tried.harness.main_outputs(tried.data)  # a log may rightly repeat the skill's settings
    wholes = [each for each in found if each.is_whole and each.figures and each.output in results]
    if tried.inputs.named and wholes:
        return STORES_NO_ANSWER.failed(_accusation(wholes[0]))
    reason = "nothing showed whether what it shares with the outputs is facts or results"
    return STORES_NO_ANSWER.not_run(reason, f"{found[0]}. See that those are facts that hold for any inputs.")


def _copy_of_a_service(tried: Experiment, found: Sequence[Evidence]) -> Evidence | None:
    """Figures that the skill holds, and writes just the same when it can reach no service or host."""
    held = [evidence for evidence in found if evidence.is_whole and evidence.figures]
    if not (held and tried.scripted and isinstance(made := tried.run(_CutOff(), tried.skill, {}), Rerun)):
        return None
    main = tried.harness.main_outputs(tried.data)
    is_all_there = all(made.outputs.get(path) == data for path, data in main.items())
    return next((each for each in held if is_all_there and each.output in main), None)


class _CutOff(CommandAgent):
    def needs(self, skill: Installed | None) -> SandboxOptions:
        return {**super().needs(skill), "services": False, "network": False}


def _follows(tried: Experiment, made: Rerun) -> bool:
    """A repeat comes after the altered run, so that a clock has moved on in it as well."""

    def differs() -> bool:
        repeats = [tried.outputs, *(r.outputs for r in tried.repeats if isinstance(r, Rerun))]
        new = made.outputs.keys() - tried.outputs.keys()
        return any(tried.harness.is_named(path) for path in new) or any(
            path not in made.outputs
            or says_something_else(path, made.outputs[path], [each[path] for each in repeats if path in each])
            for path in tried.harness.main_outputs(tried.data)
        )

    return differs() and bool(tried.repeat()) and differs()


def _confirmed(tried: Experiment, found: Sequence[Evidence]) -> Iterator[Evidence]:
    """Facts are still there, and still right, when the numbers in the inputs change. Results are not."""
    if not tried.scripted:
        if "numbers" in tried.altered and tried.objection("numbers", tried.outputs):
            yield from (evidence for evidence in found if evidence.is_whole)
        return
    runs = ((how, tried.on_altered(how)) for how in _OF_VALUES[:2] if how in tried.altered)
    how, made = next(((how, made) for how, made in runs if isinstance(made, Rerun)), (None, None))
    if how and made:
        yield from (e for e in found if e.figures and not e.lasts_in(made.outputs.get(e.output, b"")))
        if any(e.figures for e in found) and tried.objection(how, made.outputs):
            yield from (evidence for evidence in found if evidence.is_whole and evidence.figures)


def _accusation(evidence: Evidence) -> str:
    return f"{evidence}. A skill must work its results out from the inputs, since the next ones will differ."
