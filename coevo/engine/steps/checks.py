"""What a verdict rests on: each check of the frozen candidate, passed, failed, or not run with the reason."""

from collections.abc import Iterator, Mapping, Sequence

from coevo.engine.state import State
from coevo.engine.steps.grading import Grading
from coevo.errors import some
from coevo.harness.graders.regressions import EARLIER
from coevo.harness.graders.suite import retired_in
from coevo.harness.probes.findings import EXAMPLE, PROBE, PROBES, Findings
from coevo.runs.records import Check, Hardening, MutantRecord
from coevo.runs.scores import CaseSummary
from coevo.store import load, load_if_present
from coevo_verifiers.mutants import CRUDE
from coevo_verifiers.oracle import OracleResult
from coevo_verifiers.suite import Report, TestResult

Instances = Mapping[str, OracleResult]

_NO_RESULT = "the skill made no result to check"
_NONE_PASSED = "no outputs passed every check"


def checks_of(
    state: State, grading: Grading, instances: Instances, measured: CaseSummary | None
) -> tuple[Check, ...]:
    report = load_if_present(grading.run.check(state.attempt.number, state.suite), Report)
    if state.only_on_cases(state.attempt):
        return (
            *_cases(state, grading, measured),
            *_examples(state, grading, report),
            Check.not_run("probes", "they run a command, and here an agent applies the skill"),
            _hidden_tests(state, grading),
        )
    return (
        _suite(state, grading, report),
        _mutants(state, grading),
        *_examples(state, grading, report),
        *_probes(state, grading),
        *(_cases(state, grading, measured) if state.cases else [_fresh_agent(state)]),
        _hidden_tests(state, grading),
        *([_instances(state, instances)] if grading.harness.task.instances else []),
    )


def findings_of(state: State, grading: Grading) -> Findings | None:
    return load_if_present(grading.run.checks(state.attempt.number), Findings)


def mutants_of(state: State, grading: Grading) -> tuple[MutantRecord, ...]:
    file = grading.run.mutants(state.attempt.number) if state.attempts else None
    return load(file, Hardening).mutants if file and file.exists() else ()


def _counted(name: str, results: Sequence[TestResult], things: str) -> Check:
    failed = [result.name.removeprefix(PROBE) for result in results if result.status != "passed"]
    detail = f"{len(results) - len(failed)} of {len(results)} {things} pass"
    return Check.ran(name, not failed, f"{detail}; not {some(failed)}" if failed else detail)


def _why_unchecked(state: State, grading: Grading) -> str:
    if not state.has_checks and grading.harness.settings.surrogate:
        return "the tester handed in no usable suite"
    return _NO_RESULT if state.attempt.outputs is None else "the run ended before it came to this"


def _suite(state: State, grading: Grading, report: Report | None) -> Check:
    if not grading.harness.settings.surrogate:
        return Check.not_run("suite", "none was asked for")
    if state.cases and not state.suite:
        return Check.not_run("suite", "the tester left all to the judge")
    if report is None or not state.suite:
        return Check.not_run("suite", _why_unchecked(state, grading))
    if report.problem:
        return Check.ran("suite", False, report.problem)
    tests = [result for result in report.results if not result.name.startswith(PROBE)]
    return _counted("suite", tests, "model-written tests")


def _mutants(state: State, grading: Grading) -> Check:
    if state.judged:
        return Check.not_run("mutants", "spoiled outputs take their place where there is a judge")
    mutants = mutants_of(state, grading)
    caught = f"the suite notices {sum(m.caught for m in mutants)} of {len(mutants)} damaged outputs"
    if altered := [mutant for mutant in mutants if mutant.kind not in CRUDE]:
        return Check.ran("mutants", any(mutant.caught for mutant in altered), caught)
    if mutants and state.unfit:
        return Check.ran("mutants", False, caught)
    if mutants:
        return Check.not_run("mutants", f"the outputs have no values that coevo can alter; {caught}")
    if not (state.suite and grading.harness.settings.max_mutants):
        return Check.not_run("mutants", "none were asked for" if state.suite else "there is no suite")
    hardened = grading.run.mutants(state.attempt.number).exists()
    return Check.not_run("mutants", "the trial made no file" if hardened else _NONE_PASSED)


def _examples(state: State, grading: Grading, report: Report | None) -> Iterator[Check]:
    results = [result for result in report.results if result.name.startswith(EXAMPLE)] if report else []
    unchecked = _why_unchecked(state, grading)
    if examples := [result for result in results if not result.name.startswith(EARLIER)]:
        yield _counted("examples", examples, "examples")
    elif grading.examples(state):
        yield Check.not_run("examples", unchecked)
    elif grading.harness.task.sample:
        yield Check.not_run("examples", "a sample shows only a form. With --example-inputs it is a test")
    else:
        yield Check.not_run("examples", "the task has none")
    if earlier := [result for result in results if result.name.startswith(EARLIER)]:
        check = _counted("earlier tests", earlier, "sets of tests that the skill came with")
        broken = " ".join(" ".join(result.message.split()) for result in earlier if result.message)
        yield check.model_copy(update={"detail": broken or check.detail})
    elif grading.prior.regressions:
        reason = "none of the skill's own tests passed before the run either"
        yield Check.not_run("earlier tests", reason if report else unchecked)


def _probes(state: State, grading: Grading) -> Iterator[Check]:
    if (findings := findings_of(state, grading)) is None:
        reason = "an earlier release ran it" if state.attempt.outputs else _why_unchecked(state, grading)
        yield from (Check.not_run(name, reason) for name in PROBES)
        return
    retired = retired_in(grading.run.suite(state.suite))
    for check in findings.checks:
        if check.status == "failed" and (why := retired.get(PROBES[check.name].test)):
            yield Check.not_run(check.name, f"its finding was set aside. {why}")
        else:
            yield check


def _cases(state: State, grading: Grading, measured: CaseSummary | None) -> Iterator[Check]:
    attempt, unchecked = state.attempt, _why_unchecked(state, grading)
    if (tally := state.tally(attempt)) and tally.cases.of:
        failed = f"; not {some(tally.failed)}" if tally.failed else ""
        yield Check.ran(
            "cases", tally.passed and not attempt.never_loaded, f"{tally}{failed}. {attempt.rehearsal}"
        )
    else:
        yield Check.not_run("cases", state.unfit or unchecked)
    if measured and measured.held_out and measured.after.cases.of:
        yield Check.ran("held-out cases", measured.after.passed, str(measured.after))
    elif measured:
        why = "none could be judged" if measured.held_out else "there are too few cases to hold any out"
        yield Check.not_run("held-out cases", why)
    else:
        yield Check.not_run("held-out cases", state.unfit or unchecked)
    if spoiled := grading.run.judge_trial(state.judge_trials).spoiled:
        caught = sum(each.caught for each in spoiled)
        yield Check.ran(
            "spoiled outputs", caught == len(spoiled), f"the checks reject {caught} of {len(spoiled)}"
        )
    else:
        yield Check.not_run("spoiled outputs", "no output was good enough to spoil" if tally else unchecked)


def _fresh_agent(state: State) -> Check:
    attempt, rehearsed = state.attempt, state.attempt.rehearsed
    if attempt.never_loaded:
        return Check.ran("fresh agent", False, f"{attempt.rehearsal}, so its work shows nothing of the skill")
    if rehearsed is None:
        return Check.not_run("fresh agent", _NONE_PASSED if state.suite else "there is no suite")
    what = f"{attempt.rehearsal}, and" if attempt.rehearsal else "with only the task and the skill, it"
    return Check.ran("fresh agent", rehearsed, f"{what} {'passed' if rehearsed else 'failed'} the suite")


def _hidden_tests(state: State, grading: Grading) -> Check:
    attempt = state.attempt
    if attempt.receipt or state.was_rejected(attempt):
        threshold = grading.harness.settings.pass_threshold
        detail = f"a reward of {threshold:g} or more passes" if threshold < 1 else ""
        return Check.ran("hidden tests", bool(attempt.receipt and attempt.receipt.passed), detail)
    if not grading.harness.task.hidden_tests:
        return Check.not_run("hidden tests", "the task has none")
    return Check.not_run("hidden tests", "the run ended without them" if attempt.outputs else _NO_RESULT)


def _instances(state: State, instances: Instances) -> Check:
    if judged := [verdict.passed for verdict in instances.values() if verdict.reward is not None]:
        return Check.ran("hidden instances", all(judged), f"{sum(judged)} of {len(judged)} pass")
    reason = "none could be run" if state.attempt.scripted else "the skill has no command"
    return Check.not_run("hidden instances", reason)
