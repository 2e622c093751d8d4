"""How well the suites of finished runs tell a task's right solutions from its wrong ones.

python -m benchmarks.suite_quality [RUN...]

With no RUN, each bundled recording is replayed, and those runs are used. The right solutions are the task's
own and the run's frozen skill, if it has a command and the hidden tests and instances passed it. The wrong
ones are those in solution/wrong/. Each is made a candidate, and judged twice:

- first: by the suite that was written before any output existed;
- final: as the loop judges at its end, by the last suite, the examples and the probes for memorised answers.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import coevo
from coevo.errors import CoevoError, InputError
from coevo.files import read_tree, texts_in
from coevo.harness.agents.command import CommandAgent
from coevo.harness.case import examples_of
from coevo.harness.graders.examples import ExampleGrader
from coevo.harness.graders.probes import ProbeGrader
from coevo.harness.graders.suite import SuiteGrader
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import joined, merged
from coevo.runs.folder import RunFolder
from coevo.runs.recording import replaying
from coevo.skill.candidate import Candidate, Card, Command, Installed
from coevo.store import temporary_folder
from coevo.task.load import load_task

TASKS = Path(__file__).parents[1] / "tasks"
STAGES = ("first", "final")
LEFT_OUT = "support-triage"
"""All its solutions look up stored answers, so a suite that tries new inputs rightly rejects every one."""


def solutions(folder: Path) -> Iterator[tuple[str, Candidate]]:
    """Each has the shared files and its own, so that none holds another's stored answers."""
    files = read_tree(folder)
    for own in ["", *(f"wrong/{path.name}/" for path in sorted((folder / "wrong").iterdir()))]:
        kept = {n: f for n, f in files.items() if not n.startswith("wrong/") or (own and n.startswith(own))}
        command = Command.parse(f"{own}solve.sh .", kept)
        yield (
            own.rstrip("/") or "solution",
            Candidate(Card(name="a", description="", body="", command=command), kept),
        )


def accepted(run: RunFolder, harness: Harness, candidate: Candidate) -> tuple[bool, bool]:
    suites = sorted(run.suite_dir(1).parent.iterdir(), key=lambda folder: int(folder.name))
    first, last, task = read_tree(suites[0]), read_tree(suites[-1]), harness.task
    public = [task.instruction, *texts_in(filter(None, [task.docs, task.examples_folder, task.sample]))]
    with temporary_folder(harness.scratch) as scratch:
        skill = Installed.write(candidate, scratch / "skill")
        rollout = harness.roll_out(CommandAgent(), skill, scratch / "result.tar")
        if rollout.error:
            raise RuntimeError(rollout.error.output)
        at_first = SuiteGrader(harness, first).grade(rollout)
        final = at_first if first == last else SuiteGrader(harness, last).grade(rollout)
        examples = ExampleGrader(harness, examples_of(task, harness.sandboxes.workdir)).grade(rollout)
        probes = ProbeGrader(harness, last, public, scratch / "checks.json").grade(rollout)
    return at_first.passed, merged(final, joined(examples, probes), last).passed


def measure(run: RunFolder, scratch: Path) -> Counter[str]:
    task, result = load_task(run.info().task_path), run.result()
    if result is None:
        raise InputError(f"{run.path}: this run has not ended. Finish it with `coevo resume`.")
    if not run.suite_dir(1).exists():
        raise InputError(f"{run.path}: this run ended before it had a suite.")
    if task.solution is None or not (task.solution / "wrong").is_dir():
        raise InputError(f"{task.path}: has no solution/wrong/, so there is nothing to tell apart.")
    harness = Harness(task, run.info().settings, scratch)
    candidates = dict(solutions(task.solution))
    if result.outcome == "verified" and result.instances_passed == result.instances_total:
        evolved = run.candidate(result.verdicts[-1].candidate)
        if evolved.card.command:
            candidates["evolved"] = evolved
    counts = Counter[str]()
    for name, candidate in candidates.items():
        is_wrong = name.startswith("wrong/")
        kinds = ["wrong" if is_wrong else "right"]
        if name.endswith("hard-coded"):
            kinds.append("stored")
        counts.update(kinds)
        for stage, passed in zip(STAGES, accepted(run, harness, candidate), strict=True):
            counts.update(f"{stage} {kind}" for kind in kinds if passed)
            if passed == is_wrong:
                print(f"  {task.name}: the {stage} suite {'accepts' if passed else 'rejects'} {name}")
    return counts


def show(name: str, counts: Counter[str]) -> None:
    for stage in STAGES:
        right, wrong = counts[f"{stage} right"], counts[f"{stage} wrong"]
        print(
            f"{name:20} {stage}: accepts {right}/{counts['right']} right, {wrong}/{counts['wrong']} wrong "
            f"({counts[f'{stage} stored']}/{counts['stored']} hard-coded); "
            f"precision {right / max(right + wrong, 1):.0%}, recall {right / counts['right']:.0%}",
            flush=True,
        )


def replayed(scratch: Path) -> Iterator[Path]:
    for task in sorted(solution.parent for solution in TASKS.glob("*/solution")):
        if task.name != LEFT_OUT and not load_task(task).environment.services:
            settings = replaying(task / "recording", coevo.Settings.load())
            yield coevo.evolve(task, settings, run_dir=scratch / task.name).run_dir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=Path)
    total = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "work").mkdir()
        try:
            for run in map(RunFolder, parser.parse_args().runs or replayed(Path(scratch))):
                show(run.info().task.name, counts := measure(run, Path(scratch, "work")))
                total += counts
        except CoevoError as error:
            parser.error(str(error))
    show("all", total)


if __name__ == "__main__":
    main()
