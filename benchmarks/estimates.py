"""How often recorded runs fall inside the range of tokens that `--dry-run` gives.

    python -m benchmarks.estimates [RUN...]

With no RUN, it takes the recordings of the bundled tasks, from which the ranges were drawn. A run that the
tester gave cases is held to the range for that. Each rollout and ruling on a case is also held to the range
that `eval` and `test` multiply.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from coevo.models.estimate import RULING, rollout
from coevo.models.journal import ROLLOUTS, journals_in, read_journal
from coevo.models.usage import Usage
from coevo.runs.estimate import estimate_run, estimate_written_cases, input_bytes
from coevo.runs.folder import RunFolder
from coevo.runs.recording import read_recording
from coevo.runs.run_cases import given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.settings import Settings
from coevo.task.load import load_task

TASKS = Path(__file__).parents[1] / "tasks"


def is_inside(folder: Path) -> bool:
    if (run := RunFolder(folder)).info_file.exists():
        task, settings, prior = load_task(run.info().task_path), run.info().settings, PriorWork.of(run)
    else:
        task, settings, prior = (
            load_task(folder.parent),
            Settings(**read_recording(folder).settings),
            PriorWork(),
        )
    cases = given_cases(task, prior, settings.held_out)
    estimate = estimate_run(task, settings, input_bytes(task), cases)
    if (more := estimate_written_cases(task, settings, cases)) and any(
        folder.glob(f"{ROLLOUTS}/*/candidate-*")
    ):
        estimate += more
    (least, most), used = estimate.tokens, Usage.in_journals(journals_in(folder)).tokens
    print(
        f"{task.name:<28}{used:>9,} in {least:>9,} to {most:>9,}: {'yes' if least <= used <= most else 'NO'}"
    )
    return least <= used <= most


def parts(folder: Path) -> Iterator[tuple[str, bool]]:
    for journal in folder.glob(f"{ROLLOUTS}/**/journal.jsonl"):
        used = Counter[tuple[str, int]]()
        for exchange in read_journal(journal):
            used[exchange.place.role, exchange.place.conversation] += exchange.reply.tokens
        for (role, _), tokens in used.items():
            name, work = ("rulings", RULING) if role == "judge" else ("rollouts", rollout("coevo"))
            yield name, work.tokens[0] <= tokens <= work.tokens[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=Path, default=sorted(TASKS.glob("*/recording")))
    folders = parser.parse_args().runs
    found = [*(("runs", is_inside(folder)) for folder in folders), *(p for f in folders for p in parts(f))]
    for name in dict(found):
        print(f"{name}: {found.count((name, True))} of {sum(each == name for each, _ in found)} inside")


if __name__ == "__main__":
    main()
