from datetime import timedelta
from pathlib import Path

from coevo.bank.bank import Bank
from coevo.bank.records import Use, now
from coevo.bank.skill_use import skill_usage
from tests.bank.skills import add


def test_stale_and_failing_skills_are_proposed_for_archiving():
    for name in ("failing", "mended", "idle"):
        add("bank", name)
    bank = Bank.open(Path("bank"))
    with bank.changing("Uses") as change:
        for use in (Use(name=name, passed=False, source="log") for name in ["failing", "mended"] * 3):
            change.save(use.path, use)
    add("bank", "mended", "Do it right.")
    failing, idle, mended = skill_usage(bank.now())
    assert failing.why_archive(now()) == "it failed in 3 of its last 3 uses"
    assert idle.why_archive(now()) is mended.why_archive(now()) is None
    assert idle.why_archive(now() + timedelta(days=91)) == "it has not been used for 91 days"
