"""Running all the probes on a trial."""

from collections.abc import Sequence

from coevo.harness.probes import altered_inputs, reruns, stored_answers
from coevo.harness.probes.findings import REPEATABLE, USES_ITS_INPUTS, WORKS_ELSEWHERE, Findings
from coevo.harness.probes.trial import Trial

_NO_COMMAND = "the skill has no command, and only an agent can apply it"


def probe(trial: Trial, public: Sequence[str]) -> Findings:
    """The skill may repeat what the `public` texts say."""
    if trial.scripted:
        uses = stored_answers.uses_its_inputs(trial)
        again = [reruns.repeatable(trial), reruns.works_elsewhere(trial)]
    else:
        uses, *again = (each.not_run(_NO_COMMAND) for each in (USES_ITS_INPUTS, REPEATABLE, WORKS_ELSEWHERE))
    stores = stored_answers.stores_no_answer(trial, public, uses.check.status == "passed")
    findings = [uses, stores, altered_inputs.keeps_its_inputs(trial), *again]
    return Findings(checks=tuple(f.check for f in findings), notes=tuple(f.note for f in findings if f.note))
