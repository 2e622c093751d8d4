from dataclasses import dataclass

import pytest

from coevo.harness.case import Case
from coevo.harness.harness import Harness
from coevo.harness.rollout import Trace
from coevo.harness.work import work_of
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo.task.model import Task
from tests.tiny_task import make_task

INPUTS = {"kept.txt": "same\n", "a/edited.txt": "old\ntoken-value\n", "gone.txt": "bye\n"}


@dataclass
class Shell:
    command: str
    reply: str = "Done."

    def needs(self, skill):
        return {}

    def run(self, case, sandbox, skill):
        return Trace(sandbox.run(self.command), reply=self.reply)


@pytest.mark.parametrize("whose", ["the case's", "the task's"])
def test_work_is_shown_alike_whoever_brought_the_inputs(whose, tmp_path, monkeypatch, needs_bubblewrap):
    monkeypatch.setenv("TOKEN", "token-value")
    task, case = Task.blank(tmp_path), Case("Edit.", {f"/app/{n}": t.encode() for n, t in INPUTS.items()})
    if whose == "the task's":
        files = {f"environment/{name}": text for name, text in {**INPUTS, "numbers.txt": None}.items()}
        task, case = load_task(make_task(tmp_path / "task", files)), Case("Edit.")
    harness = Harness(task, Settings(sandbox="bubblewrap", secrets="TOKEN"), tmp_path / "scratch").on(case)
    agent = Shell("echo new > a/edited.txt; rm gone.txt; echo hello > made.txt")
    with harness.temporary_rollout(agent, None) as rollout:
        work = work_of(harness, rollout)

    assert work.inputs == {**INPUTS, "a/edited.txt": "old\n[hidden]\n"}
    assert [(output.path, output.change) for output in work.outputs] == [
        ("a/edited.txt", "modified"),
        ("made.txt", "added"),
        ("gone.txt", "deleted"),
        ("/reply.md", "reply"),
    ]
    assert work.outputs[0].text.endswith("-old\n-[hidden]\n+new\n")


def test_a_file_in_a_dot_folder_is_an_output_if_the_reply_names_it(tmp_path, needs_bubblewrap):
    harness = Harness(Task.blank(tmp_path), Settings(sandbox="bubblewrap"), tmp_path / "scratch")
    agent = Shell(
        "mkdir .agents .cache; echo a > .agents/notes.md; echo b > .cache/b", "See .agents/notes.md."
    )
    with harness.temporary_rollout(agent, None) as rollout:
        assert list(harness.outputs_of(rollout.snapshot)) == ["/app/.agents/notes.md"]
