"""The step that measures no skill, the first candidate and the frozen one on the held-out cases."""

from dataclasses import replace

from toolz import groupby

from coevo.engine.state import State
from coevo.engine.steps import finish
from coevo.engine.steps.case_set import CaseSet
from coevo.runs.case_records import NO_SKILL, difference, met_with_no_skill, tally
from coevo.runs.folder import START, RunFolder
from coevo.runs.scores import CaseSummary, Rate
from coevo.store import save


def measure(state: State, run: RunFolder, cases: CaseSet) -> State:
    """The skill that the run began with is handed back if its revision does worse here."""
    runner, repeats, origin = cases.runner(state), cases.harness.settings.rollouts, run.info().origin
    held, visible = cases.cases(state, held_out=True), cases.cases(state, held_out=False)
    first = state.attempts[(state.since.candidate or 1) - 1]
    is_original = origin is not None and first.digest == origin.digest
    is_revised = origin is not None and not (is_original or state.since.candidate)
    arms = {NO_SKILL: None, **(cases.arm_of(START) if is_revised else cases.arm(state, first))}
    before, (after,) = list(arms)[-1], cases.arm(state, state.attempt)
    results = runner.results(arms | dict(cases.arm(state, state.attempt)), held or visible, repeats)
    unaided = runner.results({NO_SKILL: None}, visible if held and state.judged else [], 1)
    by_arm, set_aside = groupby(lambda result: result.arm, results), None
    is_worse = tally(by_arm[after]).score < tally(by_arm[before]).score
    if (
        is_worse
        and is_original
        and state.passes_tests(first)
        and not (state.feedback or state.attempt.receipt)
    ):
        set_aside, after = tally(by_arm[after]), before
        state = finish.freeze(replace(state, chosen=first.number), run)
    summary = CaseSummary(
        held_out=bool(held),
        no_skill=tally(by_arm[NO_SKILL]),
        before=tally(by_arm[before]),
        after=tally(by_arm[after]),
        arms={"no_skill": NO_SKILL, "before": before, "after": after},
        against_no_skill=difference(by_arm[after], by_arm[NO_SKILL]),
        against_before=None if after == before else difference(by_arm[after], by_arm[before]),
        met_with_no_skill=Rate.among(list(met_with_no_skill([*results, *unaided]).values())),
        set_aside=set_aside,
    )
    save(run.case_summary, summary)
    return replace(state, measured=True)
