"""Runs inside a sandbox, on the image's Python: `python -I run_pytest.py TOOLS TESTS REPORT [OPTION...]`.

Isolated mode, an empty configuration and no plug-in discovery mean that nothing in the working
folder is imported or read unless a test asks for it.
"""

import os
import sys
from pathlib import Path

_PLUGINS = ("no:cacheprovider", "coevo_recorder", "coevo_fixtures", "coevo_selection", "coevo_run_skill")


def prepare(tools: str) -> None:
    sys.dont_write_bytecode = True
    declared = filter(None, os.environ.get("PYTHONPATH", "").split(":"))
    sys.path[:0] = [str(Path(__file__).parent), tools, *declared]
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["CI"] = "true"  # Hypothesis then draws the same examples each time, with no deadline


def run(tests: str, report: str, *options: str) -> int:
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(Path(report).with_name(".hypothesis"))
    import pytest

    plugins = [word for name in _PLUGINS for word in ("-p", name)]
    isolation = ["-c", os.devnull, "--rootdir", tests, "--confcutdir", tests]
    return int(pytest.main([tests, *isolation, *plugins, f"--record={report}", "-q", "--tb=short", *options]))


if __name__ == "__main__":
    prepare(sys.argv[1])
    sys.exit(run(*sys.argv[2:]))
