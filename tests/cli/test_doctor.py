import json
import re

import pytest


def test_doctor_finds_the_sandbox_and_calls_no_model(cli, model):
    ran = cli("doctor", "--json")
    assert [(found["name"], found["ok"]) for found in json.loads(ran.stdout)] == [
        ("bubblewrap", True),
        ("model", True),
        ("claude-code", True),
        ("codex", True),
    ]
    assert re.search(r"Claude Code \d+\.\d+.*Codex \d+\.\d+", ran.stdout, re.DOTALL)
    assert (ran.exit_code, model.requests) == (0, [])


def test_a_missing_agent_is_named_and_does_not_fail_the_doctor(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("COEVO_CODEX_PROGRAM", str(tmp_path / "absent"))
    ran = cli("doctor")
    assert (ran.exit_code, "--  codex       Optional. COEVO_CODEX_PROGRAM is" in ran.stdout) == (0, True)


@pytest.mark.thorough
def test_doctor_says_how_to_mend_a_machine_with_no_sandbox(spawn, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    process = spawn("doctor", "--sandbox", "auto")
    shown, _ = process.communicate()
    assert process.returncode == 3
    assert "apt-get install bubblewrap" in shown
    assert "docker info" in shown
