import pytest

from coevo import InputError
from coevo.task.task_set import find_tasks
from tests.tiny_task import make_task


def lay_out(folder, *names):
    make_task(
        folder, {"instruction.md": None, "environment/numbers.txt": None} | dict.fromkeys(names, ""), False
    )


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_tasks(folder)]


def test_tasks_of_any_layout_are_found_at_any_depth_but_not_inside_one_another(tmp_path):
    lay_out(
        tmp_path,
        "b/instruction.md",
        "b/environment/task.md",
        "a/set/x/task.md",
        "steps/task.toml",
        ".git/task.md",
    )
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert found(tmp_path) == ["a/set/x", "b", "steps"]


def test_a_repositorys_suite_is_its_tasks_folder(tmp_path):
    lay_out(tmp_path, "tasks/one/instruction.md", "template/instruction.md")
    assert found(tmp_path) == ["tasks/one"]


def test_a_task_is_a_suite_of_one(task):
    assert find_tasks(task) == [task]
    assert find_tasks(task / "instruction.md") == [task / "instruction.md"]


@pytest.mark.parametrize(("name", "message"), [(".", "holds no task"), ("absent", "no such folder")])
def test_a_suite_with_no_task_is_bad_input(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        find_tasks(tmp_path / name)
