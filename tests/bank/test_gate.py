import shutil
from pathlib import Path

import pytest

import coevo
from tests import tiny_task as tiny
from tests.bank.skills import DOUBLES, add, as_json, body_of, git, write_skill

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")
TRIPLES = {"scripts/double.py": "def double(n):\n    return 3 * n\n"}


def test_a_skill_with_no_tests_is_marked_untested(bank):
    assert bank("add", write_skill(".", "plain")).exit_code == 0
    assert [(row["name"], row["tested"]) for row in as_json(bank("list", "--json"))] == [("plain", False)]
    assert body_of("bank", "plain") == "Do it."
    assert git("bank", "status", "--porcelain") == ""


def test_its_own_tests_let_a_skill_in_or_keep_it_out(bank):
    write_skill("some", "good", files=DOUBLES)
    write_skill("some/deeper", "bad", files=DOUBLES | TRIPLES)
    result = bank("add", "some", "--json")
    rows = {row["name"]: row for row in as_json(result)}
    assert (result.exit_code, rows["good"]["tested"], rows["bad"]["status"]) == (1, True, "refused")
    assert "12 == 8" in rows["bad"]["reason"]
    assert [path.name for path in Path("bank/skills").iterdir()] == ["good"]


def test_dropping_the_tests_does_not_get_a_broken_version_past_them(bank):
    add("bank", "maths", files=DOUBLES)
    held = add("bank", "maths", "Do it anew.", files=TRIPLES)
    assert (held.status, body_of("bank", "maths")) == ("candidate", "Do it.")
    assert "+    return 3 * n" in bank("show", held.candidate).stdout
    assert bank("approve", "maths").exit_code == 1
    forced = as_json(bank("approve", held.candidate, "--force", "--json"))
    assert (forced["version"], forced["tested"], body_of("bank", "maths")) == (2, False, "Do it anew.")
    assert as_json(bank("list", "--candidates", "--json")) == []
    assert add("bank", "maths", "Do it better.", files=TRIPLES).status == "published"


def test_a_frozen_skill_brings_its_suite_and_inputs_and_every_later_version_must_pass_them(bank, cli, run):
    assert as_json(bank("add", run.path, "--json"))[0]["tested"]
    assert as_json(bank("add", run.path, "--json"))[0]["status"] == "unchanged"
    shutil.rmtree(run.path)
    assert cli("check", "bank/skills/add-amounts").exit_code == 0
    stored = git("bank", "log", "--patch")
    assert "~7" in stored
    assert tiny.HIDDEN_TEST.splitlines()[1] not in stored
    assert "echo 30" not in stored

    edited = shutil.copytree("bank/skills/add-amounts", Path("edited/add-amounts"))
    (edited / "scripts/add.py").write_text(tiny.script(tiny.IGNORES_BRACKETS))
    (row,) = as_json(bank("add", edited, "--json"))
    assert row["status"] == "candidate"
    assert "the total is wrong" in row["reason"]


def test_a_frozen_skill_without_its_task_is_untested_until_the_task_is_named(bank, run):
    skill = coevo.export(run.path, "exported")
    (row,) = as_json(bank("add", skill, "--json"))
    assert not row["tested"]
    assert "--task" in row["reason"]
    (row,) = as_json(bank("add", skill, "--task", run.info().task_path, "--json"))
    assert (row["version"], row["tested"]) == (2, True)


def test_a_skill_as_windows_saves_it_is_stored_as_every_loader_reads_it(bank, cli):
    Path("My Skill é").mkdir()
    Path("My Skill é/skill.md").write_bytes(
        b"\xef\xbb\xbf---\r\nname: My Skill\r\ndescription: Sorts.\r\n---\r\nSort.\r\n"
    )
    Path('My Skill é/a "b"\nc é.txt').write_bytes(b"\r\n\xff")
    assert bank("add", "My Skill é").exit_code == 0
    assert as_json(cli("check", "bank/skills/my-skill", "--json"))[0]["warnings"] == []
    assert Path('bank/skills/my-skill/a "b"\nc é.txt').read_bytes() == b"\r\n\xff"
    assert git("bank", "status", "--porcelain") == ""


def test_a_skill_that_cannot_be_read_does_not_stop_the_others(bank):
    write_skill("some", "good")
    (write_skill("some", "bad") / "SKILL.md").write_text("no frontmatter")
    result = bank("add", "some")
    assert result.exit_code == 2
    assert "bad/SKILL.md, line 1" in result.stderr
    assert body_of("bank", "good") == "Do it."


def test_an_edit_that_was_committed_by_hand_is_still_tested(bank):
    add("bank", "maths", files=DOUBLES)
    write_skill("bank/skills", "maths", files=TRIPLES)
    git("bank", "commit", "-am", "By hand")
    assert as_json(bank("add", "bank/skills/maths", "--json"))[0]["status"] == "candidate"


def test_a_candidate_that_was_changed_by_hand_is_not_approved(bank):
    add("bank", "maths", files=DOUBLES)
    key = add("bank", "maths", files=TRIPLES).candidate
    git("bank", "rm", "-r", f"candidates/{key}/skills")
    git("bank", "commit", "-m", "By hand")
    assert bank("approve", key, "--force").exit_code == 2
    assert body_of("bank", "maths") == "Do it."


def test_a_file_whose_name_only_holds_the_word_is_no_test():
    assert add("bank", "one", files={"tests/latest_data.py": ""}).status == "published"


def test_names_in_another_script_are_not_taken_for_one_skill(bank):
    result = bank("add", write_skill(".", "请假"), write_skill(".", "报销"))
    assert (result.exit_code, result.stderr.count("has none of a-z")) == (2, 2)


def test_a_word_that_is_also_a_folder_is_looked_for_as_a_word(bank):
    add("bank", "pdf")
    Path("pdf").mkdir()
    assert as_json(bank("find", "pdf", "--json"))[0]["name"] == "pdf"


def test_packages_that_cannot_be_read_fail_that_skill_alone(bank, run):
    bank("add", run.path)
    edited = shutil.copytree("bank/skills/add-amounts", Path("some/add-amounts"))
    (edited / "requirements.txt").write_text("not a package !\n")
    write_skill("some", "good")
    assert [row["status"] for row in as_json(bank("add", "some", "--json"))] == ["candidate", "published"]


def test_adding_a_folder_that_holds_a_bank_leaves_its_candidates_out(bank):
    add("theirs", "maths", files=DOUBLES)
    add("theirs", "maths", "Do it anew.", files=TRIPLES)
    shutil.copytree("theirs", "project/theirs")
    assert [row["status"] for row in as_json(bank("add", "project", "--json"))] == ["published"]


def test_a_file_of_keys_and_a_path_that_cannot_be_are_refused(bank):
    assert ".env may hold keys" in bank("add", write_skill(".", "one", files={".env": "KEY=1"})).stderr
    assert bank("add", "a" * 5000).exit_code == 2
