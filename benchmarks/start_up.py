"""How long the command line takes to start, beside an interpreter that does nothing.

python -m benchmarks.start_up [--repeats 21]

The commands take turns. The time is CPU time, which other work on the machine disturbs least.
"""

import argparse
import resource
import statistics
import subprocess
import sys
from pathlib import Path

COEVO = str(Path(sys.executable).with_name("coevo"))
TASK = str(Path(__file__).parents[1] / "tasks" / "bank-reconciliation")
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "coevo --help": [COEVO, "--help"],
    "coevo check TASK": [COEVO, "check", TASK],
}


def seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=21)
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(parser.parse_args().repeats)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"{name:<18}{median * 1000:5.0f} ms {median / medians[0]:5.1f} times")


if __name__ == "__main__":
    main()
