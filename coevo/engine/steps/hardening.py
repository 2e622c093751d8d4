"""The step that tests the tests: it makes mutants of outputs that pass, and sends back those that survive."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from coevo.engine.routes import Rules, oracle_goes_first
from coevo.engine.state import State
from coevo.engine.steps.grading import Grading, lock
from coevo.engine.steps.suite import check
from coevo.files import Tree
from coevo.roles.setup import RoleSetup
from coevo.roles.tester import Tester
from coevo.runs.folder import RunFolder
from coevo.runs.records import Hardening, MutantLimit, MutantRecord
from coevo.store import load, save
from coevo_verifiers.file_types import file_type
from coevo_verifiers.mutants import MAX_READ_BYTES, Mutant, mutants

BUDGET_SECONDS = 240
_FEWEST = 6
MAX_HARDENINGS = 2
"""How often survivors go back to the tester. Later ones are only counted."""


def harden(state: State, run: RunFolder, roles: RoleSetup, rules: Rules, grading: Grading) -> State:
    # Tests that grew to notice a changed word would be contrived, so such outputs are spoiled instead.
    if state.judged or state.only_on_cases(state.attempt):
        return state
    result = grading.result(state.attempt)
    tried = _mutants(grading, rules, grading.harness.outputs_of(result))
    survivors = grading.validator(state).survivors(run.suite(state.suite), result, tried)
    unanswered = [mutant for mutant in survivors if _name(mutant) not in dict(state.excused)]
    if oracle_goes_first(state, rules):  # the verdict will be the oracle's, so only a blind suite is mended
        unanswered = []
    elif rules.weighs_questions:
        unanswered = [mutant for mutant in unanswered if not mutant.may_be_harmless]
    if (unanswered or _is_blind(tried, survivors)) and state.hardenings < MAX_HARDENINGS:
        before, state = state.suite, _send_back(state, roles, grading, tried, unanswered or survivors)
        if state.suite != before:
            if (state := check(state, run, grading)).failure:  # a new test has found a real fault
                return state
            survivors = grading.validator(state).survivors(run.suite(state.suite), result, survivors)
    excuses = dict(state.excused)
    records = tuple(
        MutantRecord(**vars(mutant), caught=mutant not in survivors, excuse=excuses.get(_name(mutant)))
        for mutant in tried
    )
    save(run.mutants(state.attempt.number), Hardening(suite=state.suite, mutants=records))
    if _is_blind(tried, survivors):
        return replace(state, unfit="the suite noticed no change to the content of the outputs")
    return state


def _mutants(grading: Grading, rules: Rules, outputs: Mapping[str, bytes]) -> list[Mutant]:
    """Files that the instruction does not name may be logs, so they get at most half."""
    main, limit = grading.harness.main_outputs(outputs), _affordable(grading)
    if rules.replays_format_1:  # which altered the content of no such file, and so has no reply about that
        unread = {p for p, raw in main.items() if len(raw) > MAX_READ_BYTES or file_type(p, raw) == "binary"}
        return [m for m in mutants(main, limit) if not (m.alters_content and m.path in unread)]
    rest = mutants({path: data for path, data in outputs.items() if path not in main}, limit // 2)
    return [*mutants(main, limit - len(rest)), *rest]


def _affordable(grading: Grading) -> int:
    """How many the suite has time for. That goes on record, so that a resume or a replay tries the same."""
    settings, file = grading.harness.settings, grading.run.mutant_limit
    if source := settings.replay:
        file = (source if source.is_dir() else source.parent) / file.name
    elif (
        not file.exists()
        and (seconds := grading.harness.vetting_seconds) * settings.max_mutants > BUDGET_SECONDS
    ):
        save(file, MutantLimit(count=min(max(int(BUDGET_SECONDS / seconds), _FEWEST), settings.max_mutants)))
    return load(file, MutantLimit).count if file.exists() else settings.max_mutants


def _send_back(
    state: State, roles: RoleSetup, grading: Grading, tried: Sequence[Mutant], survivors: Sequence[Mutant]
) -> State:
    locked, result = grading.run.suite(state.suite), grading.result(state.attempt)
    reminded = False

    def objection(harder: Tree, excuses: Mapping[Mutant, str]) -> str | None:
        nonlocal reminded
        if harder != locked and (found := grading.validator(state).with_outputs(harder, result, locked)):
            return found
        left = grading.validator(state).survivors(harder, result, survivors)
        if _is_blind(tried, left):
            return "The suite notices no change to the outputs' content. They cannot all be right: check it."
        numbers = [str(n) for n, each in enumerate(survivors, 1) if each in left and each not in excuses]
        if numbers and not reminded:  # only once: a suite that is better in part is worth having
            reminded = True
            return f"These still pass, and you gave no reason why they may: {', '.join(numbers)}."
        return None

    made, cursor = Tester(roles, state.tester, locked, grading.showing(result)).harden(survivors, objection)
    harder, excuses = made or (None, {})
    excused = (*state.excused, *((_name(mutant), reason) for mutant, reason in excuses.items()))
    return lock(replace(state, excused=excused, hardenings=state.hardenings + 1), grading.run, harder, cursor)


def _is_blind(tried: Sequence[Mutant], survivors: Sequence[Mutant]) -> bool:
    altered = [mutant for mutant in tried if mutant.alters_content]
    altered = altered or [mutant for mutant in tried if mutant.data is not None]
    return bool(altered) and all(mutant in survivors for mutant in altered)


def _name(mutant: Mutant) -> str:
    return f"{mutant.path}: {mutant.description}"
