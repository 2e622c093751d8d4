import pytest

from coevo import InputError
from coevo.task.load import load_task
from tests.tiny_task import INSTRUCTION, make_task


def test_a_lone_markdown_file_is_a_task(tmp_path):
    (file := tmp_path / "sum up.md").write_text(INSTRUCTION)
    task = load_task(file)
    assert (task.name, task.instruction, task.hidden_tests) == ("sum up", INSTRUCTION.strip(), None)


def test_files_saved_on_windows_read_the_same(tmp_path):
    files = {
        "instruction.md": INSTRUCTION,
        "task.toml": '[environment]\nmemory = "2G"\n[metadata]\nunknown = 1\n',
        "environment/requirements.txt": "six  # a comment\n\n",
    }
    task = load_task(
        make_task(tmp_path, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()})
    )
    assert (task.instruction, task.config.environment.memory_mb, task.requirements) == (
        INSTRUCTION.strip(),
        2048,
        ("six",),
    )


@pytest.mark.parametrize("canary", ["<!-- canary\nGUID 1 -->\n", "# harbor-canary GUID 1\n\n"])
def test_a_canary_atop_the_instruction_is_dropped(tmp_path, canary):
    assert (
        load_task(make_task(tmp_path, {"instruction.md": canary + INSTRUCTION})).instruction
        == INSTRUCTION.strip()
    )


def test_a_title_that_speaks_of_canaries_is_kept(tmp_path):
    text = "# Plan a canary release\n\nWrite plan.txt."
    assert load_task(make_task(tmp_path, {"instruction.md": text})).instruction == text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"instruction.md": None}, "instruction.md: missing"),
        ({"instruction.md": " \n"}, "instruction.md: empty"),
        ({"instruction.md": INSTRUCTION.encode("utf-16")}, "instruction.md: not UTF-8"),
        ({"instruction.md": "x" * 200_001}, "instruction.md: over 200,000 bytes"),
        ({"task.toml": "[agent"}, "task.toml: not valid TOML"),
        ({"task.toml": "[agent]\ntimeout_sec = -1"}, "task.toml: agent.timeout_sec"),
        ({"task.toml": "[environment]\nmemory = 'lots'"}, "task.toml: environment: memory is 'lots'"),
        ({"task.toml": "[[steps]]"}, "task.toml: steps.0.name"),
        ({"environment/requirements.txt": "six\n-e ."}, "requirements.txt, line 2"),
        ({"tests/test_total.py": None, "tests/notes.txt": ""}, "tests: has neither"),
        ({"docs": ""}, "docs: must be a folder"),
    ],
)
def test_a_bad_task_is_refused_with_file_and_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_task(make_task(tmp_path, files))


def test_an_input_may_not_link_to_the_hidden_tests(task):
    (task / "environment/peek").symlink_to("../tests")
    with pytest.raises(InputError, match="peek: a link that leaves environment/"):
        load_task(task)
