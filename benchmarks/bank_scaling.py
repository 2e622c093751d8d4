"""What a hundred times the skills costs a real bank, to find one and to add one.

python -m benchmarks.bank_scaling COEVOSKILLS_FOLDER [--skills 10000]

Each skill is a random mix of the lines of three real ones, so every real task has many near matches. The
queries are whole tasks. Times are medians of processor time, git's included, without Python's start-up.
"""

import argparse
import random
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import TypeVar

from benchmarks.bank_find import TUNING, instructions, search, skill_folders, skill_text
from benchmarks.clock import cpu_time
from coevo.bank.bank import Bank
from coevo.bank.find_skill import Finder
from coevo.bank.gate import Offer, admit
from coevo.bank.version import Version
from coevo.files import File
from coevo.settings import Settings
from coevo.skill import frontmatter
from coevo_retrieval.skill_index import SkillText

FEW = 100
LIMIT = 5
ADDED = 7
TIMES_ALLOWED = 10

_Each = TypeVar("_Each")


def mixed(real: list[SkillText]) -> Iterator[Offer]:
    chance = random.Random(0)

    def third(parts: list[str]) -> list[str]:
        return [part for part in parts if chance.random() < 1 / 3]

    for number in count():
        three = chance.sample(real, 3)
        words = [word for each in three for word in third(each.description.split())]
        body = "\n".join(line for each in three for line in third(each.body.splitlines()))
        extra = "\n".join(line for each in three for line in third(each.extra.splitlines()))
        header = frontmatter.render(
            {"name": f"mix-{number}", "description": " ".join(["Mixes", *words])[:1000]}
        )
        files = {"SKILL.md": File(f"{header}\n\n{body}\n".encode()), "notes.txt": File(extra.encode())}
        yield Offer(Version.of(files, "added"))


def milliseconds(action: Callable[[_Each], object], cases: Iterable[_Each]) -> float:
    spent = []
    for case in cases:
        began = cpu_time()
        action(case)
        spent.append(1000 * (cpu_time() - began))
    return statistics.median(spent)


def measure(folder: Path, size: int, real: list[SkillText], tasks: list[str]) -> dict[str, float]:
    def add(offers: list[Offer]) -> None:
        admit(Bank.open(folder, create=True), offers, Settings())

    def find(text: str) -> None:
        Finder.of(Bank.open(folder)).find(text, LIMIT)

    def add_and_find(offer: Offer) -> None:
        add([offer])
        find(tasks[0])

    offers = mixed(real)
    costs = {
        "fill": milliseconds(add, [list(islice(offers, size))]),
        "first find": milliseconds(find, tasks[:1]),
    }
    index = Finder.of(Bank.open(folder)).index
    costs["find"] = milliseconds(find, tasks)
    costs["its ranking alone"] = milliseconds(lambda text: search(index, text, LIMIT), tasks)
    costs["add one, then find"] = milliseconds(add_and_find, islice(offers, ADDED))
    costs["add one"] = milliseconds(add, ([offer] for offer in islice(offers, ADDED)))
    # With no limit, every skill that shares a term is scored.
    same = [search(index, text, LIMIT)[0] == search(index, text, 2 * size)[0] for text in tasks[::3]]
    print(
        f"{size} skills: an index of {index.stat().st_size / 1e6:.1f} MB;"
        f" first place as if all were scored for {sum(same)} of {len(same)} tasks",
        flush=True,
    )
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path, help="a checkout of Zhang-Henry/CoEvoSkills")
    parser.add_argument("--skills", type=int, default=10_000, help="the larger number of skills")
    options = parser.parse_args()
    real = [skill_text(folder) for folder in skill_folders(options.root).values()]
    if not real:
        parser.error(f"{options.root} is not a checkout of CoEvoSkills")
    tasks = list(instructions(options.root).values())[:TUNING]
    with tempfile.TemporaryDirectory() as scratch:
        few = measure(Path(scratch, "few"), FEW, real, tasks)
        many = measure(Path(scratch, "many"), options.skills, real, tasks)
    print(f"{'ms':24}{FEW:10}{options.skills:10}   ratio")
    for name in few:
        print(f"{name:24}{few[name]:10.0f}{many[name]:10.0f}{many[name] / few[name]:8.1f}")
    return 0 if all(many[name] < TIMES_ALLOWED * few[name] for name in ("find", "add one, then find")) else 1


if __name__ == "__main__":
    raise SystemExit(main())
