"""The old version beside the new: fresh agents try both on the same cases."""

from collections.abc import Sequence
from itertools import product

from coevo.bank.records import Comparison
from coevo.bank.version import Version
from coevo.errors import InputError
from coevo.files import Tree
from coevo.harness.agents.model import ModelAgent
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.learning.rebuilt_cases import as_task
from coevo.models.work_folder import WorkFolder
from coevo.requirements import RequirementError
from coevo.roles import fresh_agent
from coevo.sandbox.choose import choose
from coevo.skill.installed import Installed
from coevo.store import temporary_folder


def compare(
    place: WorkFolder, log: str, files: Tree, kept_back: bool, old: Version | None, new: Version, trials: int
) -> Comparison:
    passes = {"old": 0, "new": 0}
    with temporary_folder(place.scratch) as folder:
        task = as_task(files, folder / "case")
        settings = place.settings.updated({"sandbox": choose(place.settings, task.environment)})
        harness = Harness(task, settings, place.scratch)
        (oracle := OracleGrader(harness)).on_untouched()
        for repeat, (arm, version) in product(range(1, trials + 1), {"old": old, "new": new}.items()):
            skill = Installed.write(version.candidate(), folder / arm) if version else None
            agent = ModelAgent(
                harness.role_setup(place.part(f"{arm}-{repeat}").client()), fresh_agent.offer(skill)
            )
            try:
                rollout = harness.roll_out(agent, skill, folder / "result.tar")
            except RequirementError as error:
                raise InputError(str(error)) from error
            passes[arm] += not rollout.error and oracle.grade(rollout).passed
    return Comparison(log=log, kept_back=kept_back, trials=trials, **passes)


def doubt(comparisons: Sequence[Comparison]) -> str:
    """Why the new version may not be published. Empty if it gains where it could not have been fitted."""
    if worse := [each.log for each in comparisons if each.new < each.old]:
        return f"It does worse than before on the cases of {', '.join(worse)}."
    if not comparisons:
        return "No case could be rebuilt from the logs, so nothing shows that it helps."
    if not any(each.kept_back and each.new > each.old for each in comparisons):
        return "It gains on no case that was kept from its proposer."
    return ""


def proof(comparisons: Sequence[Comparison]) -> str:
    new, old = sum(each.new for each in comparisons), sum(each.old for each in comparisons)
    trials = sum(each.trials for each in comparisons)
    return f"{new} of {trials} trials on cases rebuilt from logs, up from {old}"
