import shlex
from pathlib import Path

import pytest

from coevo.logs.discovery import read_logs
from tests import agent_logs as logs
from tests.agent_logs import REQUEST, harbor_trial, write


def read(*paths):
    return read_logs(map(Path, paths))


@pytest.mark.parametrize(
    ("reward", "outcome"), [(1, "success"), (0.8, "failure"), (0, "failure"), (None, "unknown")]
)
def test_a_harbor_trial_is_one_session_with_its_reward(reward, outcome):
    forms = {
        "trajectory.json": logs.atif(),
        "codex.txt": logs.codex_printed(),
        "sessions/2026/rollout.jsonl": logs.codex(skill="ports"),
    }
    harbor_trial("job/trial", reward, forms)
    write("job/trial/verifier/log.jsonl", logs.claude_code("hidden"))
    [episode] = read("job")
    assert (episode.agent, episode.skills, episode.outcome) == ("codex", ("ports",), outcome)
    assert episode.outcome_source == (None if reward is None else "reward")


@pytest.mark.parametrize(
    ("name", "command"), [("codex", "codex exec --json --"), ("claude-code", "claude -p")]
)
def test_what_an_agent_printed_gets_its_request_from_its_command_line(name, command):
    turns = [{**turn, "session_id": turn.pop("sessionId")} for turn in logs.claude_code()[2:]]
    trial = harbor_trial("trial", 1, {f"{name}.txt": logs.codex_printed() if name == "codex" else turns})
    (trial / "agent/command-1").mkdir()
    (trial / "agent/command-1/command.txt").write_text(f"{command} {shlex.quote(REQUEST)} 2>&1 | tee log")
    [episode] = read(trial)
    assert (episode.agent, episode.request, episode.started.year) == (name, REQUEST, 2026)
    assert [(step.feedback, step.failed) for step in episode.steps[1:3]] == [
        ("connection refused", True),
        ("ready", False),
    ]


def test_without_its_command_line_the_request_comes_from_the_trajectory():
    word = "tr0ub4dor" + "x9"
    printed = logs.codex_printed(commands=[(f"./login {word}", "ready", 0)])
    forms = {"codex.txt": printed, "trajectory.json": logs.atif(request=f"Log in with PASSWORD={word}")}
    [episode] = read(harbor_trial("trial", 1, forms))
    assert (episode.agent, episode.request.startswith("Log in with")) == ("codex", True)
    assert "./login" in episode.as_text()
    assert word not in episode.as_text()


def test_a_damaged_trajectory_does_not_cost_what_the_agent_printed():
    trial = harbor_trial("trial", 1, {"codex.txt": logs.codex_printed()})
    (trial / "agent/trajectory.json").write_text('{\n"schema_version": "ATIF-v1.2",, }')
    [episode] = read(trial)
    assert (episode.agent, episode.request, episode.outcome) == ("codex", "", "success")


def test_a_reward_outside_the_named_path_is_not_read():
    trial = harbor_trial("trial", 1, {"trajectory.json": logs.atif()})
    assert read(trial / "agent")[0].outcome == "unknown"
