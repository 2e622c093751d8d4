"""Trying a version on its cases, beside the version that it would replace. This takes a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from coevo.bank.bank import Bank
from coevo.bank.records import CaseFigures
from coevo.bank.version import Version
from coevo.errors import InputError
from coevo.files import digest, digest_tree
from coevo.harness.cache_keys import agent_key, role_key
from coevo.harness.case_runner import CaseRunner
from coevo.harness.harness import Harness
from coevo.models.budget import CapReachedError
from coevo.models.client import require_models
from coevo.models.prices import price_warnings
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.pip_requirements import requirement_errors
from coevo.runs.case_records import difference, tally
from coevo.runs.scores import Tally
from coevo.settings import AnyRole, Settings
from coevo.skill.candidate import Installed
from coevo.skill.files import without_cases
from coevo.task.cases import ANY_RESULT
from coevo.task.evals import read_evals
from coevo.task.model import Task, TaskCase

_ROLES: list[AnyRole] = ["fresh_agent", "judge"]
_HOW = "To run them with a model, pass --run-cases to `coevo bank add` or `approve`."


@dataclass(frozen=True)
class CaseVerdict:
    """What the gate knows of a version's cases. Each text is whole sentences."""

    figures: CaseFigures | None = None
    remark: str = ""
    objection: str = ""
    unfinished: str = ""
    """Why a trial that was asked for gave no verdict."""


def without_a_trial(version: Version, current: Version | None) -> CaseVerdict:
    """A run or an earlier trial may have measured it. A measured version gives way to no untried one."""
    figures, remark, objection = version.figures, "", ""
    try:
        if (cases := read_evals(version.files, version.name)) and not figures:
            remark = f"Its cases were not run (it has {len(cases)}). {_HOW}"
    except InputError as error:
        remark = f"Its cases cannot be read: {error}"
    if current and (measured := version.measured_against(current)):
        found = measured.against_before
        if found and found.verdict == "harms":
            objection = f"In its run: {found.described(f'version {current.entry.version}')}"
    elif current and current.figures and _cases_of(current):
        objection = f"It was not tried on the cases that version {current.entry.version} was tested on."
        remark = remark or _HOW
    return CaseVerdict(figures, remark, objection)


@dataclass(frozen=True)
class CaseTrials:
    """What is in the folder is not paid for again, so the current version's rollouts serve many offers."""

    work: WorkFolder
    agent: str
    """Its key."""
    say: Callable[[str], None]

    def verdict(self, version: Version, current: Version | None) -> CaseVerdict:
        current = current if current and not current.unusable else None
        is_compared = not (current and _cases_of(current)) or (current and version.measured_against(current))
        if version.measured and is_compared:
            return without_a_trial(version, current)
        try:
            with requirement_errors(version.name):
                return self._tried(version, current)
        except CapReachedError as error:
            return CaseVerdict(unfinished=f"Its cases were not finished. {error.sentence}")
        except InputError as error:
            return CaseVerdict(unfinished=f"Its cases cannot be run: {error}")

    def _tried(self, version: Version, current: Version | None) -> CaseVerdict:
        """The two sets are compared apart, so that new cases cannot make up for losses on the old ones."""
        own, earlier = read_evals(version.files, version.name), _cases_of(current) if current else []
        number = current.entry.version if current else 0
        sets = {"its cases": own, f"the cases of version {number}": [] if earlier == own else earlier}
        if not (sets := {which: cases for which, cases in sets.items() if cases}):
            return CaseVerdict(version.figures)
        runner, repeats = self._runner(version.name), self.work.settings.rollouts
        arms = {self._arm(each): self._installed(each) for each in filter(None, (version, current))}
        new, tallies = self._arm(version), list[tuple[str, Tally]]()
        remarks, objections = list[str](), list[str]()
        for which, cases in sets.items():
            self.say(f"{version.name}: {len(cases) * len(arms) * repeats} rollouts on {which}")
            checked = [replace(case, expectations=case.expectations or (ANY_RESULT,)) for case in cases]
            results = runner.results(arms, checked, repeats)
            mine, theirs = ([r for r in results if (r.arm == new) == wanted] for wanted in (True, False))
            if not (found := tally(mine)).cases.of:
                return CaseVerdict(
                    unfinished="The judge gave no usable ruling. Run it again, or try another --judge-model."
                )
            tallies.append((which, found))
            if gap := difference(mine, theirs):
                sentence = f"On {which}: {gap.described(f'version {number}')}"
                (objections if gap.verdict == "harms" else remarks).append(sentence)
        figures = CaseFigures.of(version.entry.digest, *tallies[0])
        if not figures.score:
            objections.append(f"It passes no check on {tallies[0][0]}.")
        return CaseVerdict(figures, " ".join(remarks), " ".join(objections))

    def _runner(self, name: str) -> CaseRunner:
        work = self.work.part(name)
        harness = Harness(Task.blank(work.scratch), work.settings, work.scratch)
        key = role_key(work.settings, "judge")
        return CaseRunner(
            harness, work.path, lambda place: work.part(place).client(), judge_key=key, asks_again=True
        )

    def _arm(self, version: Version) -> str:
        """It changes with all that the agent is or is given, and not with the cases."""
        return digest(digest_tree(without_cases(version.files)), self.agent)[:12]

    def _installed(self, version: Version) -> Installed:
        return Installed.write(version.candidate(), self.work.scratch / "skills" / self._arm(version))


@contextmanager
def case_trials(bank: Bank, settings: Settings, say: Callable[[str], None]) -> Iterator[CaseTrials]:
    """All the trials of one command share its caps."""
    require_models(settings, _ROLES)
    agent = agent_key(settings)
    for warning in price_warnings(settings, map(settings.model_for, _ROLES)):
        say(f"Warning: {warning}")
    with work_folder(bank.private / "cases", settings) as work:
        try:
            yield CaseTrials(work, agent, say)
        finally:
            spent = work.budget.charged
            say(f"Spent on cases: {spent.tokens:,} tokens" + (f", ${spent.cost:.2f}." if spent.cost else "."))


def _cases_of(current: Version) -> Sequence[TaskCase]:
    """A file that cannot be read holds no later version back."""
    with suppress(InputError):
        return read_evals(current.files, current.name)
    return []
