import subprocess
import sys

_RUN_AND_LIST_MODULES = """
import sys
from coevo.cli.main import main
try:
    main()
finally:
    print(*sys.modules)
"""


def imported_by(*arguments):
    command = [sys.executable, "-c", _RUN_AND_LIST_MODULES, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(ran.stdout.splitlines()[-1].split())


def test_commands_that_call_no_model_import_no_heavy_library(run, task):
    heavy = {"litellm", "langgraph", "distributed"}
    assert imported_by("--help") & {"click", "pydantic", "rich", *heavy} == {"click"}
    assert not imported_by("check", task) & heavy
    assert not imported_by("export", run.path, "--to", "skills") & heavy


def test_a_run_with_no_bank_imports_nothing_of_the_bank_the_logs_or_learning(configured, run, task):
    imported = imported_by("evolve", task, "--skill", run.skill(), "--one-pass", "--run-dir", "plain")
    assert {"coevo.api", "coevo.engine.graph"} <= imported
    assert not imported & {"coevo.bank", "coevo.logs", "coevo.learning"}
