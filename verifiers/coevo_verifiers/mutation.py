"""Running one suite on many damaged outputs, with the verdicts that a fresh sandbox for each would give."""

import pickle
import shlex
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from coevo_verifiers.box import VERDICTS, Box
from coevo_verifiers.suite import Pytest, Report

MOUNT = "/coevo/mutants"
RUN_SECONDS = 60.0
_RUNS = f"{VERDICTS}/mutants"

Damage = Mapping[str, bytes | None]
"""New contents by absolute path in the sandbox. None removes the file."""


def try_mutants(
    open_box: Callable[[Path], AbstractContextManager[Box]],
    pytest: Pytest,
    tests: str,
    damages: Sequence[Damage],
    options: Sequence[str] = (),
    stop_at_first: bool = False,
    seconds: float = RUN_SECONDS,
    scratch: Path | None = None,
) -> list[Report]:
    """The suite's report on each damage. No two that are empty share an interpreter, or its hash seed.

    `open_box(folder)` gives a fresh sandbox with the outputs and the suite in it, and `folder`, which is
    made in `scratch`, at `MOUNT`. `seconds` limits each run.
    """
    for path in chain(*damages):
        if not path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise ValueError(f"{path!r} is not an absolute path in the sandbox")
    reports: list[Report] = []
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for number, damage in enumerate(damages):
            Path(folder, f"{number:09}").write_bytes(pickle.dumps(dict(damage), protocol=4))  # for Python 3.8
        server = [pytest.python, "-I", f"{pytest.runner}/run_mutants.py", pytest.python, pytest.tools, tests]
        options = [*options, "-x"] if stop_at_first else options
        while len(reports) < len(damages):
            command = shlex.join([*server, MOUNT, _RUNS, str(len(reports)), str(seconds), *options])
            with open_box(Path(folder)) as box:
                reports += _serve(box, command)
    return reports


def _serve(box: Box, command: str) -> list[Report]:
    """At least one report. The sandbox's limits count against a run only if it had them to itself."""
    ran = box.run(command)
    try:
        runs = TypeAdapter(list[tuple[str, str, str]]).validate_json(box.read(_RUNS)["runs.json"].text)
    except (KeyError, ValidationError):
        runs = []
    return [Report.of(*run) for run in runs or [("", ran.output, ran.status)]]
