"""How the time of a run grows with the number of its tests.

    python -m benchmarks.suite_size [--tests 50 500] [--repeats 3]

The tests' tiny task goes through the whole loop under bubblewrap, with a loopback model that answers at once
with a suite of that size, in one file. Times are by the clock, without imports, and are medians.
"""

import argparse
import statistics
import time

import coevo
from coevo.store import temporary_folder
from tests import tiny_task
from tests.scripted_model import ScriptedModel


def seconds(model: ScriptedModel, tests: int) -> float:
    suite = tiny_task.suite(**{f"total_{n}": f"total + {n} == {tiny_task.RIGHT} + {n}" for n in range(tests)})
    model.script(generator=[tiny_task.skill()], tester=[suite], fresh_agent=[tiny_task.USES_THE_SKILL])
    with temporary_folder() as folder:
        task, settings = (
            tiny_task.make_task(folder / "task"),
            coevo.Settings(**model.settings, sandbox="bubblewrap"),
        )
        started = time.monotonic()
        result = coevo.evolve(task, settings, run_dir=folder / "run")
        assert (result.outcome, result.tests_passed) == ("verified", tests)
        return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tests", type=int, nargs=2, default=[50, 500])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with ScriptedModel() as model:
        seconds(model, 1)
        rounds = [[seconds(model, tests) for tests in options.tests] for _ in range(options.repeats)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"{options.tests[0]} tests: {small:.1f} s. {options.tests[1]} tests: {large:.1f} s.")
    print(f"The ratio is {large / small:.1f}.")


if __name__ == "__main__":
    main()
