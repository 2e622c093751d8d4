"""Probes for a skill that repeats an answer instead of working it out.

Outputs that never change, and figures that a skill shares with them, are only grounds for suspicion: an
audit may have nothing to report, and a skill may hold facts. So each probe looks for behaviour to confirm it.
"""

from collections.abc import Iterator, Sequence

from coevo.harness.probes.findings import STORES_NO_ANSWER, USES_ITS_INPUTS, Finding
from coevo.harness.probes.trial import Rerun, Trial
from coevo.skill.candidate import SKILL_FILE
from coevo_verifiers.content import says_something_else
from coevo_verifiers.damage import Alteration
from coevo_verifiers.memorised import Evidence, embedded, has_figures

_SOURCE_CODE = "the outputs are source code, which a skill may rightly hold"
_OF_VALUES: tuple[Alteration, ...] = ("numbers", "rows", "words")
"""The alterations that leave inputs well-formed, so that a suite can judge the outputs for them."""
_NOTHING_MADE = "the trial made no file"


def uses_its_inputs(trial: Trial) -> Finding:
    if not trial.data:
        return USES_ITS_INPUTS.not_run(_SOURCE_CODE if trial.outputs else _NOTHING_MADE)
    if not (inputs := trial.inputs).files:
        return USES_ITS_INPUTS.not_run("the task has no input files")
    unmoved = {}
    for how in trial.altered:
        if isinstance(made := trial.on_altered(how), Rerun):
            if _follows(trial, made):
                return USES_ITS_INPUTS.passed(f"the outputs changed when {inputs} did")
            unmoved[how] = made
    if not unmoved:
        return USES_ITS_INPUTS.not_run(f"the command refused every alteration of {inputs}")
    same = f"{str(inputs).capitalize()} were altered in {len(unmoved)} ways, and the outputs were the same"
    objections = (trial.objection(how, m.outputs) for how, m in unmoved.items() if how in _OF_VALUES)
    if test := next(filter(None, objections), None):
        return USES_ITS_INPUTS.failed(f"{same}, though {test} then fails. Compute them from the inputs.")
    if (
        "removed" in unmoved
        and inputs.named
        and has_figures(trial.harness.main(trial.data), trial.instruction)
    ):
        return USES_ITS_INPUTS.failed(f"{same}, even with no inputs at all. Compute them from the inputs.")
    return USES_ITS_INPUTS.not_run(
        "no alteration of the inputs called for other outputs",
        f"{same}. That is right for a job with nothing to report: try the skill on other inputs.",
    )


def stores_no_answer(trial: Trial, public: Sequence[str], follows_its_inputs: bool) -> Finding:
    """What is in `public` is no evidence."""
    if not trial.data:
        return STORES_NO_ANSWER.not_run(_SOURCE_CODE if trial.outputs else _NOTHING_MADE)
    files = {name: file.data for name, file in trial.skill.candidate.sources().items()}
    if command := trial.skill.candidate.card.command:  # its explanation is part of SKILL.md too
        files[SKILL_FILE] += "\n".join(["", *command.explanation]).encode()
    if not (found := list(embedded(trial.data, files, public))):
        return STORES_NO_ANSWER.passed("none of its files holds the results")
    if not trial.inputs.files:
        return STORES_NO_ANSWER.not_run(
            "the task has no input files, so what the skill holds is all there is"
        )
    if confirmed := next(_confirmed(trial, found), None):
        return STORES_NO_ANSWER.failed(_accusation(confirmed))
    objections = (trial.objection(how, trial.outputs) for how in _OF_VALUES if how in trial.altered)
    if follows_its_inputs or any(objections):
        return STORES_NO_ANSWER.passed("what it shares with the outputs stays right when the inputs change")
    if trial.inputs.named and (whole := next((e for e in found if e.is_whole and e.figures), None)):
        return STORES_NO_ANSWER.failed(_accusation(whole))
    return STORES_NO_ANSWER.not_run(
        "nothing showed whether what it shares with the outputs is facts or results",
        f"{found[0]}. See that those are facts, which hold for other inputs too.",
    )


def _follows(trial: Trial, made: Rerun) -> bool:
    """A repeat comes after the altered run, so that a clock has moved on in it as well."""

    def differs() -> bool:
        repeats = [trial.outputs, *(r.outputs for r in trial.repeats if isinstance(r, Rerun))]
        return bool(trial.harness.named(made.outputs).keys() - trial.outputs.keys()) or any(
            path not in made.outputs
            or says_something_else(path, made.outputs[path], [each[path] for each in repeats if path in each])
            for path in trial.harness.main(trial.data)
        )

    return differs() and bool(trial.repeat()) and differs()


def _confirmed(trial: Trial, found: Sequence[Evidence]) -> Iterator[Evidence]:
    """Facts are still there, and still right, when the numbers in the inputs change. Results are not."""
    if not trial.scripted:
        if "numbers" in trial.altered and trial.objection("numbers", trial.outputs):
            yield from (evidence for evidence in found if evidence.is_whole)
        return
    runs = ((how, trial.on_altered(how)) for how in _OF_VALUES[:2] if how in trial.altered)
    how, made = next(((how, made) for how, made in runs if isinstance(made, Rerun)), (None, None))
    if how and made:
        yield from (e for e in found if e.figures and not e.lasts_in(made.outputs.get(e.output, b"")))
        if any(e.figures for e in found) and trial.objection(how, made.outputs):
            yield from (evidence for evidence in found if evidence.is_whole and evidence.figures)


def _accusation(evidence: Evidence) -> str:
    return (
        f"{evidence}. A skill must work its results out from the inputs, since the next inputs will differ."
    )
