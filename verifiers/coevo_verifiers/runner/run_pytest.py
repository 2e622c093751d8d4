"""Runs inside a sandbox, on the image's Python: `python -I run_pytest.py TOOLS TESTS REPORT [OPTION...]`.

Isolated mode, an empty configuration and no plug-in discovery mean that nothing in the working
folder is imported or read unless a test asks for it.
"""

import gc
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_FOR_DEBUGGING = ("debugging", "pastebin", "setuponly", "setupplan", "stepwise")
_UNUSED = ("cacheprovider", "doctest", *_FOR_DEBUGGING, "unraisableexception")


def prepare(tools: str) -> None:
    sys.dont_write_bytecode = True
    declared = filter(None, os.environ.get("PYTHONPATH", "").split(":"))
    sys.path[:0] = [str(Path(__file__).parent), tools, *declared]
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["CI"] = "true"  # Hypothesis then draws the same examples each time, with no deadline
    # A run starts pytest many times, and collecting garbage among its modules is a good part of each start.
    gc.disable()
    importlib.import_module("coevo_plugin")  # and with it pytest
    # Pytest would import these as it starts, and so again in each fork.
    for name in getattr(sys.modules["_pytest.config"], "default_plugins", ()):
        if name not in _UNUSED:
            importlib.import_module(f"_pytest.{name}")
    gc.freeze()
    gc.enable()


def run(tests: str, report: str, *options: str, plugin: object = None) -> int:
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(Path(report).with_name(".hypothesis"))
    import pytest

    unused = [f"-pno:{name}" for name in _UNUSED]
    isolation = ["-c", os.devnull, "--rootdir", tests, "--confcutdir", tests]
    arguments = [tests, *isolation, *unused, f"--record={report}", "-q", "--tb=short", *options]
    return int(pytest.main(arguments, plugins=[sys.modules["coevo_plugin"], *filter(None, [plugin])]))


def leave(status: int) -> NoReturn:
    """Python's own exit would first take every module apart."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(status)


if __name__ == "__main__":
    prepare(sys.argv[1])
    leave(run(*sys.argv[2:]))
