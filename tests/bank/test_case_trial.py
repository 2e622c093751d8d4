"""The gate, for skills that have cases."""

import json
from itertools import count
from pathlib import Path

import pytest

from tests import prose_task as prose
from tests.bank.skills import add, as_json, body_of
from tests.prose_task import THANKS, TRUE
from tests.tiny_task import bash, done

NAME = "answer-customers"
ON_TWO = [{"prompt": prose.request(thing), "assertions": [THANKS, TRUE]} for thing in ("desk", "rug")]
sandboxed = pytest.mark.usefixtures("needs_bubblewrap")
thorough = pytest.mark.thorough


@pytest.fixture
def offer(bank, model):
    prose.script(model)
    numbers = count()

    def add(*rules, evals=ON_TWO, flags=("--run-cases",)):
        skill = prose.skill_folder(Path(str(next(numbers)), NAME), *rules, evals=evals)
        return as_json(bank("add", skill, *flags, "--json"))[0]

    return add


def test_no_model_is_called_unless_that_is_asked_for(offer, model):
    first, second = offer("THANK", flags=()), offer("DELAY", evals=[{"id": 1}], flags=())
    assert [(each["version"], each["tested"]) for each in (first, second)] == [(1, False), (2, False)]
    assert "Its cases were not run (it has 2). To run them with a model, pass --run-cases" in first["reason"]
    assert "entry 1: it needs a `prompt`" in second["reason"]
    assert offer("THANK", evals=[{"id": 1}])["status"] == "refused"
    assert not model.requests


def test_asking_for_it_with_no_model_adds_nothing(bank, monkeypatch, model):
    for name in model.settings:
        if "model" in name:
            monkeypatch.delenv(f"COEVO_{name.upper()}")
    ran = bank("add", prose.skill_folder(Path(NAME)), "--run-cases")
    assert (ran.exit_code > 1, "No model is set" in ran.stderr) == (True, True)
    assert as_json(bank("list", "--json")) == []


@sandboxed
@thorough
def test_an_untested_skill_becomes_tested_across_a_cap_and_nothing_is_paid_twice(offer, bank, model):
    offer("DELAY", flags=())
    flags = "--run-cases", "--rollouts", 1, "--parallel", 1
    capped = offer("DELAY", flags=(*flags, "--max-tokens-total", 400))
    assert (capped["status"], len(model.requests)) == ("refused", 4)
    assert "--max-tokens-total 400" in capped["reason"]

    tried = offer("DELAY", flags=flags)
    assert (tried["version"], tried["tested"], len(model.requests)) == (2, True, 6)
    assert tried["reason"].startswith("On its cases, it passes 50% of the checks: 0 of 2 cases pass")
    assert as_json(bank("show", NAME, "--json"))["cases"]["score"] == 0.5
    assert (offer("DELAY", flags=flags)["status"], offer("DELAY", flags=())["status"]) == ("unchanged",) * 2

    better = offer("THANK", "DELAY", flags=flags)
    assert (better["version"], len(model.requests)) == (3, 12)
    assert "no clear difference (+50 points against version 2" in better["reason"]
    assert THANKS not in model.seen_by("fresh_agent")


@sandboxed
@thorough
def test_a_worse_version_waits_even_if_it_drops_the_expectation_that_it_fails(offer, bank):
    offer("THANK", "DELAY")
    worse = offer("DELAY", evals=[{**entry, "assertions": [TRUE]} for entry in ON_TWO])
    assert (worse["status"], "THANK" in body_of("bank", NAME)) == ("candidate", True)
    assert worse["reason"].startswith(
        "On the cases of version 1: harms (-50 points against version 1, over 6"
    )
    assert as_json(bank("approve", NAME, "--run-cases", "--json"))["status"] == "candidate"
    approved = as_json(bank("approve", NAME, "--json"))
    assert (approved["version"], approved["tested"], "THANK" in body_of("bank", NAME)) == (2, True, False)


@sandboxed
@thorough
def test_a_tested_version_gives_way_to_no_untried_one_and_one_that_passes_nothing_is_refused(offer, bank):
    flags = "--run-cases", "--rollouts", 1
    assert "It passes no check" in offer("NOTHING", evals=ON_TWO[:1], flags=flags)["reason"]
    assert offer("DELAY", evals=ON_TWO[:1], flags=flags)["version"] == 1
    untried = offer("THANK", "DELAY", evals=[], flags=())
    assert (untried["status"], "--run-cases" in untried["reason"]) == ("candidate", True)
    approved = as_json(bank("approve", NAME, *flags, "--json"))
    assert approved["reason"].startswith("On the cases of version 1, it passes 100% of the checks")


@sandboxed
@thorough
def test_a_skill_that_its_run_measured_enters_as_tested_with_no_further_call(offer, cli, model):
    offer("DELAY", flags=("--run-cases", "--rollouts", 1))
    before = len(model.requests)
    ran = cli("evolve", "--skill", f"bank/skills/{NAME}", "--bank", "bank", "--rollouts", 1, "--json")
    result = json.loads(ran.stdout)
    assert (result["banked"]["version"], result["banked"]["tested"]) == (2, True)
    assert result["banked"]["reason"].startswith("On its run's held-out cases, it passes 100% of the checks")
    assert result["tokens"] == 100 * (len(model.requests) - before)


@sandboxed
def test_the_editor_of_a_merge_sees_no_case_and_keeps_those_of_the_first(bank, model):
    for name in ("one", "two"):
        add("bank", name, files={"evals/evals.json": json.dumps(ON_TWO)})
    hand_in = bash("echo Both. >> /skill/SKILL.md") + done(decision="change", reason="It does both.")
    model.script(generator=[bash("grep -r . /skill /coevo/other"), hand_in])
    bank("merge", "one", "two")
    assert "other/SKILL.md:Do it." in model.seen_by("generator")
    assert "evals" not in model.seen_by("generator")
    assert bank("approve", "one").exit_code == 0
    assert json.loads(Path("bank/skills/one/evals/evals.json").read_text()) == ON_TWO
