"""How often the index puts a real task's own skill first, and says "none fits" when it is absent.

python -m benchmarks.bank_find COEVOSKILLS_FOLDER [--others FOLDER...] [--tuning-only]

The first 42 tasks by name are the ones to tune on. The other 43 are held out, and shown apart.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from coevo.bank import add_skill
from coevo.bank.bank import Bank
from coevo.bank.find_skill import Finder
from coevo.bank.gate import Offer, admit
from coevo.settings import Settings
from coevo.skill.load import load_skill
from coevo_retrieval.skill_index import Match, SkillText, with_index

TUNING = 42
POOLS = (1, 5, 10, 25, 50, 100)

Skills = Mapping[str, SkillText]


def skill_text(folder: Path) -> SkillText:
    skill = load_skill(folder)
    others = (file.data.decode(errors="replace") for path, file in skill.files.items() if path != "SKILL.md")
    return SkillText(skill.name, skill.description, skill.body, "\n".join(others))


def skill_folders(root: Path) -> dict[str, Path]:
    """By the name of their tasks."""
    return {file.parts[-3]: file.parent for file in sorted(root.glob("artifacts/skills/*/*/SKILL.md"))}


def instructions(root: Path) -> dict[str, str]:
    return {
        name: (root / "tasks" / name / "instruction.md").read_text(encoding="utf-8")
        for name in skill_folders(root)
    }


def search(file: Path, text: str, limit: int) -> list[Match]:
    return with_index(file, lambda index: index.search(text, limit))


class Pool:
    """An index that holds any chosen part of the skills."""

    def __init__(self, file: Path, skills: Skills) -> None:
        self.file, self.skills, self.held = file, skills, set[str]()

    def search(self, text: str, among: Iterable[str], limit: int = 1) -> list[Match]:
        wanted = set(among)
        changed = [
            (name, self.skills[name] if name in wanted else None) for name in sorted(wanted ^ self.held)
        ]
        with_index(self.file, lambda index: index.update("pool", changed))
        self.held = wanted
        return search(self.file, text, limit)


def outcome(pool: Pool, task: str, text: str, distractors: list[str], size: int) -> tuple[bool, bool, bool]:
    """Its skill is first; "none" though it is there; "none" once another has taken its place."""
    present = pool.search(text, [task, *distractors[: size - 1]])
    absent = pool.search(text, distractors[:size])
    first = [match.name for match in present] == [task]
    return first, not any(match.fits for match in present), not any(match.fits for match in absent)


def show(title: str, outcomes: Mapping[str, tuple[bool, ...]]) -> None:
    rows = list(outcomes.values())
    halves = [[sum(column) for column in zip(*half, strict=True)] for half in (rows[:TUNING], rows[TUNING:])]
    cells = (" + ".join(map(str, counts)) for counts in zip(*filter(None, halves), strict=True))
    print(f"{title:24}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def report(pool: Pool, tasks: Mapping[str, str], real: list[str]) -> None:
    print(f"{len(tasks)} tasks, as tuning + held out")
    print(f"{'':24}{'first':>16}{'wrongly none':>16}{'rightly none':>16}")
    whole = {
        task: outcome(pool, task, text, [name for name in real if name != task], len(real))
        for task, text in tasks.items()
    }
    show(f"the {len(real)} skills", whole)
    print("  not first:", ", ".join(task for task, (first, *_) in whole.items() if not first) or "none")

    def shuffled(task: str) -> list[str]:
        return random.Random(task).sample(
            [name for name in pool.skills if name != task], len(pool.skills) - 1
        )

    def look_alike(task: str) -> list[str]:
        """Those most like the task's own skill come first."""
        own = pool.skills[task]
        found = pool.search(f"{own.description}\n{own.body}", pool.skills, len(pool.skills))
        return list(dict.fromkeys([*(match.name for match in found if match.name != task), *shuffled(task)]))

    kinds: dict[str, Callable[[str], list[str]]] = {"random": shuffled, "look-alike": look_alike}
    sizes = [size for size in POOLS if size < len(pool.skills)]
    for kind, order in kinds.items():
        distractors = {task: order(task) for task in tasks}
        outcomes = {
            task: {size: outcome(pool, task, text, distractors[task], size) for size in sizes}
            for task, text in tasks.items()
        }
        for size in sizes:
            show(f"{size}, {kind}", {task: outcomes[task][size] for task in tasks})


def through_a_bank(folder: Path, tasks: Mapping[str, str], real: Mapping[str, Path]) -> None:
    bank, versions = (
        Bank.open(folder, create=True),
        {task: add_skill.read_version(path) for task, path in real.items()},
    )
    admit(bank, [Offer(version) for version in versions.values()], Settings())
    outcomes = {}
    for task, text in tasks.items():
        found = Finder.of(bank).find(text, 1)
        first = [each.entry.name for each in found] == [versions[task].name]
        outcomes[task] = first, not any(each.fits for each in found)
    show(f"the {len(real)}, in a real bank", outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path, help="a checkout of Zhang-Henry/CoEvoSkills")
    parser.add_argument("--others", type=Path, nargs="+", default=[], help="more skills to fill pools with")
    parser.add_argument("--tuning-only", action="store_true", help="leave the held-out tasks unseen")
    options = parser.parse_args()
    real = skill_folders(options.root)
    if not real:
        parser.error(f"{options.root} is not a checkout of CoEvoSkills")
    others = {str(file): file.parent for root in options.others for file in sorted(root.rglob("SKILL.md"))}
    skills = {name: skill_text(folder) for name, folder in (real | others).items()}
    tasks = dict(list(instructions(options.root).items())[: TUNING if options.tuning_only else None])
    with tempfile.TemporaryDirectory() as scratch:
        report(Pool(Path(scratch, "index"), skills), tasks, list(real))
        through_a_bank(Path(scratch, "bank"), tasks, real)


if __name__ == "__main__":
    main()
