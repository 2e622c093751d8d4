import pytest

from tests import agent_logs as logs
from tests.logs.reading import episode_of


def test_each_command_of_a_codex_script_is_a_step_with_its_own_status():
    read_it = logs.codex_ran("a", "cat SKILL.md", "Do it so.", 0, "file:///app/my%20skills/tides")
    script = logs.codex_script(
        "c", "for (c of cs) tools.exec_command(c)", read_it, logs.codex_ran("b", "x", "", 127)
    )
    episode = episode_of(logs.codex(commands=()) + script)
    assert [step.failed for step in episode.steps if step.kind == "action"] == [False, True]
    assert episode.skills == ("tides",)


@pytest.mark.parametrize(
    ("code", "ending"), [("tools.apply_patch(p)", "completed"), ("tools.exec_command(c); nil()", "failed")]
)
def test_a_codex_script_that_does_more_than_run_commands_is_a_step_too(code, ending):
    script = logs.codex_script("c", code, logs.codex_ran("a", "ls", "", 0), ending=ending)
    kept, _ = episode_of(logs.codex(commands=()) + script).steps[-2:]
    assert (kept.text, kept.failed) == (f"input: {code}", ending == "failed")


def test_a_codex_command_that_fails_after_its_call_has_returned_is_one_failed_step():
    call = logs.codex_item("function_call", name="exec_command", arguments='{"cmd": "make"}', call_id="c")
    running = logs.codex_item("function_call_output", call_id="c", output="Process running with session ID 4")
    episode = episode_of([*logs.codex(commands=()), call, running, logs.codex_ran("c", "make", "No rule", 2)])
    assert [(step.feedback, step.failed) for step in episode.steps if step.tool] == [("No rule", True)]
