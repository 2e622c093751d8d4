import json
from pathlib import Path

from coevo.task.load import load_task
from coevo.task.task_set import find_tasks
from tests.task.test_inline_task import fill
from tests.tiny_task import make_task

USUAL = ["README.md", "LICENSE", ".gitignore", "Thumbs.db", "examples/README.md", "examples/a/expected/t.txt"]
USUAL += ["instances/b/environment/numbers.txt", "run/.lock", "run/run.json"]
STRAY = ["Dockerfile", "examples/a/inputs/n.txt", "examples/notes.txt", "instances/b/instructions.md"]
NAMED = "Dockerfile, examples/a/inputs/, examples/notes.txt, instances/b/instructions.md."


def test_check_and_a_dry_run_name_what_is_not_read(cli, tmp_path):
    task = make_task(tmp_path / "task", dict.fromkeys([*USUAL, *STRAY], "1"))
    checked = cli("check", task)
    assert (checked.exit_code, f"does not read them: {NAMED}" in checked.stdout) == (0, True)
    forecast = json.loads(cli("evolve", task, "--dry-run", "--model", "openai/m", "--json").stdout)
    assert forecast["warnings"][0].endswith(NAMED)


def test_what_is_not_read_leaves_the_digest_alone(tmp_path):
    before = load_task(task := make_task(tmp_path / "task")).digest()
    assert load_task(fill(task, {"data.csv": "1"})).digest() == before


def test_the_bundled_tasks_have_nothing_ignored():
    assert {load_task(task).ignored for task in find_tasks(Path(__file__).parents[2] / "tasks")} == {()}
