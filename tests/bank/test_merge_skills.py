from pathlib import Path

import pytest

from tests import tiny_task as tiny
from tests.bank.skills import DOUBLES, add, as_json, body_of

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")
HALVES = {
    "scripts/halve.py": "def halve(n):\n    return n / 2\n",
    "tests/test_halve.py": "from scripts.halve import halve\n\ndef test_it():\n    assert halve(4) == 2\n",
}
HAND_IN = tiny.block("SKILL.md", "Both.") + tiny.done(decision="change", reason="One job.")
COPY = tiny.bash("cp /coevo/other/scripts/* /skill/scripts/")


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


def test_a_merge_with_an_untested_skill_waits_for_approval(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=[HAND_IN])
    result = bank("merge", "one", "two")
    assert (result.exit_code, body_of("bank", "one"), body_of("bank", "two")) == (1, "Do it.", "Do it.")
    assert bank("approve", "one").exit_code == 0
    assert [(row["name"], row["tested"]) for row in as_json(bank("list", "--json"))] == [("one", False)]


def test_a_candidate_does_not_undo_a_later_version(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=[HAND_IN])
    bank("merge", "one", "two")
    add("bank", "one", "Newer.")
    for _ in range(2):
        assert "would undo it" in bank("approve", "one").stdout
    assert body_of("bank", "one") == "Newer."


def test_a_model_that_hands_in_nothing_changes_nothing_and_is_asked_afresh(bank, model):
    add("bank", "one")
    add("bank", "two")
    model.script(generator=["Hm."])
    assert as_json(bank("merge", "one", "two", "--json"))["status"] == "refused"
    model.script(generator=[tiny.done(decision="skip", reason="They do different jobs.")])
    assert "different jobs" in bank("merge", "one", "two").stdout
