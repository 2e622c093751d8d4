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
import threading
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import coevo
from coevo.engine.context import Context
from coevo.errors import CoevoError, InputError
from coevo.files import read_tree, texts_in
from coevo.harness.probes.examples import on_examples
from coevo.harness.probes.findings import as_report, joined, merged
from coevo.harness.probes.run import probe
from coevo.harness.probes.trial import Trial
from coevo.models.replay import Replay
from coevo.runs.folder import RunFolder
from coevo.runs.recording import replaying
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.candidate import Candidate, Card, Command
from coevo.skill.installed import Installed
from coevo.store import write_tree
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


def accepted(ctx: Context, candidate: Candidate) -> tuple[bool, bool]:
    last = max(int(folder.name) for folder in ctx.run.suite_dir(1).parent.iterdir())
    with ctx.sandboxes.scratch() as scratch:
        write_tree(folder := Path(scratch, "skill"), candidate.files())
        skill, archive = Installed(candidate, folder), Path(scratch, "result.tar")
        if crash := ctx.harness.try_command(skill, archive):
            raise RuntimeError(crash.output)
        result = Snapshot(archive)
        first = ctx.harness.check(ctx.run.suite(1), result, skill=skill)
        final = first if last == 1 else ctx.harness.check(ctx.run.suite(last), result, skill=skill)
        trial = Trial(ctx.harness, skill, result, ctx.run.suite(last), ctx.task.instruction, Path(scratch))
        found = probe(trial, [ctx.task.instruction, *texts_in(ctx.setup.background.values())])
        examples = on_examples(ctx.harness, ctx.examples, partial(ctx.harness.try_command, skill))
        probes = joined(examples, as_report(found.checks))
    return first.passed, merged(final, probes, ctx.run.suite(last)).passed


def measure(run: RunFolder) -> Counter[str]:
    task, result = load_task(run.info().task_path), run.result()
    if result is None:
        raise InputError(f"{run.path}: this run has not ended. Finish it with `coevo resume`.")
    if not run.suite_dir(1).exists():
        raise InputError(f"{run.path}: this run ended before it had a suite.")
    if task.solution is None or not (task.solution / "wrong").is_dir():
        raise InputError(f"{task.path}: has no solution/wrong/, so there is nothing to tell apart.")
    run.scratch.mkdir(exist_ok=True)
    ctx = Context(task, run, Replay(run.path), threading.Event(), lambda _: None)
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
        for setup, passed in zip(STAGES, accepted(ctx, candidate), strict=True):
            counts.update(f"{setup} {kind}" for kind in kinds if passed)
            if passed == is_wrong:
                print(f"  {task.name}: the {setup} suite {'accepts' if passed else 'rejects'} {name}")
    return counts


def show(name: str, counts: Counter[str]) -> None:
    for setup in STAGES:
        right, wrong = counts[f"{setup} right"], counts[f"{setup} wrong"]
        print(
            f"{name:20} {setup}: accepts {right}/{counts['right']} right, {wrong}/{counts['wrong']} wrong "
            f"({counts[f'{setup} stored']}/{counts['stored']} hard-coded); "
            f"precision {right / max(right + wrong, 1):.0%}, recall {right / counts['right']:.0%}",
            flush=True,
        )


def replayed(scratch: Path) -> Iterator[Path]:
    for task in sorted(solution.parent for solution in TASKS.glob("*/solution")):
        if task.name != LEFT_OUT:
            settings = replaying(task / "recording", coevo.Settings.load())
            yield coevo.evolve(task, settings, run_dir=scratch / task.name).run_dir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=Path)
    total = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for run in map(RunFolder, parser.parse_args().runs or replayed(Path(scratch))):
                show(run.info().task.name, counts := measure(run))
                total += counts
        except CoevoError as error:
            parser.error(str(error))
    show("all", total)


if __name__ == "__main__":
    main()
