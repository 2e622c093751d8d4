"""The memory and time that importing takes, as a log grows.

python -m benchmarks.log_size [--megabytes 5 500]

Each log is one session of commands with 5 kB of output each. Each import is a process of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import agent_logs

_IMPORT = (sys.executable, "-m", "coevo", "logs", "import")
_OUTPUT = "row 17 of orders.csv: 4 units shipped to depot 9\n" * 100


def write_log(file: Path, form: str, megabytes: int) -> None:
    log = getattr(agent_logs, form)
    opening = len(log(commands=())) - 1
    with agent_logs.write(file, log()[:opening]).open("a") as stream:
        while (size := stream.tell()) < megabytes * 10**6:
            records = log(commands=[(f"tail -c {size} orders.csv", _OUTPUT, 0)])[
                opening - 2 * ("gemini" in form) : -1
            ]
            stream.writelines(json.dumps(record).replace('"m2"', f'"m{size}"') + "\n" for record in records)


def measure(file: Path, bank: Path) -> tuple[float, float]:
    """Peak megabytes, and seconds of CPU."""
    command = [*_IMPORT, file, "--bank", bank, "--user=benchmark", "--no-labels"]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The import of {file} failed.")
    return usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[5, 500])
    sizes = parser.parse_args().megabytes
    for form in ("claude_code", "codex", "gemini_cli"):
        peaks = []
        for megabytes in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                write_log(file := Path(scratch, "log.jsonl"), form, megabytes)
                peak, seconds = measure(file, Path(scratch, "bank"))
                [episode] = Path(scratch, "bank", "logs").iterdir()
                peaks.append(peak)
                print(
                    f"{form}, {megabytes} MB: peak {peak:.0f} MB ({peak / peaks[0]:.2f} of the first), "
                    f"{seconds:.1f} s of CPU, episode {episode.stat().st_size / 1000:.0f} kB"
                )


if __name__ == "__main__":
    main()
