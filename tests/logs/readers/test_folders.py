import json
import shlex
import shutil
from pathlib import Path

import pytest

from coevo.logs.discovery import read_logs
from tests import agent_logs as logs
from tests import tiny_task as tiny
from tests.agent_logs import REQUEST, harbor_trial, write
from tests.finished_run import MARKUP, restate


def read(*paths):
    return read_logs(map(Path, paths))


def test_a_run_gives_its_workers_conversations_and_none_of_the_testers_words(run):
    generator, rehearsal = read(run.path)
    assert (generator.agent, generator.outcome, generator.skills) == ("coevo-generator", "success", ())
    assert (rehearsal.outcome, rehearsal.skills) == ("success", (run.skill().name,))
    assert generator.request == rehearsal.request == tiny.INSTRUCTION.strip()
    prompts = json.loads((run.trajectories / "generator-1.json").read_text())["steps"]
    assert any(MARKUP in step["message"] for step in prompts if step["source"] == "user")
    heard = [step.feedback or step.text for step in generator.steps if step.kind == "prompt" or step.feedback]
    assert not any(MARKUP in text or "test_sum" in text for text in heard)
    assert {episode.agent for episode in read(run.trajectories)} == {generator.agent, rehearsal.agent}


@pytest.mark.parametrize(("ending", "outcome"), [("failed", "failure"), ("unverified", "unknown")])
def test_a_run_is_the_same_session_in_a_batch_and_however_it_ended(run, ending, outcome):
    before = read(run.path)[0]
    shutil.copytree(restate(run, outcome=ending).path, "batch/runs/sums/1")
    after = read("batch")[0]
    assert (after.id, after.outcome) == (before.id, outcome)


def test_an_evaluation_gives_no_trial_on_a_hidden_instance(cli, model, run):
    hidden = {
        "instances/b/environment/numbers.txt": "4242\n",
        "instances/b/tests/test_it.py": tiny.HIDDEN_TEST,
    }
    task, name = tiny.make_task(Path("sums"), hidden), run.skill().name
    look = tiny.bash(f"cat /coevo/skills/{name}/SKILL.md; cat numbers.txt; echo 30 > total.txt")
    model.script(fresh_agent=[look + tiny.done(summary="done")])
    cli("eval", task, "--skill", run.skill(), "--repeats=1", "--no-labels", "--run-dir=eval")
    assert any("4242" in file.read_text() for file in Path("eval").rglob("trajectory.json"))
    episodes = read("eval")
    assert sorted((each.skills, each.outcome) for each in episodes) == [((), "success"), ((name,), "success")]
    assert not any("4242" in episode.as_text() for episode in episodes)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("problem", "attempt", "others"),
    [({}, "success", []), ({"problem": "it miscounts"}, "failure", ["success", "success"])],
    ids=["reused", "refined"],
)
def test_a_solved_task_gives_the_verdict_on_the_skill_that_was_tried(
    cli, model, finished, task, problem, attempt, others
):
    name, uses = finished.skill.name, tiny.USES_THE_SKILL
    cli("bank", "add", finished.skill, "--bank=bank")
    model.script(
        fresh_agent=[tiny.done(skill=name), tiny.done(**problem) if problem else uses, uses],
        generator=[tiny.skill(body=f"{tiny.BODY}\nCount with care.")],
    )
    cli("solve", task, "--bank=bank", "--run-dir=solving", "--max-mutants=0")
    tried, *evolution = read("solving")
    assert (tried.skills, tried.outcome, tried.request) == ((name,), attempt, tiny.INSTRUCTION.strip())
    assert [episode.outcome for episode in evolution if episode.outcome_source] == others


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
