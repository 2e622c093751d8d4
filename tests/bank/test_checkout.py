from pathlib import Path

from tests.bank.skills import add, as_json, body_of, git, write_skill
from tests.planted_secrets import drawn

TOKEN = "ghp_" + drawn(36)


def test_a_change_by_hand_is_not_written_over_and_can_be_added(bank):
    add("bank", "one", "First.")
    write_skill("bank/skills", "one", "By hand.")
    result = bank("add", write_skill(".", "one", "Second."))
    assert (result.exit_code, body_of("bank", "one")) == (1, "By hand.")
    assert bank("archive", "one").exit_code == 2
    assert as_json(bank("add", "bank/skills/one", "--json"))[0]["version"] == 2
    assert git("bank", "status", "--porcelain") == ""


def test_ignored_files_in_a_bank_outlast_a_new_version_and_are_not_archived_away(bank):
    files = {".gitignore": "local/\n"}
    add("bank", "maps", files=files)
    folder = write_skill("bank/skills", "maps", files={**files, "local/key": TOKEN, "a/node_modules/b": "c"})
    assert add("bank", "maps", "Do it anew.", files=files).version == 2
    assert bank("archive", "maps").exit_code == 2
    assert [(folder / name).read_text() for name in ("local/key", "a/node_modules/b")] == [TOKEN, "c"]
    assert "local" not in git("bank", "ls-tree", "-r", "HEAD")


def test_an_edit_in_place_that_was_saved_on_windows_can_be_added(bank):
    add("bank", "one")
    file = Path("bank/skills/one/SKILL.md")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"Do it", b"Edited").replace(b"\n", b"\r\n"))
    assert bank("add", file.parent).exit_code == 0
    assert (body_of("bank", "one"), git("bank", "status", "--porcelain")) == ("Edited.", "")


def test_a_version_waits_while_an_agents_file_lies_in_its_folder(bank):
    add("bank", "one")
    (left := Path("bank/skills/one/result.txt")).write_text("An agent left this.")
    held = add("bank", "one", "Anew.")
    assert (held.status, "result.txt" in held.reason, left.exists()) == ("candidate", True, True)
    left.unlink()
    assert (bank("approve", "one").exit_code, body_of("bank", "one")) == (0, "Anew.")


def test_notes_that_an_agent_wrote_in_the_folder_outlast_archiving(bank):
    add("bank", "one")
    Path("bank/skills/one/.memory.md").write_text("- Mind the gap.\n")
    bank("archive", "one")
    assert as_json(bank("show", "one", "--json"))["memory"] == ["Mind the gap."]
