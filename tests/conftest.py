import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import coevo
from coevo.cli.main import main
from tests import tiny_task
from tests.scripted_model import ScriptedModel

pytest_plugins = ["tests.docker_base", "tests.finished_run", "tests.small_disk"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Shared by all tests and kept between runs, so that each package is downloaded once.
os.environ["XDG_CACHE_HOME"] = str(Path.home() / ".cache" / "coevo-tests")
# Some tests import litellm before coevo does, and it would download these.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"


@pytest.fixture(autouse=True, scope="session")
def _no_agent_of_the_developers(tmp_path_factory):
    """Only the makers' packages can be found. A folder with another copy gives way to links to the rest."""
    agents, folders = {"claude", "codex"}, []
    for folder in map(Path, os.get_exec_path()):
        if any(os.path.lexists(folder / name) for name in agents):
            folders.append(tmp_path_factory.mktemp("path"))
            for entry in folder.absolute().iterdir():
                if entry.name not in agents:
                    (folders[-1] / entry.name).symlink_to(entry)
        else:
            folders.append(folder)
    os.environ["PATH"] = os.pathsep.join(map(str, folders))


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    """No test reads the developer's settings or keys, or writes to the checkout."""
    for name in os.environ:
        if name.endswith("_API_KEY") or (name.startswith("COEVO_") and not name.startswith("COEVO_TEST_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COEVO_SEARCH", "false")
    monkeypatch.setenv("COEVO_TRY_DESCRIPTION", "false")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    """Scripted to get the tiny task right at once, until a test says otherwise."""
    with ScriptedModel() as server:
        server.script(
            generator=[tiny_task.skill()],
            tester=[tiny_task.STRONG_SUITE, tiny_task.DIAGNOSIS],
            fresh_agent=[tiny_task.USES_THE_SKILL],
        )
        yield server


@pytest.fixture
def task(tmp_path):
    return tiny_task.make_task(tmp_path / "task")


@pytest.fixture
def evolve(model, task, tmp_path, needs_bubblewrap):
    def run(task=task, run_dir=tmp_path / "run", on_progress=None, skill=None, **settings):
        chosen = coevo.Settings(**{**model.settings, "sandbox": "bubblewrap", **settings})
        return coevo.evolve(task, chosen, run_dir=run_dir, on_progress=on_progress, skill=skill)

    return run


@pytest.fixture
def configured(model, monkeypatch):
    """Point the command line at the scripted model."""
    for name, value in {**model.settings, "sandbox": "bubblewrap"}.items():
        monkeypatch.setenv(f"COEVO_{name.upper()}", str(value))


@pytest.fixture
def cli(configured):
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def spawn(configured):
    """Start the command line as a process of its own."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "coevo", *map(str, arguments)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
