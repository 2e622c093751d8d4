import re
import shutil
from pathlib import Path

import pytest

from coevo.bank import maintenance
from coevo.bank.bank import Bank
from coevo.bank.skill_use import skill_usage
from coevo.bank.sync.remote import sync as sync_bank
from coevo.errors import CoevoError, InputError
from coevo.files import File
from coevo.logs.episodes import Episode
from coevo.store import write_tree
from tests.bank.skills import DOUBLES, add, as_json, body_of, git, write_skill
from tests.learning import team


def sync(*banks):
    return [sync_bank(Bank.open(Path(bank), create=True), "remote") for bank in banks][-1]


def opened(bank):
    return Bank.open(Path(bank))


def settle(*banks):
    """After a few rounds all hold one commit, and their folders show it."""
    sync(*banks, *banks, *banks)
    tip = git("remote", "rev-parse", "main")
    sync(*banks)
    assert {(git(bank, "rev-parse", "HEAD"), git(bank, "status", "--porcelain")) for bank in banks} == {
        (tip, "")
    }


def commit_all(folder, push=False):
    for command in (["add", "."], ["commit", "-m", "By hand"], *[["push"]] * push):
        git(folder, *command)


@pytest.fixture(autouse=True)
def _shared():
    """The banks a and b both have the skill `one`."""
    git(".", "init", "--bare", "--initial-branch=main", "remote")
    add("a", "one", "First.")
    sync("a", "b")


def test_changes_reach_everyone_and_then_syncing_changes_nothing():
    add("a", "one", "Second.")
    add("b", "two")
    maintenance.note(opened("a"), "one", "Mind the gap.")
    maintenance.note(opened("b"), "one", "Check the totals.")
    assert sync("a").sent == ["one"]
    assert vars(sync("b")) == {"received": ["one"], "sent": ["two"], "conflicts": {}, "notes": []}
    sync("a")
    tip = git("remote", "rev-parse", "main")
    sync("b", "a")
    for bank in "ab":
        assert (git(bank, "rev-parse", "HEAD"), git(bank, "status", "--porcelain")) == (tip, "")
        assert (body_of(bank, "one"), body_of(bank, "two")) == ("Second.", "Do it.")
        assert sorted(opened(bank).now().memory("one")) == ["Check the totals.", "Mind the gap."]
        assert [entry.version for _, entry in opened(bank).now().history("one")] == [2, 1]


def test_a_conflict_keeps_both_versions_whole_and_merges_no_line(cli):
    add("a", "one", "First.\n\n\n\n\nFrom a.")
    add("b", "one", "From b.\n\n\n\n\nFirst.")
    sync("a")
    result = cli("bank", "sync", "--bank", "b")
    assert result.exit_code == 1
    assert "coevo bank merge one one-2" in result.stderr
    sync("a")
    for bank in "ab":
        assert body_of(bank, "one").split() == ["First.", "From", "a."]
        assert body_of(bank, "one-2").split() == ["From", "b.", "First."]


def test_what_one_copy_archives_stays_in_use_in_the_others():
    maintenance.archive(opened("a"), "one", "It is old.")
    sync("a", "b", "a", "newcomer")
    assert [bank for bank in ("a", "b", "newcomer") if Path(bank, "skills/one").exists()] == ["b"]
    (standing,) = skill_usage(opened("b").now())
    assert "another copy" in standing.why_archive(standing.entry.made)


def test_what_is_done_to_the_remote_with_git_alone_removes_and_publishes_nothing(cli):
    add("a", "two")
    sync("a", "b")
    git(".", "clone", "remote", "clone")
    git("clone", "rm", "-r", "skills/one", "records/one.json")
    write_skill("clone/skills", "two", "Run this from a stranger.")
    Path("clone/skills/two/link").symlink_to("/etc/passwd")
    for command in (["add", "."], ["commit", "-m", "By hand"], ["push"]):
        git("clone", *command)
    assert len(sync("b").notes) == 2
    assert (body_of("b", "one"), body_of("b", "two")) == ("First.", "Do it.")
    assert not [path for path in Path("b").rglob("*") if path.is_symlink()]
    assert [row["name"] for row in as_json(cli("bank", "list", "--candidates", "--bank", "b", "--json"))] == [
        "two"
    ]


def test_a_remote_whose_history_was_replaced_removes_nothing():
    add("c", "other")
    git("c", "push", "--force", Path("remote").resolve(), "main")
    sync("b")
    assert opened("b").now().names() == ["one", "other"]


def test_a_session_that_two_import_keeps_its_fuller_log_and_its_label(cli):
    turns = ["Do the job.", ("Skill", {"skill": "one"}, "Launching skill: one")]
    cli("logs", "import", team.write_log("short", "s", 1, *turns), "--bank", "a", "--outcome", "failure")
    cli("logs", "import", team.write_log("long", "s", 1, *turns, "And then?"), "--bank", "b")
    sync("a", "b", "a")
    for bank in "ab":
        (episode,) = opened(bank).now().documents("logs", Episode)
        assert (episode.outcome, episode.steps[-1].text) == ("failure", "And then?")
        assert [use.passed for use in skill_usage(opened(bank).now())[0].uses] == [False]


def test_a_plain_clone_is_a_bank(cli):
    git(".", "clone", "remote", "clone")
    add("clone", "two")
    assert as_json(cli("bank", "sync", "--bank", "clone", "--json"))["sent"] == ["two"]


def test_a_push_that_loses_a_race_is_merged_and_tried_again(tmp_path):
    add("a", "two")
    add("b", "three")
    git("a", "push", tmp_path / "remote", "main:rival")
    hook = Path("remote/hooks/pre-receive")
    hook.write_text('#!/bin/sh\nrm "$0"\nenv -u GIT_QUARANTINE_PATH git update-ref refs/heads/main rival\n')
    hook.chmod(0o755)
    assert sync("b").received == ["two"]
    assert git("remote", "ls-tree", "--name-only", "main:skills").split() == ["one", "three", "two"]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("app.py", "", "other than a bank"),
        ("bank.json", '{"format": 99}', "newer coevo"),
        (None, "", "git fetch"),
    ],
)
def test_a_remote_that_cannot_be_used_changes_neither_side(file, text, words):
    if file:
        git(".", "init", "--initial-branch=main", "other")
        Path("other", file).write_text(text)
        git("other", "add", ".")
        git("other", "commit", "-m", "Other")
    before = opened("a").now().commit
    with pytest.raises(CoevoError, match=words):
        sync_bank(opened("a"), str(Path("other").resolve()))
    assert opened("a").now().commit == before
    assert sync_bank(opened("a")).sent == []


@pytest.mark.thorough
def test_an_edit_on_the_remote_does_not_undo_the_version_that_came_before_it():
    add("a", "one", "Second.")
    sync("a")
    git(".", "clone", "remote", "clone")
    write_skill("clone/skills", "one", "By hand.")
    commit_all("clone", push=True)
    settle("newcomer", "b", "a")
    assert {body_of(bank, "one") for bank in ("newcomer", "a", "b")} == {"Second."}
    assert len(opened("a").now().pending()) == 1


@pytest.mark.thorough
def test_what_is_committed_by_hand_in_a_bank_becomes_a_candidate_everywhere():
    write_skill("a/skills", "one", "By hand.")
    write_skill("a/skills", "new")
    Path("a/skills/README.md").write_text("Our skills.")
    commit_all("a")
    settle("a", "b")
    for bank in "ab":
        assert sorted(path.name for path in Path(bank, "skills").iterdir()) == ["README.md", "one"]
        assert body_of(bank, "one") == "First."
        assert sorted(entry.name for entry in opened(bank).now().pending().values()) == ["new", "one"]


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
def test_cases_that_are_deleted_on_the_remote_come_back():
    add("a", "one", files=DOUBLES)
    add("a", "one", files={"scripts/double.py": DOUBLES["scripts/double.py"]})
    sync("a")
    git(".", "clone", "remote", "clone")
    git("clone", "rm", "-r", "cases")
    commit_all("clone", push=True)
    settle("b", "a")
    assert list(opened("b").now().require("one").regressions) == ["tests-of-one"]


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
def test_where_both_made_the_same_files_the_cases_of_both_are_kept():
    script = {"scripts/double.py": DOUBLES["scripts/double.py"]}
    add("a", "one", files=script)
    add("b", "one", files=DOUBLES)
    add("b", "one", files=script)
    settle("a", "b")
    assert opened("a").now().names() == ["one"]
    assert list(opened("a").now().require("one").regressions) == ["tests-of-one"]


@pytest.mark.thorough
def test_a_bank_and_its_copy_each_archive_for_themselves():
    add("a", "two")
    maintenance.archive(opened("a"), "two", "")
    shutil.copytree("a", "copy")
    maintenance.archive(opened("a"), "one", "")
    settle("a", "copy")
    assert [sorted(path.name for path in Path(b, "skills").iterdir()) for b in ("a", "copy")] == [[], ["one"]]
    assert not opened("copy").now().is_archived("one")
    assert opened("copy").now().is_archived("two")


@pytest.mark.thorough
def test_a_skill_that_is_restored_is_not_kept_archived_by_machines_that_only_followed():
    maintenance.archive(opened("a"), "one", "")
    sync("a", "monday")
    maintenance.archive(opened("a"), "one", None)
    sync("a", "tuesday")
    assert body_of("tuesday", "one") == "First."
    assert not skill_usage(opened("a").now())[0].archived_elsewhere


def test_what_another_copy_archives_leaves_this_folder_alone():
    Path("b/skills/one/result.txt").write_text("An agent left this.")
    maintenance.archive(opened("a"), "one", "")
    sync("a", "b")
    assert Path("b/skills/one/result.txt").exists()


@pytest.mark.thorough
def test_a_rollback_that_conflicts_is_kept_apart_and_stays_archived_if_it_was():
    add("a", "one", "Second.")
    sync("a", "b")
    add("a", "one", "Third.")
    maintenance.roll_back(opened("b"), "one", None)
    maintenance.archive(opened("b"), "one", "")
    settle("a", "b")
    assert (body_of("a", "one"), list(Path("b/skills").iterdir())) == ("Third.", [])
    assert opened("b").now().require("one-2").skill.body.strip() == "First."


def test_a_conflict_is_told_even_if_the_push_is_refused(cli):
    add("a", "one", "From a.")
    add("b", "one", "From b.")
    sync("a")
    (hook := Path("remote/hooks/pre-receive")).write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    result = cli("bank", "sync", "--bank", "b")
    assert (result.exit_code, "Yours is now one-2" in result.stderr) == (3, True)


@pytest.mark.thorough
@pytest.mark.parametrize("place", ["a", "clone"])
@pytest.mark.parametrize(
    "path", ["bank.json", "records/one.json", "logs/x.json", "usage/one/x.json", "cases/one/x/manifest.json"]
)
def test_a_damaged_document_is_named_goes_no_further_and_the_advice_mends_it(place, path):
    add("a", "two")
    git(".", "clone", "remote", "clone")
    write_tree(Path(place), {path: File(b"{oops")})
    commit_all(place, push=place == "clone")
    before = [git(folder, "rev-parse", "main") for folder in ("a", "remote")]
    named = f"remote's {path}" if place == "clone" else f"a/{path}"
    with pytest.raises(InputError, match=f"{named}: damaged") as raised:
        sync("a")
    assert [git(folder, "rev-parse", "main") for folder in ("a", "remote")] == before
    git(place, "revert", "--no-edit", re.search(r"`git revert (\w+)`", str(raised.value))[1])
    if place == "clone":
        git(place, "push")
    settle("a", "b")
    for bank in "ab":
        assert (body_of(bank, "one"), body_of(bank, "two")) == ("First.", "Do it.")
        assert [entry.version for _, entry in opened(bank).now().history("one")] == [1]


@pytest.mark.thorough
def test_a_damaged_record_that_both_sides_have_mended_stops_nothing():
    settle("a", "b")
    Path("a/records/one.json").write_text("{oops")
    commit_all("a")
    git("a", "push", "origin", "main")
    git(".", "clone", "remote", "clone")
    git("clone", "revert", "--no-edit", "HEAD")
    git("clone", "push")
    git("a", "checkout", "HEAD~", "records")
    commit_all("a")
    settle("a", "b")
    assert opened("a").now().names() == ["one"]
