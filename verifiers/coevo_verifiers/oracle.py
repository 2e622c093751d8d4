"""Consulting a task's hidden tests, and telling their verdict from their failure to run."""

import json
import math
import re
from collections.abc import Callable, Collection

from pydantic import BaseModel, ConfigDict

from coevo_verifiers.box import TESTS, VERDICTS, Box
from coevo_verifiers.dependencies import PYTEST_SUMMARY, missing_dependency
from coevo_verifiers.suite import Pytest

SCRIPT = "test.sh"
SEAL_FILE = "sealed.json"

_REWARD_FILES = ("reward.json", "reward.txt")
# Many scripts install their test runner as they go, and write a reward of 0 if that fails.
_SET_UP_FAILED = re.compile(
    r"^.*(\b(pytest|uvx?|pip3?|python3?): (command )?not found|No module named '?pytest"
    r"|Could not resolve|Temporary failure (in name resolution|resolving)|No matching distribution found"
    r"|error: Failed to (fetch|download)).*$",
    re.MULTILINE,
)


class OracleError(Exception):
    """The hidden tests could not run. The message may quote them, so it is for the person alone."""


class Judgement(BaseModel):
    """For the person, after the run. The loop gets a receipt."""

    model_config = ConfigDict(frozen=True)

    reward: float | None
    """None if the tests could not run."""
    log: str

    @property
    def passed(self) -> bool:
        return self.reward == 1


class _Lacking(Judgement):
    """The tests lack a module. No control could show that, as they may import it only once there is work."""


def run_script(
    box: Box, folder: str = TESTS, instruction: str = "", names: Collection[str] = ()
) -> Judgement:
    """Harbor's protocol: the verdict is the reward file, never the exit status.

    `names` are those of the tests' own files.
    """
    ran = box.run(f"mkdir -p {VERDICTS} && bash {folder}/{SCRIPT}")
    # Whatever else the script left there may be too large to read.
    others = " ".join(f"! -name {name}" for name in _REWARD_FILES)
    box.run(f"find {VERDICTS} -mindepth 1 -maxdepth 1 {others} -exec rm -rf {{}} +")
    files = box.read(VERDICTS)
    reward = next((_reward(files[name].text) for name in _REWARD_FILES if name in files), None)
    if reward is None:
        return Judgement(reward=None, log=f"{ran.output}\n{SCRIPT} wrote no readable reward ({ran.status})")
    if reward != 1 and not PYTEST_SUMMARY.search(ran.output) and (cause := _SET_UP_FAILED.search(ran.output)):
        return Judgement(reward=None, log=f"{ran.output}\n{SCRIPT} could not set itself up: {cause[0]}")
    if reward != 1 and (module := missing_dependency(ran.output, instruction, names)):
        return _lacking(module, ran.output)
    return Judgement(reward=reward, log=ran.output)


def run_pytest_files(box: Box, pytest: Pytest, instruction: str, names: Collection[str] = ()) -> Judgement:
    report = pytest.run(box, TESTS, "-rfEs")  # with the reasons for skips
    if not report.passed and (module := missing_dependency(report.log, instruction, names)):
        return _lacking(module, report.log)
    uncollected = "\n".join(result.message for result in report.results if result.status == "uncollected")
    if "SyntaxError" in uncollected and f"{TESTS}/" in uncollected:
        problem = "they have a syntax error"
    elif report.problem:
        problem = report.problem
    else:
        return Judgement(reward=report.passing / len(report.results), log=report.log)
    return Judgement(reward=None, log=f"{report.log}\nThe hidden tests could not run: {problem}")


def settle(on_result: Callable[[], Judgement], on_untouched: Callable[[], Judgement]) -> Judgement:
    """A judgement that is a verdict. If the tests cannot run, a control shows whose fault that is."""
    first = on_result()
    if first.reward is not None:
        return first
    if (control := first if isinstance(first, _Lacking) else on_untouched()).reward is None:
        raise OracleError(control.log)
    second = on_result()
    return second if second.reward is not None else Judgement(reward=0, log=second.log)


def _lacking(module: str, log: str) -> Judgement:
    return _Lacking(
        reward=None,
        log=f"{log}\nThe hidden tests could not run: they import {module}, which is not installed. List it "
        f"in tests/requirements.txt or, if it is the work, name it in the instruction as {module}.py",
    )


def _reward(text: str) -> float | None:
    """A number, or an object of named rewards, of which `reward` counts or else the least."""
    try:
        value = json.loads(text) if text.lstrip().startswith("{") else float(text)
        if isinstance(value, dict):
            value = value["reward"] if "reward" in value else min(map(float, value.values()))
        return float(value) if math.isfinite(float(value)) else None
    except (ValueError, TypeError):
        return None
