"""Consulting a task's hidden tests, and telling their verdict from their failure to run."""

import json
import math
import re
from collections.abc import Callable, Collection

from pydantic import BaseModel

from coevo_verifiers.suite import TESTS, VERDICTS, Pytest, Sandbox

SCRIPT = "test.sh"
SEAL_FILE = "sealed.json"

_REWARD_FILES = ("reward.json", "reward.txt")
# Many scripts install their test runner as they go, and write a reward of 0 if that fails.
_SET_UP_FAILED = re.compile(
    r"(?m)^.*(\b(pytest|uvx?|pip3?|python3?): (command )?not found|No module named '?pytest"
    r"|Could not resolve|Temporary failure (in name resolution|resolving)|No matching distribution found"
    r"|error: Failed to (fetch|download)).*$"
)
_SUMMARY = re.compile(r"\b\d+ (passed|failed|errors?)\b.* in [\d.]+s")
_REPORTS = re.compile(r"(?m)^=+ (FAILURES|ERRORS|short test summary info) =+$")
_NEXT_TRACEBACK = re.compile(r"(?m)^(?:_+ [^_ ].* _+|=+ .* =+|.*Traceback \(most recent call last\):)$")
_FRAME = re.compile(r'(?m)File "([^"]+)", line \d+|^(?:SKIPPED \[\d+\] )?(\S+\.py):\d+: ')
_MISSING_PREFIX = r"(?:E? *ModuleNotFoundError|SKIPPED .*|\S*python[\d.]*)"
_MISSING = re.compile(rf"(?m)^{_MISSING_PREFIX}: No module named '?([\w.]+)")
_INSTALLED = re.compile(r"^<|.*(?:[-/]packages|/test-tools|/lib/python[\d.]+)/(\w+)")
_KIND = r"(?:\w*module|package|library|extension)"
_USED = re.compile(r"\b(?:us(?:e|es|ing)|with|via|by|from) (?:the |a )?(?:Python(?:'s)? )?$", re.IGNORECASE)


class OracleError(Exception):
    """The hidden tests could not run. The message may quote them, so it is for the person alone."""


class OracleResult(BaseModel, frozen=True):
    """For the person, after the run. The loop gets a receipt."""

    reward: float | None
    """None if the tests could not run."""
    log: str
    threshold: float = 1

    @property
    def passed(self) -> bool:
        return self.reward is not None and self.threshold <= self.reward <= 1


class _MissingDependency(OracleResult):
    """The tests lack a module. No control could show that, as they may import it only once there is work."""


def run_script(sandbox: Sandbox, folder: str, instruction: str, names: Collection[str]) -> OracleResult:
    """Harbor's protocol: the verdict is the reward file, never the exit status."""
    ran = sandbox.run(f"mkdir -p {VERDICTS} && bash {folder}/{SCRIPT}")
    # Whatever else the script left there may be too large to read.
    others = " ".join(f"! -name {name}" for name in _REWARD_FILES)
    sandbox.run(f"find {VERDICTS} -mindepth 1 -maxdepth 1 {others} -exec rm -rf {{}} +")
    files = sandbox.read(VERDICTS)
    reward = next((_reward(files[name].text) for name in _REWARD_FILES if name in files), None)
    log = ran.output
    if reward is None:
        return OracleResult(reward=None, log=f"{log}\n{SCRIPT} wrote no readable reward ({ran.status})")
    if reward != 1 and not _SUMMARY.search(log) and (cause := _SET_UP_FAILED.search(log)):
        return OracleResult(reward=None, log=f"{log}\n{SCRIPT} could not set itself up: {cause[0]}")
    if reward != 1 and (lacking := _missing_dependency(log, instruction, names)):
        return lacking
    return OracleResult(reward=reward, log=log)


def run_pytest_files(sandbox: Sandbox, pytest: Pytest, request: str, names: Collection[str]) -> OracleResult:
    report = pytest.run(sandbox, TESTS, "-rfEs")  # with the reasons for skips
    if not report.passed and (lacking := _missing_dependency(report.log, request, names)):
        return lacking
    uncollected = "\n".join(result.message for result in report.results if result.status == "uncollected")
    is_malformed = "SyntaxError" in uncollected and f"{TESTS}/" in uncollected
    if problem := "they have a syntax error" if is_malformed else report.problem:
        return OracleResult(reward=None, log=f"{report.log}\nThe hidden tests could not run: {problem}")
    return OracleResult(reward=report.passing / len(report.results), log=report.log)


def with_control(on_result: Callable[[], OracleResult], control: Callable[[], OracleResult]) -> OracleResult:
    """A result that is a verdict. If the tests cannot run, a control on untouched inputs shows why."""
    first = on_result()
    if first.reward is not None:
        return first
    if (untouched := first if isinstance(first, _MissingDependency) else control()).reward is None:
        raise OracleError(untouched.log)
    second = on_result()
    return second if second.reward is not None else OracleResult(reward=0, log=second.log)


def _reward(text: str) -> float | None:
    """A number, or an object of named rewards, of which `reward` counts or else the least."""
    try:
        value = json.loads(text) if text.lstrip().startswith("{") else float(text)
        if isinstance(value, dict):
            value = value["reward"] if "reward" in value else min(map(float, value.values()))
        return float(value) if math.isfinite(float(value)) else None
    except (ValueError, TypeError):
        return None


def _missing_dependency(log: str, instruction: str, names: Collection[str]) -> _MissingDependency | None:
    """Finds a module that the task does not ask for, and that was missed while none of the work's code ran.

    `names` are those of the tests' own files.
    """
    reported = log
    if _SUMMARY.search(log):  # a script's set-up may try an import before it installs the module
        reported = log[reports.start() :] if (reports := _REPORTS.search(log)) else ""
    for traceback in _NEXT_TRACEBACK.split(reported):
        files = map("".join, _FRAME.findall(traceback))
        missing = [module for module in _MISSING.findall(traceback) if not asks_for(instruction, module)]
        if missing and not any(_is_work(file, instruction, names) for file in files):
            problem = f"they import {missing[0]}, which is not installed. List it in tests/requirements.txt "
            problem += f"or, if it is the work, name it in the instruction as {missing[0]}.py"
            return _MissingDependency(reward=None, log=f"{log}\nThe hidden tests could not run: {problem}")
    return None


def asks_for(instruction: str, module: str) -> bool:
    """Whether the instruction names it as code to be made. `config.yaml` and `use pandas` do not."""
    text = re.sub(r"""[`'"*]""", "", instruction)
    if "." in module and module in text:
        return True
    name = rf"(?<![\w.-])(?:{'|'.join(map(re.escape, module.split('.')))})\b"
    as_code = rf"{name}(?:\.(?:pyx?|so|c)\b|/(?![\w*]*\.(?!py)\w))"
    as_code += rf"|(?:\bimport|-m) {name}|\bfrom {name}\S* import\b"
    in_words = rf"\b{_KIND},? (?:called |named )?{name}|{name} (?:Python )?{_KIND}\b"
    in_words += rf"|\b(?:implement|build|compile|install) {name}"
    lead_ins = (text[: found.start()] for found in re.finditer(in_words, text, re.IGNORECASE))
    return bool(re.search(as_code, text)) or not all(map(_USED.search, lead_ins))


def _is_work(file: str, instruction: str, names: Collection[str]) -> bool:
    if installed := _INSTALLED.match(file):
        return bool(installed[1]) and asks_for(instruction, installed[1])
    is_test = file.lstrip("./").startswith(f"{TESTS[1:]}/")
    return not is_test and not any(f"/{file}".endswith(f"/{name}") for name in names)
