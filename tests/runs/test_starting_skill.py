import pytest

import coevo
from coevo.files import File, read_tree
from coevo.runs.frozen import load_frozen
from coevo.skill.load import load_skill
from coevo.store import write_tree
from tests.tiny_task import BODY, IGNORES_BRACKETS, block, hand_in, script

SAVED = f"\ufeff---\nname: My Sums\ndescription: Use when: adding\nlicense: MIT\nversion: 1.10\n---\n{BODY}"
OLD = {
    "skill.md": File(SAVED.replace("\n", "\r\n").encode()),
    "scripts/add.py": File(script(IGNORES_BRACKETS).encode()),
    "assets/logo.bin": File(b"\0\xff"),
}


def test_a_copy_is_improved_even_after_a_redraw_and_the_diff_is_shown(cli, model, task, tmp_path):
    write_tree(tmp_path / "old", OLD)
    model.script(generator=[hand_in(), block("scripts/add.py", script()) + hand_in()])
    ran = cli("evolve", task, "--skill", "old", "--no-surrogate", "--run-dir", "run")
    assert (ran.exit_code, read_tree(tmp_path / "old")) == (0, OLD)
    assert ["exists already" in request.prompt for request in model.asked("generator")] == [True, True]
    assert f"-    print({IGNORES_BRACKETS}, file=out)\n+    print(" in ran.stdout
    new = load_skill(tmp_path / "run/frozen/my-sums")
    assert "\nlicense: MIT\nversion: 1.10\n---\n" in new.files["SKILL.md"].text
    assert "\n-name: My Sums\n" in ran.stdout
    assert new.files["assets/logo.bin"] == OLD["assets/logo.bin"]


@pytest.mark.thorough
def test_a_long_skill_keeps_its_frontmatter_through_a_run_a_bank_and_an_export(cli, model, task, tmp_path):
    keys = "# by hand\nuser-invocable: false\nhooks:\n  Stop:\n    - {command: ./end.sh, timeout: 30}\n---\n"
    text = f"---\nname: Long Sums\ndescription: Adds <amounts>.\n{keys}" + "Add with care.\n" * 600
    write_tree(tmp_path / "old", {"SKILL.md": File(text.encode())})
    model.script(generator=[block("scripts/add.py", script()) + hand_in()])
    assert cli("evolve", task, "--skill", "old", "--one-pass", "--run-dir", "run").exit_code == 0
    cli("bank", "add", "old", "--bank", "bank")
    cli("export", "run", "--to", "out")
    renamed = load_frozen(tmp_path / "out/long-sums").amended("other", "A notice.", "Reworded.")
    for files in (read_tree(tmp_path / "bank/skills/long-sums"), renamed.tested, renamed.files):
        assert keys in files["SKILL.md"].text


def test_a_skill_that_needs_no_change_comes_out_the_same_and_its_lineage_is_counted(finished, model, task):
    model.script(generator=[hand_in()])
    settings = coevo.Settings(**model.settings, one_pass=True)
    result = coevo.evolve(task, settings, skill=coevo.export(finished.run_dir, "out", form="zip"))
    assert read_tree(result.skill) == read_tree(finished.skill)
    assert "Nothing changed: the skill is add-amounts as it was." in result.notes
    assert (result.oracle_calls, result.lineage_oracle_calls) == (1, 2)


@pytest.mark.parametrize(
    ("place", "run_dir", "message"),
    [
        ("old", "old/run", "never changed"),
        ("task/solution/old", "run", "hidden files"),
        (".", "../run", "hidden"),
    ],
)
def test_a_start_that_would_be_written_to_or_would_leak_is_refused(
    model, task, tmp_path, place, run_dir, message
):
    write_tree(tmp_path / place, OLD)
    with pytest.raises(coevo.InputError, match=message):
        coevo.evolve(task, coevo.Settings(**model.settings), skill=place, run_dir=run_dir)
    assert not (tmp_path / run_dir).exists()
