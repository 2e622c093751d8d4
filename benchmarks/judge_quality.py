"""How well a run's final checks tell good outputs from well-formed but faulty ones.

    python -m benchmarks.judge_quality FOLDER RUN...

Each RUN has ended, and is of a task that has a file in benchmarks/judged_outputs/. No role saw those
outputs. Each is graded on the task's own case by the run's suite, and then by the judge until a check
fails. The judge's model comes from the settings. FOLDER keeps the rulings, so none is paid for twice.
"""

import argparse
import tomllib
from collections.abc import Iterator
from pathlib import Path

from coevo.engine.state import State
from coevo.engine.steps.case_set import CaseSet
from coevo.files import File, Tree
from coevo.harness.agents.files import FilesAgent
from coevo.harness.case_runner import CaseRunner
from coevo.harness.harness import Harness
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.runs.folder import RunFolder
from coevo.settings import Settings
from coevo.task.load import load_task

OUTPUTS = Path(__file__).with_name("judged_outputs")


def outputs_for(task: str) -> Iterator[tuple[str, bool, Tree]]:
    """Each with its name, and whether it is good."""
    listed = tomllib.loads((OUTPUTS / f"{task}.toml").read_text(encoding="utf-8"))
    texts = {(name, True): files for name, files in listed["good"].items()}
    for name, edit in listed["spoiled"].items():
        good = listed["good"][edit["of"]]
        if edit["old"] not in good[edit["file"]]:
            raise ValueError(f"{task}: the edit {name} changes nothing")
        texts[name, False] = {**good, edit["file"]: good[edit["file"]].replace(edit["old"], edit["new"])}
    for (name, is_good), files in texts.items():
        yield name, is_good, {path: File(text.encode()) for path, text in files.items()}


def verdicts(run: RunFolder, work: WorkFolder) -> list[tuple[str, bool, str]]:
    """For each output, the first check that it fails, if any does."""
    task = load_task(run.info().task_path)
    harness, work = Harness(task, work.settings, work.scratch), work.part(task.name)
    suite = run.suite(len(list(run.path.glob("suites/*"))))
    runner = CaseRunner(harness, work.path, lambda place: work.part(place).client(), suite, run.cases())
    state = State(cases=len(list(run.path.glob("cases/[0-9]*.json"))))
    case = CaseSet(run, harness, work.client(), task.cases).cases(state, held_out=False)[0]

    def graded(output: tuple[str, bool, Tree]) -> tuple[str, bool, str]:
        name, is_good, files = output
        runner.keep(case, place := runner.place(case, name, 1), FilesAgent(runner.placed(files, reply=True)))
        faults = (f"by {c.by}: {c.detail}" for c in runner.checks(case, place) if c.status != "passed")
        return f"{task.name}/{name}", is_good, next(faults, "")

    return runner.side_by_side(graded, outputs_for(task.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()
    with work_folder(arguments.folder.resolve(), Settings.load()) as work:
        found = [row for run in arguments.runs for row in verdicts(RunFolder(run), work)]
    for name, is_good, fault in found:
        if is_good == bool(fault):
            print(f"wrong: {name} was {f'rejected {fault}' if fault else 'accepted'}")
    good, spoiled = ([fault for _, is_good, fault in found if is_good == kind] for kind in (True, False))
    by_code = sum(fault.startswith("by code") for fault in spoiled)
    print(f"good outputs accepted: {good.count('')} of {len(good)}")
    print(f"spoiled outputs rejected: {sum(map(bool, spoiled))} of {len(spoiled)}, {by_code} of them by code")


if __name__ == "__main__":
    main()
