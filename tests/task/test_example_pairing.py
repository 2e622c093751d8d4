import pytest

from coevo.errors import InputError
from coevo.task.example_pairing import input_names, pair_outputs
from coevo.task.load import load_task
from tests.task.test_inline_task import fill


def names(tmp_path, given, own, instruction="Do the books."):
    """A file's first line follows a colon."""
    files = {"instruction.md": instruction, "examples/a/expected/out.txt": "1"}
    for folder, entries in (("examples/a/input", given), ("environment", own)):
        files |= {f"{folder}/{name}": head for name, _, head in (e.partition(":") for e in entries.split())}
    task = load_task(fill(tmp_path, files))
    return input_names(task, task.examples[0])


@pytest.mark.parametrize(
    ("given", "own", "expected"),
    [
        ("may.csv rates.csv", "june.CSV rates.csv", {"may.csv": "june.CSV"}),
        ("may.txt", "june.txt requirements.txt", {"may.txt": "june.txt"}),
        ("may/a.csv b.csv", "june/a.csv june/b.csv", {"may/a.csv": "june/a.csv", "b.csv": "june/b.csv"}),
        ("a.csv:id;sum b.csv:id;who", "x.csv:id,who y.csv:id,sum", {"a.csv": "y.csv", "b.csv": "x.csv"}),
        ("1-out.csv 2-in.csv", "3-in.csv 4-out.csv", {"1-out.csv": "4-out.csv", "2-in.csv": "3-in.csv"}),
        ("w1.csv w2.csv", "w5.csv w6.csv", {"w1.csv": "w5.csv", "w2.csv": "w6.csv"}),
        ("may/a.pdf", "june/x.pdf june/y.pdf", {"may/a.pdf": "june/a.pdf"}),
        ("scans/a.pdf", "scans/x.pdf scans/y.pdf", {}),
        ("may.json", "june.csv", {}),
    ],
)
def test_an_example_s_inputs_stand_for_the_task_s(tmp_path, given, own, expected):
    assert names(tmp_path, given, own) == expected


def test_like_files_that_the_task_tells_apart_are_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"which of p\.csv, q\.csv stands for the task's new\.csv"):
        names(tmp_path, "p.csv q.csv", "old.csv new.csv", "List what new.csv has, and old.csv lacks.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sum june.csv into `sums.csv`.", {"may-sums.csv": "sums.csv"}),
        ("Write /app/out/may-sums.csv and log.csv.", {"may-sums.csv": "/app/out/may-sums.csv"}),
        ("Write may-sums.csv and log.csv.", {}),
        ("Write a.csv or b.csv.", {}),
        ("Sum june.csv, as in https://example.org/a.csv.", {}),
    ],
)
def test_an_expected_file_stands_for_the_output_that_the_task_names(text, expected):
    assert pair_outputs(["may-sums.csv"], text, ["in/june.csv"]) == expected
