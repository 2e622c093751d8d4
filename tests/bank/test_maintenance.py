from pathlib import Path

import pytest

from tests.bank.skills import add, as_json, body_of, git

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
