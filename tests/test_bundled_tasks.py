"""The tasks that come with coevo, and their recordings."""

from pathlib import Path

import pytest

import coevo
from coevo.harness.probes.findings import PROBES
from coevo.harness.task_audit import audit
from coevo.runs.recording import read_recording, replaying
from coevo.task.load import load_task
from coevo.task.task_set import find_tasks

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("needs_bubblewrap")]

TASKS = find_tasks(Path(__file__).parents[1] / "tasks")


@pytest.fixture
def machine(request, path):
    if load_task(path).environment.services:
        return coevo.Settings(**request.getfixturevalue("with_database"), max_mutants=1)
    return coevo.Settings(sandbox="bubblewrap")


@pytest.mark.parametrize("path", TASKS, ids=lambda path: path.name)
def test_the_hidden_tests_pass_the_solution_and_no_wrong_one(path, machine):
    if (task := load_task(path)).hidden_tests:
        wrong = [folder.name for folder in (path / "solution/wrong").iterdir()]
        assert len(wrong) >= 3
        assert "hard-coded" in wrong
    assert audit(task, machine).problems == ()


@pytest.mark.parametrize("path", [p for p in TASKS if (p / "recording").exists()], ids=lambda path: path.name)
def test_a_recording_replays_to_its_recorded_end(path, machine):
    ending = {"outcome", "revisions", "oracle_calls"}
    result = coevo.evolve(path, replaying(path / "recording", machine))
    recording = read_recording(path / "recording")
    assert result.model_dump(include=ending) == recording.model_dump(include=ending)
    assert tuple(feedback.words for feedback in result.feedback) == recording.feedback
    assert [check for check in result.checks if check.name in PROBES and check.status == "failed"] == []
    if load_task(path).environment.services:  # a fresh copy of which the exported skill must work against
        exported = coevo.export(result.run_dir, "skills", with_inputs=True)
        assert coevo.run_tests(exported, machine, no_model=True).by_code.rate == 1
