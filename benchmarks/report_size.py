"""How the time to write a run's report, and to open it in headless Chromium, grows with the run.

python -m benchmarks.report_size [--keep FOLDER]

The runs are made up. The usual one has 5 rounds, 20 tests, a skill of 300 lines and 6 searches. The
large one has ten times the rounds, tests and searches, so its grid has a hundred times the cells. Two more
add 20 and 200 cases to the usual one. A case has nine outputs of 3,000 characters, each with five rulings.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path

from coevo.files import File
from coevo.report.page import write_report
from coevo.runs.case_records import RESULT, WORK, CaseCheck, CaseResult, Output, Work
from coevo.runs.folder import RunFolder
from coevo.runs.records import RunInfo, TaskReference
from coevo.settings import Settings
from coevo.skill.candidate import Candidate, Card
from coevo.store import save, write_atomically
from coevo_retrieval.findings import Findings, Passage
from coevo_verifiers.suite import Report, TestResult

_CHROMIUM = [
    *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1200,900"),
]


def make_run(folder: Path, scale: int) -> None:
    run, chance, rounds = RunFolder(folder), random.Random(0), 5 * scale
    task = TaskReference(name=folder.name, digest="")
    save(run.info_file, RunInfo(started=datetime.now(UTC), task=task, task_path=folder, settings=Settings()))
    card = Card(name="made-up", description="A made-up skill.", body="# Made up\n", command=None)
    lines = [""] * 300
    for number in range(1, rounds + 1):
        lines = [f"x = {chance.random()}" if not line or chance.random() < 0.1 else line for line in lines]
        run.save_candidate(number, Candidate(card, {"scripts/run.py": File("\n".join(lines).encode())}))
        cases = [
            TestResult(name=f"test_outputs.py::test_{n}", status="passed")
            if chance.random() < number / rounds
            else TestResult(name=f"test_outputs.py::test_{n}", status="failed", message="It is wrong. " * 20)
            for n in range(20 * scale)
        ]
        save(run.check(number, 1), Report(results=tuple(cases), log=""))
        write_atomically(run.diagnosis(number), "A test failed.\n\n" + "This is why. " * 200)
    for number in range(6 * scale):
        pages = [Passage(address=f"docs/{number}-{n}.md", title="A page", text="") for n in range(8)]
        save(
            run.searches / f"{number}.json", Findings(query="a query", sent="a query", passages=tuple(pages))
        )


def add_cases(folder: Path, count: int) -> None:
    """Of a run that has not ended, whose report has two arms. Four or five tries on each make nine."""
    text = (
        "## A heading\n\nSome **words** of advice, as an agent writes them.\n\n- One thing\n- Another\n\n"
        * 35
    )
    ruling = {"by": "model", "status": "passed", "detail": "It does so. " * 12, "quote": "Some words " * 6}
    checks = tuple(
        CaseCheck(name=str(n), expectation=f"It gives advice of kind {n}.", **ruling) for n in range(5)
    )
    reply = Output(path="/reply.md", change="reply", text=text)
    work = Work(request="Advise me. " * 30, workdir="/app", inputs={}, outputs=(reply,))
    for case, number in product(range(count), range(9)):
        arm, repeat = f"candidate-{number % 2 + 1}", number // 2 + 1
        place = Path("rollouts", str(case), arm, str(repeat))
        result = CaseResult(
            case=str(case), arm=arm, repeat=repeat, place=place, held_out=False, checks=checks
        )
        save(folder / place / WORK, work)
        save(folder / place / RESULT, result)


def seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(5))


def seconds_to_open(page: Path) -> float:
    """From starting the browser to a picture of the first screen."""
    files = [f"--user-data-dir={page.with_name('profile')}", f"--screenshot={page.with_suffix('.png')}"]
    return seconds(
        partial(subprocess.run, [*_CHROMIUM, *files, page.as_uri()], capture_output=True, check=True)
    )


def measure(folder: Path) -> None:
    write_atomically(folder / "empty.html", "<!doctype html>")
    empty = seconds_to_open(folder / "empty.html")
    print(f"an empty page opens in {empty:.2f} s")
    for name, scale, cases in (("usual", 1, 0), ("large", 10, 0), ("20 cases", 1, 20), ("200 cases", 1, 200)):
        make_run(folder / name, scale)
        add_cases(folder / name, cases)
        writing = seconds(partial(write_report, folder / name))
        opening = seconds_to_open(page := folder / name / "report.html")
        print(
            f"{name}: {page.stat().st_size / 1000:,.0f} kB, written in {writing:.2f} s, "
            f"opens in {opening:.2f} s, which is {opening / empty:.1f} times the empty page"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, help="Leave the runs and their reports in this folder.")
    with tempfile.TemporaryDirectory() as scratch:
        measure((parser.parse_args().keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
