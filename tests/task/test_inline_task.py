import os

import pytest

from coevo.errors import InputError
from coevo.files import MAX_TREE_BYTES, digest_folder, read_tree
from coevo.sandbox.masking import Secrets
from coevo.task.inline_task import InlineTask, UserFiles
from coevo.task.instruction import words_of
from coevo.task.load import load_task

WORDS = "Add up the amounts."
CONFIGURATION = {
    "Dockerfile": "FROM nowhere",
    "docker-compose.yaml": "services: [",
    "requirements.txt": "What the client requires: speed!",
    "skills/cooking/SKILL.md": "# Cooking",
    "task.toml": "[",
    "tests/test_it.py": "",
}
PRIVATE = [
    *(".env", ".git/config", "sub/.npmrc", "prod.env", "sub/server.pem", "id_rsa", "credentials.json"),
    *("coevo.toml", "coevo-runs/a/journal.jsonl", "old/run.json", "old/.lock", "venv/pyvenv.cfg"),
]


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def task_of(tmp_path, *own, **more):
    return load_task(
        InlineTask.of(WORDS, UserFiles.of(*own, *[None] * (3 - len(own))), **more).write(tmp_path / "task")
    )


@pytest.mark.parametrize(
    ("name", "placed"),
    [("März 2026", "März 2026"), ("skills", "inputs"), ("Dockerfile", "inputs"), (".in", "inputs")],
)
def test_inputs_are_never_read_as_configuration_and_never_changed(tmp_path, name, placed):
    before = digest_folder(inputs := fill(tmp_path / name, CONFIGURATION))
    task = task_of(tmp_path, inputs)
    assert (task.environment.needs_docker, task.requirements, task.curated_skills) == (None, (), [])
    assert read_tree(task.environment.folder / placed) == read_tree(inputs)
    assert f"`{placed}/`" in task.instruction
    assert digest_folder(inputs) == before


def test_what_is_private_or_no_input_is_left_out_and_named(tmp_path):
    kept = {"a.csv": "1", "sub/secret santa.txt": "2"}
    inputs = fill(
        tmp_path / "in", {**kept, **dict.fromkeys(PRIVATE, "x"), "log": "key-0123456789", "want.csv": ""}
    )
    links = {
        "out": fill(tmp_path, {"far": "x"}) / "far",
        "env": ".env",
        "git": ".git/config",
        "loop": "loop",
        "up": "..",
    }
    for name, target in {**links, "b.csv": "a.csv"}.items():
        (inputs / name).symlink_to(target)
    os.mkfifo(inputs / "pipe")
    inline = InlineTask.of(
        WORDS, UserFiles(inputs, (inputs / "want.csv",)), secrets=Secrets(["key-0123456789"])
    )
    assert set(inline.files) == {*(f"environment/in/{name}" for name in (*kept, "b.csv")), "sample/want.csv"}
    named = {entry.rpartition(" (")[0] for entry in inline.left_out}
    assert named >= {*links, ".env", ".git", "sub/server.pem", "old", "log", "pipe", "want.csv"}
    assert (inline.write(tmp_path / "task") / "environment/in/b.csv").read_text() == "1"


def test_a_lone_file_is_a_sample_and_with_its_inputs_an_example(tmp_path):
    fill(tmp_path, {"in/a.csv": "1", "want.csv": "total", "january.csv": "2"})
    sampled = task_of(tmp_path / "one", tmp_path / "in", tmp_path / "want.csv")
    assert (sampled.examples, list(read_tree(sampled.sample))) == ((), ["want.csv"])
    assert sampled.instruction.endswith("write the result to `want.csv`.")

    shown = task_of(tmp_path / "two", tmp_path / "in", tmp_path / "want.csv", tmp_path / "january.csv")
    (example,) = shown.examples
    assert (shown.sample, *read_tree(example.inputs), *read_tree(example.expected)) == (
        None,
        "in/january.csv",
        "want.csv",
    )


@pytest.mark.parametrize(("size", "shared"), [(10, False), (MAX_TREE_BYTES + 1, True)])
def test_large_inputs_are_linked_and_small_ones_copied(tmp_path, size, shared):
    file = fill(tmp_path / "in", {"data": ""}) / "data"
    os.truncate(file, size)
    assert (task_of(tmp_path, file.parent).environment.folder / "in/data").samefile(file) == shared


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (["absent"], "absent: no such file or folder, for --inputs"),
        (["hidden"], r"holds no file for --inputs, only .env \(hidden\)"),
        (["in", "absent.csv"], "for --example"),
        ([None, "in/a.csv"], "--example needs --inputs"),
        (["in", None, "in"], "--example-inputs needs --example"),
    ],
)
def test_files_that_will_not_do_are_refused_with_their_flag(tmp_path, own, cause):
    fill(tmp_path, {"in/a.csv": "1", "hidden/.env": ""})
    with pytest.raises(InputError, match=cause):
        task_of(tmp_path, *own)


@pytest.mark.parametrize(
    "text",
    ["my-tsak", "tasks/invoices", "./my new task", "my big tsak.md", "my own tasks/the job.md", "", "in"],
)
def test_a_mistyped_path_is_not_taken_for_a_sentence(tmp_path, text):
    fill(tmp_path, {"my big task.md": WORDS, "my own tasks/a.md": WORDS, "in/a.csv": "1"})
    with pytest.raises(InputError, match=r"more like a path|is a folder"):
        words_of(text)


@pytest.mark.parametrize(
    "text",
    [
        "Sum in/a.csv into report.md",
        "in/ holds amounts to add",
        "把这些发票汇总成表格",
        "Add them up. " * 500 + "Thanks.",
        "~5 rows of totals",
    ],
)
def test_a_sentence_is_taken_only_with_inputs(tmp_path, text):
    fill(tmp_path, {"in/a.csv": "1"})
    assert words_of(text) == text
    with pytest.raises(InputError, match="add --inputs"):
        load_task(type(tmp_path)(text))


def test_the_words_may_be_in_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "job.md").write_bytes(b"\xef\xbb\xbfAdd up\r\nthe amounts.\r\n")
    assert words_of(tmp_path / "job.md") == "Add up\nthe amounts."
