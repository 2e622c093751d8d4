from pathlib import Path

import pytest

from coevo.files import read_tree
from tests.task.test_inline_task import fill


@pytest.fixture(autouse=True)
def files(tmp_path):
    fill(tmp_path, {name: name for name in ("now.txt", "a.txt", "b.txt", "a.json", "b.json")})


def started(cli, flags, output="a.json"):
    assert cli("init", "task", "--inputs", "now.txt", *flags.split()).exit_code == 0
    tree = {name: file.text for name, file in read_tree(Path("task")).items()}
    assert tree.pop("instruction.md").endswith(f"write the result to `{output}`.\n")
    return {name for name in tree if not name.startswith("environment/")}


def test_each_example_gets_its_own_inputs(cli):
    assert started(
        cli, "--example a.json --example-inputs a.txt --example b.json --example-inputs b.txt"
    ) == {
        "examples/given/input/inputs/a.txt",
        "examples/given/expected/a.json",
        "examples/given-2/input/inputs/b.txt",
        "examples/given-2/expected/b.json",
    }


def test_each_sample_is_kept(cli):
    assert started(cli, "--example a.json --example b.json", "output/") == {
        "sample/a.json",
        "sample/given-2/b.json",
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--example a.json --example b.json --example-inputs a.txt", "2 of --example and 1 of"),
        ("--inputs a.txt", "--inputs is given more than once"),
    ],
)
def test_what_cannot_all_be_used_is_refused(cli, flags, cause):
    ran = cli("evolve", "Add it all up", "--inputs", "now.txt", *flags.split())
    assert (ran.exit_code, cause in ran.stderr) == (2, True)


def test_a_flag_that_keeps_only_its_last_value_says_so(cli):
    assert "--bank takes one value" in cli("bank", "list", "--bank", "a", "--bank=b").stderr
    assert "takes one value" not in cli("bank", "list", "--bank", "a", "--json", "--json").stderr
