import json

import pytest

from coevo.harness.case import examples_of
from coevo.sandbox.base import Completed
from coevo.task.load import load_task
from tests import tiny_task as tiny
from tests.task.test_inline_task import fill

MAY = {"examples/a/input/may.txt": "4", "examples/a/expected/may-sums.csv": "file;sum\nmay.txt;4,5\n;\n"}
FILES = {"instruction.md": "Sum the file into sums.csv.", "environment/june.txt": "9", **MAY}


def example(tmp_path, more=None, **options):
    return examples_of(load_task(fill(tmp_path, {**FILES, **(more or {})})), "/app", **options)[0]


def skill(reads="june.txt", writes="sums.csv", cents=b".5"):
    def run(inputs):
        if (data := inputs.get(f"/app/{reads}")) is None:
            return Completed(1, "no such file")
        return {f"/app/{writes}": b"file,sum\n%s,%s\n" % (reads.encode(), data + cents)}

    return run


@pytest.mark.parametrize(
    "right", [skill(), skill("may.txt", "may-sums.csv"), skill(writes="june-sums.csv")], ids=range(3)
)
def test_a_skill_may_go_by_the_task_s_names_or_the_example_s(tmp_path, right):
    assert example(tmp_path).mismatch(right) is None


def test_a_lock_file_is_no_expected_output(tmp_path):
    assert example(tmp_path, {"examples/a/expected/~$sums.xlsx": "x"}).mismatch(skill()) is None


def test_a_wrong_skill_is_told_of_its_nearest_miss(tmp_path):
    assert example(tmp_path).mismatch(skill(cents=b".6")).endswith("-june.txt,4.5\n+june.txt,4.6")
    assert example(tmp_path).mismatch(skill(writes="other.csv")) == "/app/sums.csv is missing."
    assert example(tmp_path).mismatch(skill(reads="july.txt")).output == "no such file"


def test_a_suite_is_offered_the_saved_form_first_and_the_clean_one_too(tmp_path):
    first, *others = (form.expected for form in example(tmp_path).forms())
    assert first == {"/app/may-sums.csv": b"file;sum\nmay.txt;4,5\n;\n"}
    assert {"/app/sums.csv": b"file,sum\njune.txt,4.5\n"} in others


def test_old_replies_get_the_example_only_as_it_was_saved(tmp_path):
    old = example(tmp_path, as_saved=True)
    assert len(list(old.forms())) == 1
    assert "-file;sum" in old.mismatch(skill("may.txt", "may-sums.csv"))


def test_an_example_that_cannot_be_paired_is_refused_before_any_call(cli, model, tmp_path):
    files = {f"examples/a/{name}.txt": "1" for name in ("input/p", "input/q", "expected/total")}
    task = tiny.make_task(tmp_path / "task", files)
    fill(task, {"environment/numbers.txt": "1"})
    (tmp_path / "in.txt").write_text("1")
    own = ["--example", task / "examples/a/expected", "--example-inputs", task / "examples/a/input"]
    for command in (
        ["check", task],
        ["evolve", task],
        ["evolve", "Add up in.txt", "--inputs", "in.txt", *own],
    ):
        ran = cli(*command)
        assert (ran.exit_code, "cannot tell which of p.txt, q.txt" in ran.output) == (2, True)


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_run_passes_with_an_example_in_other_names_and_another_encoding(cli, model, tmp_path):
    task = tiny.make_task(tmp_path / "task", {"examples/a/input/may.txt": "2\n3\n", "notes.txt": "x"})
    (task / "examples/a/expected").mkdir()
    (task / "examples/a/expected/may-total.txt").write_text("5\r\n", encoding="utf-16")
    model.script(generator=[tiny.skill()], tester=[tiny.STRONG_SUITE], fresh_agent=[tiny.USES_THE_SKILL])
    result = json.loads(cli("evolve", task, "--max-mutants", 0, "--json").stdout)
    assert (result["outcome"], result["revisions"]) == ("verified", 0)
    assert any(note.endswith("does not read them: notes.txt.") for note in result["notes"])
