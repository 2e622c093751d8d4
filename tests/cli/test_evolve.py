import json
import re

import pytest

from tests.scripted_model import Refusal
from tests.tiny_task import IGNORES_BRACKETS, skill


@pytest.mark.thorough
def test_evolve_prints_plain_progress_when_piped_and_says_how_to_install(cli, task):
    ran = cli("evolve", task, "--run-dir", "run")
    assert ran.exit_code == 0
    assert "coevo export run --to .claude/skills" in ran.stdout
    assert "\x1b" not in ran.output
    assert not re.search(r"^(trial|vet|rehearse|examine)", ran.stderr, re.MULTILINE)
    found = re.findall(r"^ *\d+:\d\d  (\S.*)", ran.stderr, re.MULTILINE)
    assert {"Version 1 of the skill add-amounts is ready.", "It passes 1 of 1 tests."} < set(found)
    assert "The hidden tests pass version 1." in found
    assert re.search(r"\d    asking the hidden tests \(\d+ tokens\)", ran.stderr)
    spent = re.search(r"  spend +(.*)", ran.stdout)[1].split(", ")
    assert sorted(spent) == ["fresh agent 100", "generator 100", "tester 100"]
    assert "appeals" not in ran.stdout

    assert "but not its inputs" in cli("export", "run", "--to", "skills").stderr
    assert cli("check", "skills/add-amounts", "--run", "--task", "run").exit_code == 0


def test_json_is_one_document_and_a_failed_run_has_status_1(cli, task, model):
    model.script(generator=[skill(IGNORES_BRACKETS)])
    ran = cli("evolve", task, "--max-revisions", 0, "--json")
    assert (ran.exit_code, json.loads(ran.stdout)["outcome"]) == (1, "failed")


def test_a_refused_key_ends_at_once_with_status_3_and_the_run_can_go_on(cli, task, model):
    model.script(generator=[Refusal(401), skill()])
    ran = cli("evolve", task, "--run-dir", "run")
    assert (ran.exit_code, len(model.asked("generator"))) == (3, 1)
    *_, cause, advice = ran.stderr.splitlines()
    assert "OPENAI_API_KEY" in cause
    assert advice == "The run is saved. Go on with: coevo resume run"
    assert cli("resume", "run").exit_code == 0


@pytest.mark.thorough
def test_a_cap_has_status_1_and_resume_takes_a_higher_one(cli, task):
    ran = cli("evolve", task, "--run-dir", "run", "--max-tokens-total", 1)
    assert ran.exit_code == 1
    assert ran.stdout.count("--max-tokens-total") == 1
    assert ran.stdout.endswith("To go on, raise the cap and run coevo resume run\n")
    assert cli("resume", "run", "--max-tokens-total", 9999).exit_code == 0


def test_a_bad_task_has_status_2_with_file_and_cause_before_any_call(cli, task, model, tmp_path):
    (task / "task.toml").write_text("[verifier]\ntimeout_sec = 'soon'")
    ran = cli("evolve", task)
    assert (ran.exit_code, model.requests) == (2, [])
    assert f"{task / 'task.toml'}: verifier.timeout_sec" in ran.stderr
    assert not (tmp_path / "coevo-runs").exists()


@pytest.mark.parametrize("command", [["resume", "."], ["export", ".", "--to", "skills"]])
def test_a_folder_that_is_no_run_has_status_2(cli, command):
    ran = cli(*command, "--json")
    assert ran.exit_code == 2
    assert "not a run folder" in json.loads(ran.stdout)["error"]
