"""The old version beside the new: fresh agents try both on the same cases."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from coevo.bank.records import Comparison
from coevo.bank.version import Version
from coevo.bank.workplace import Workplace
from coevo.evaluation.aids import Aid, SkillAid
from coevo.evaluation.cases import Case
from coevo.evaluation.folder import EvaluationFolder
from coevo.evaluation.plan import Subject
from coevo.evaluation.records import Key
from coevo.evaluation.trial import run_trial
from coevo.files import Tree
from coevo.learning.rebuilt_cases import as_task
from coevo.requirements import declared


def compare(
    place: Workplace, log: str, files: Tree, kept_back: bool, old: Version | None, new: Version, trials: int
) -> Comparison:
    aids: dict[str, Aid | None] = {"old": _aid(old) if old else None, "new": _aid(new)}
    passes = dict.fromkeys(aids, 0)
    with tempfile.TemporaryDirectory(dir=place.scratch) as folder:
        subject = Subject(as_task(files, Path(folder, "case")), aids, {})
        evaluation = EvaluationFolder(Path(folder))
        evaluation.scratch.mkdir()
        case = Case(subject, None, place.settings, evaluation)
        for repeat in range(1, trials + 1):
            for arm in aids:
                own = place.inside(f"{arm}-{repeat}")
                key = Key(task=log, instance=None, model="", arm=arm, repeat=repeat)
                passes[arm] += run_trial(key, case, own.model(), own.settings, own.path).outcome == "passed"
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


def _aid(version: Version) -> SkillAid:
    skill = version.skill
    return SkillAid(
        version.name, skill.description, skill.body, version.files, declared(version.files), {}, Path()
    )
