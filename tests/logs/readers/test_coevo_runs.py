import json
import shutil
from pathlib import Path

import pytest

from coevo.logs.discovery import read_logs
from tests import tiny_task as tiny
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
