import subprocess
import sys


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "coevo", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_commands_that_call_no_model_import_no_heavy_library(evolve, task):
    heavy = {"litellm", "langgraph", "distributed"}
    assert imported_by("--help") & {"click", "pydantic", "rich", *heavy} == {"click"}
    assert not imported_by("check", task) & heavy
    assert not imported_by("export", evolve(one_pass=True).run_dir, "--to", "skills") & heavy
