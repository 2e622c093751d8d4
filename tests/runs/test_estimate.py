import re
from pathlib import Path

import pytest

from benchmarks.estimates import TASKS, is_inside
from coevo.models.estimate import Estimate, Work
from coevo.settings import Settings
from tests.tiny_task import make_task

WORK = Work("generator", (1_000_000, 2_000_000), (12, 20))
PRICED = Settings(model="openai/m", prices={"openai/m": {"input": 2, "output": 10}})


def test_an_estimate_has_tokens_dollars_and_minutes():
    assert (
        str(Estimate.of([WORK], PRICED)) == "1,000,000 to 2,000,000 tokens, $2.40 to $6.40, 1 to 10 minutes"
    )
    assert str(Estimate.of([WORK.times(4, at_once=2)], PRICED)).endswith("$9.60 to $25.60, 2 to 20 minutes")
    assert str(Estimate.of([WORK.times(0)], PRICED)) == "no call to a model"


def test_one_model_with_no_price_leaves_the_whole_cost_unknown():
    unpriced = Estimate.of([WORK], Settings(model="openai/other"))
    assert "no known price" in str(unpriced + Estimate.of([WORK], PRICED))


def test_most_recordings_fall_inside_their_range():
    inside = list(map(is_inside, TASKS.glob("*/recording")))
    assert sum(inside) > 0.85 * len(inside)


@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_dry_run_grows_with_the_work_and_neither_calls_nor_writes(command, cli, model):
    make_task("suite/a")
    Path("mine").mkdir()
    Path("mine/SKILL.md").write_text("---\nname: mine\ndescription: For totals.\n---\nAdd.")
    flags = [command, "suite", "--dry-run", "--run-dir", "out", *["--skill", "mine"] * (command == "eval")]
    told = [
        re.search(r"([\d,]+) tokens, no known price, ", cli(*flags, "--repeats", n).output) for n in (1, 10)
    ]
    once, ten_times = (int(most[1].replace(",", "")) for most in told)
    assert ten_times == 10 * once > 0
    assert (model.requests, Path("out").exists()) == ([], False)
