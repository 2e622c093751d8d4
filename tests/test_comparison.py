"""scripts/compare, on a tiny suite that is laid out as CoEvoSkills is."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny_task as tiny
from tests.batch.task_sets import add_task, outcomes, results

COMPARE = Path(__file__).parents[1] / "scripts/compare"


def follows_the_skill_or_guesses(request):
    if "add-amounts" in request.texts[1]:
        return tiny.USES_THE_SKILL
    return tiny.bash("echo 47 > total.txt") + tiny.done(summary="added them up")


@pytest.mark.thorough
@pytest.mark.usefixtures("configured", "needs_bubblewrap")
def test_one_command_compares_no_skill_with_one_pass_and_with_evolution(model, monkeypatch):
    add_task("sums", suite="checkout/tasks")
    Path("checkout/artifacts/background_docs/sums").mkdir(parents=True)
    model.script(
        researcher=[tiny.NOTHING_TO_FIND],
        generator=[tiny.skill(tiny.IGNORES_BRACKETS)] * 2 + [tiny.skill()],
        fresh_agent=[follows_the_skill_or_guesses],
        referee=[tiny.done(mode="no label")],
    )
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    subprocess.run([COMPARE, "checkout", "1", "--repeats=1"], check=True)

    runs = Path("checkout/coevo-runs")
    assert outcomes(runs / "one-pass") == {"sums/1": "failed"}
    assert outcomes(runs / "evolved") == {"sums/1": "verified"}
    scores = results(*runs.glob("tasks-eval-*"))["scores"]
    passes = {score["arm"]: score["passed"]["count"] for score in scores}
    assert passes == {"none": 0, "one-pass": 0, "evolved": 1}
