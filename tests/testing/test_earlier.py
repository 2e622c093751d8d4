import json
import shutil
from pathlib import Path

import pytest

from coevo.errors import InputError
from coevo.skill.files import zipped
from coevo.skill.load import load_skill
from coevo.testing.earlier import earlier_versions
from tests import prose_task as prose
from tests.testing.skills import ADDS, TESTS, answering, commit, edit, entry, plain, replace_in, statuses

thorough = pytest.mark.thorough


@thorough
def test_a_skill_that_lost_its_key_rule_fails_against_its_commit(test):
    skill = answering("skills/answer", "THANK", "DELAY")
    commit()
    unchanged = test("skills", "--against", "main")
    assert (unchanged.exit_code, unchanged.paid, "just as in main" in unchanged.stdout) == (0, (0, 0), True)

    replace_in(skill / "SKILL.md", "THANK", "")
    ran = test("skills", "--against", "main", "--rollouts", 3)
    assert (ran.exit_code, ran.paid) == (1, (12, 12))
    assert "FAILED no regression: harms (-100 points against the earlier version, over 6 pairs" in ran.stdout
    few = test("skills", "--against", "main", "--json")
    assert (few.exit_code, few.paid, list(statuses(few).values())) == (
        1,
        (0, 0),
        ["failed", "failed", "not run"],
    )


@thorough
def test_what_both_versions_fail_and_what_may_be_noise_do_not_fail_the_command(test):
    old = answering("old", "THANK-ONLY-DESK", "THANK-ONLY-SOFA", things=["bed"])
    new = answering("new", "THANK-ONLY-DESK", things=["desk", "sofa", "rug"])
    ran = test(new, "--against", old, "--rollouts", 2, "--json")

    assert (ran.exit_code, list(statuses(ran).values())) == (
        0,
        ["passed", "tolerated", "tolerated", "passed"],
    )
    (part,) = json.loads(ran.stdout)["skills"][0]["parts"]
    assert [each["before"] for each in part["tests"]] == ["passed", "passed", "failed", None]
    assert part["difference"]["worse"] == ["eval-2"]
    alone = test(new, "--rollouts", 2)
    assert (alone.exit_code, alone.paid) == (1, (0, 0))


@thorough
def test_cases_that_have_begun_to_fail_are_not_made_up_for_by_others(test):
    things = ["desk", "sofa", "rug", "bed"]
    old = answering("old", "THANK-ONLY-DESK", "THANK-ONLY-SOFA", things=things)
    ran = test(answering("new", "THANK-ONLY-RUG", things=things), "--against", old, "--rollouts", 4)
    assert ran.exit_code == 1
    assert f'"{prose.THANKS}" in eval-1, "{prose.THANKS}" in eval-2. In all, no clear' in ran.stdout


def test_versions_that_differ_only_in_their_cases_are_paid_for_once(test):
    ran = test(answering("new", things=["desk"]), "--against", answering("old", things=["rug"]))
    assert (ran.exit_code, ran.paid) == (0, (1, 1))
    assert "failed eval-1: It failed before too." in ran.stdout


def test_every_failure_counts_in_a_skill_that_is_new_or_was_malformed(test):
    edit("skills/mended", {"SKILL.md": "No frontmatter."})
    commit()
    shutil.copytree(answering("skills/new", things=["desk"]), "skills/mended", dirs_exist_ok=True)
    for name, said in (("new", "It is not in HEAD"), ("mended", "It cannot be read in HEAD")):
        ran = test(f"skills/{name}", "--against", "HEAD")
        assert (ran.exit_code, said in ran.stdout) == (1, True)


@thorough
def test_a_free_test_fails_the_command_unless_it_failed_before_too(test):
    known = "def test_known(): assert False\n"
    skill = plain("add", files={"add.py": ADDS, "tests/test_add.py": TESTS + known})
    commit()
    assert test(skill, "--against", "HEAD").exit_code == 0

    edit(skill, {"add.py": ADDS.replace("+", "*"), "tests/test_new.py": "def test_new(): assert False"})
    ran = test(skill, "--against", "HEAD", "--json")
    assert (ran.exit_code, list(statuses(ran).values())) == (1, ["passed", "failed", "tolerated", "failed"])


@pytest.mark.parametrize(
    "ref", ["--output=written", "-h", "", "^HEAD", "HEAD..HEAD", "HEAD@{9}", "a\0b", "nope"]
)
def test_a_ref_is_never_an_option_and_must_name_one_commit(ref):
    skill = plain("a")
    commit()
    with pytest.raises(InputError, match="has no such commit"):
        earlier_versions(ref, [skill])
    assert not Path("written").exists()


@pytest.mark.parametrize("repository", [".", "skills/a [1]"])
def test_a_skill_at_a_commit_is_read_just_as_its_folder_was(repository):
    skill = plain(
        "skills/a [1]", files={"scripts/é.py": ADDS, "evals/evals.json": [entry("desk")], "x.log": ""}
    )
    (skill / "scripts/é.py").chmod(0o755)
    (skill / "bin").symlink_to("scripts")
    (skill / "README.md").symlink_to("SKILL.md")
    commit(repository)
    edit(skill, {".gitignore": "*.log", ".gitattributes": "evals export-ignore"})
    commit(repository)
    saved = load_skill(skill)
    edit(skill, {"scripts/é.py": "changed"})
    assert earlier_versions("HEAD", [skill]).skill(skill, saved.slug).files == saved.files


def test_a_zip_at_a_commit_is_read_and_a_folder_with_no_skill_does_not_hide_a_ref():
    files = load_skill(prose.skill_folder(Path("source"))).files
    (archive := Path("answer.skill")).write_bytes(zipped("answer", files))
    edit("main", {"notes.txt": ""})
    commit()
    assert earlier_versions("main", [archive]).skill(archive, "answer").files == files


def test_in_a_folder_skills_are_paired_by_path_and_else_by_name():
    for folder in ("one/a", "two/a", "b"):
        plain(f"old/{folder}", f"Was {folder}.")
    tested = {plain("new/two/a"): "a", plain("new/moved"): "b", plain("new/c"): "c"}
    earlier = earlier_versions("old", list(tested))
    found = [earlier.skill(path, name) for path, name in tested.items()]
    assert [each and each.description for each in found] == ["Was two/a.", "Was b.", None]


@thorough
def test_one_case_that_always_passed_and_now_never_does_fails_the_command(test):
    old, new = answering("old", "THANK"), answering("new", "THANK-ONLY-DESK")
    ran = test(new, "--against", old, "--rollouts", 3)
    assert (ran.exit_code, "eval-2 always passed, and now never does" in ran.stdout) == (1, True)


def test_a_removed_case_is_named_and_a_command_that_ran_nothing_says_so(test):
    old, new = answering("old", "THANK"), answering("new", "THANK", things=["desk"])
    ran = test(new, "--against", old, "--no-model", "--markdown", "out.md")
    assert "removed or reworded: eval-2\n" in ran.stdout
    assert Path("out.md").read_text().startswith("## coevo test: nothing was tested")
