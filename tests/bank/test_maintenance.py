from pathlib import Path

import pytest

from tests import tiny_task as tiny
from tests.bank.skills import DOUBLES, add, as_json, body_of, git

PAYROLL = "Turns clock punches into weekly payroll hours and overtime."


def test_an_archived_skill_is_neither_loaded_nor_found_and_comes_back_whole(bank):
    add("bank", "payroll", description=PAYROLL)
    bank("note", "payroll", "Punches are in local time.")
    assert as_json(bank("find", "overtime from clock punches", "--json"))[0]["name"] == "payroll"
    bank("archive", "payroll")
    assert list(Path("bank/skills").iterdir()) == []
    assert (
        as_json(bank("find", "overtime from clock punches", "--json"))
        == as_json(bank("list", "--json"))
        == []
    )
    assert as_json(bank("list", "--all", "--json"))[0]["archived"]
    assert git("bank", "status", "--porcelain") == ""
    bank("restore", "Payroll")
    assert Path("bank/skills/payroll/.memory.md").read_text() == "- Punches are in local time.\n"
    assert bank("find", "overtime", "from", "clock", "punches").exit_code == 0
    assert git("bank", "status", "--porcelain") == ""


def test_find_says_when_none_fits_and_warns_of_look_alikes(bank):
    add("bank", "payroll", description=PAYROLL)
    add("bank", "subtitles", description="Retimes the subtitles of a shortened video.")
    assert (bank("find", "decode a weather balloon's telemetry").exit_code) == 1
    add("bank", "payroll-hours", description=PAYROLL)
    assert "coevo bank merge payroll" in bank("find", PAYROLL).stderr


def test_a_damaged_index_is_built_again(bank):
    add("bank", "payroll", description=PAYROLL)
    found = as_json(bank("find", PAYROLL, "--json"))
    index = Path("bank/.git/coevo/index.sqlite")
    whole = index.read_bytes()
    index.write_bytes(whole[:8192] + b"x" * (len(whole) - 8192))
    assert as_json(bank("find", PAYROLL, "--json")) == found != []


def test_each_rollback_goes_further_back_and_loses_no_version(bank):
    for body in ("First.", "Second.", "Third."):
        add("bank", "one", body)
    bank("note", "one", "Mind the gap.")
    seen = [(bank("rollback", "one").exit_code, body_of("bank", "one")) for _ in range(3)]
    assert seen == [(0, "Second."), (0, "First."), (2, "First.")]
    bank("rollback", "one", "--to", 3)
    shown = as_json(bank("show", "one", "--json"))
    assert (body_of("bank", "one"), shown["memory"]) == ("Third.", ["Mind the gap."])
    assert [entry["version"] for entry in shown["versions"]] == [6, 5, 4, 3, 2, 1]
    assert "Second." in bank("show", "one", "--version", 2).stdout


@pytest.mark.parametrize("command", ["show", "archive", "restore", "rollback"])
def test_a_misspelt_name_gets_the_nearest(bank, command):
    add("bank", "payroll")
    assert "Did you mean payroll?" in bank(command, "../payrol").stderr


def test_memory_is_outside_the_frozen_hash_and_is_exported_only_on_request(bank, cli, run):
    bank("add", run.path)
    bank("note", "add-amounts", "Brackets are negative.")
    with Path("bank/skills/add-amounts/.memory.md").open("a") as file:
        file.write("An agent wrote this.\r\n")
    assert len(as_json(bank("note", "add-amounts", "brackets are NEGATIVE", "--json"))["memory"]) == 2
    assert bank("note", "add-amounts", "long " * 100).exit_code == 2
    cli("export", "bank", "--to", "bare")
    cli("export", "bank", "--to", "full", "--with-memory")
    assert [path.parts[0] for path in Path().glob("[bf][au]*/*/.memory.md")] == ["full"]
    assert cli("check", "bank/skills", "bare", "full").exit_code == 0


HALVES = {
    "scripts/halve.py": "def halve(n):\n    return n / 2\n",
    "tests/test_halve.py": "from scripts.halve import halve\n\ndef test_it():\n    assert halve(4) == 2\n",
}
HAND_IN = tiny.block("SKILL.md", "Both.") + tiny.done(decision="change", reason="One job.")
COPY = tiny.bash("cp /coevo/other/scripts/* /skill/scripts/")


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_merge_must_pass_the_tests_of_both(bank, model):
    add("bank", "doubles", files=DOUBLES)
    add("bank", "halves", files=HALVES)
    bank("note", "halves", "Halves are floats.")
    cheat = tiny.block("scripts/double.py", "def double(n): return 0") + tiny.block(
        "tests/test_double.py", "def test_it(): pass"
    )
    mend = tiny.block("scripts/double.py", DOUBLES["scripts/double.py"])
    model.script(generator=[HAND_IN, COPY + cheat + HAND_IN, mend + HAND_IN])
    merged = as_json(bank("merge", "doubles", "halves", "--json"))
    first, second = (request.prompt for request in model.asked("generator")[1:])
    assert "scripts.halve" in first
    assert "0 == 8" in second
    assert (merged["version"], merged["tested"], body_of("bank", "doubles")) == (2, True, "Both.")
    assert not Path("bank/skills/halves").exists()
    shown = as_json(bank("show", "doubles", "--json"))
    assert ([parent["name"] for parent in shown["parents"]], shown["memory"]) == (
        ["doubles", "halves"],
        ["Halves are floats."],
    )
    assert add("bank", "doubles", "Only doubles.", files=DOUBLES).status == "candidate"


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_merge_with_an_untested_skill_waits_for_approval(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=[HAND_IN])
    result = bank("merge", "one", "two")
    assert (result.exit_code, body_of("bank", "one"), body_of("bank", "two")) == (1, "Do it.", "Do it.")
    assert bank("approve", "one").exit_code == 0
    assert [(row["name"], row["tested"]) for row in as_json(bank("list", "--json"))] == [("one", False)]


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_candidate_does_not_undo_a_later_version(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=[HAND_IN])
    bank("merge", "one", "two")
    add("bank", "one", "Newer.")
    for _ in range(2):
        assert "would undo it" in bank("approve", "one").stdout
    assert body_of("bank", "one") == "Newer."


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_model_that_hands_in_nothing_changes_nothing_and_is_asked_afresh(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=["Hm."])
    assert as_json(bank("merge", "one", "two", "--json"))["status"] == "refused"
    model.script(generator=[tiny.done(decision="skip", reason="They do different jobs.")])
    assert "different jobs" in bank("merge", "one", "two").stdout
