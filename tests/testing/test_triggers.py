import json

import pytest

from coevo.errors import InputError
from coevo.files import File
from coevo.testing.trigger_sets import read_triggers
from tests import prose_task as prose
from tests.testing.skills import answering, chooser, commit, edit, entry, plain, statuses

WANTED = {"Add my sums": True, "Draw a chart": False}


def trigger_set(requests):
    return [{"query": query, "should_trigger": should} for query, should in requests.items()]


def saved(document):
    return File((document if isinstance(document, str) else json.dumps(document, indent=2)).encode())


@pytest.fixture
def test(test, model):
    model.script(
        fresh_agent=[lambda asked: (chooser if "# Requests" in asked.texts[1] else prose.agent)(asked)]
    )
    return test


def test_a_neighbour_can_take_a_request_and_only_new_requests_are_paid_for(test, model):
    skill = plain("skills/sums", "For sums and totals.", {"evals/trigger-evals.json": trigger_set(WANTED)})
    ran = test(skill, "--rollouts", 3)
    assert (ran.exit_code, ran.paid, "6 of 6 checks by a model" in ran.stdout) == (0, (3, 0), True)

    edit(skill, {"evals/more.json": trigger_set({"Give me totals": True})})
    assert test(skill).paid == (1, 0)
    assert "Add my sums" not in model.requests[-1].prompt
    assert test(skill).paid == (0, 0)
    plain("skills/ledger", "For totals.")
    edit("skills/broken", {"SKILL.md": ""})
    ran = test(skill)
    assert ran.exit_code == 1
    assert (
        'FAILED "Give me totals": It should load sums. Of 1 tries, a model chose ledger in 1.' in ran.stdout
    )
    assert "should_trigger" not in model.seen_by("fresh_agent")


def test_a_neighbour_that_has_begun_to_take_its_requests_is_a_regression(test):
    requests = trigger_set({"Add my sums": True, "Check my sums": True})
    skill = plain("skills/sums", "For sums.", {"evals/triggers.json": requests})
    plain("skills/ledger", "For books.")
    commit()
    assert test(skill, "--against", "HEAD").paid == (0, 0)
    plain("skills/ledger", "For books and sums.")
    ran = test(skill, "--against", "HEAD", "--rollouts", 3, "--json")
    assert (ran.exit_code, ran.paid, statuses(ran)["triggers no regression"]) == (1, (6, 0), "failed")


def test_a_model_that_makes_no_choice_is_unavailable_and_is_asked_again(test, model):
    skill = plain("sums", "For sums.", {"triggers.json": trigger_set(WANTED), "evals/triggers.csv": ""})
    model.script(fresh_agent=["Who knows?"])
    ran = test(skill)
    assert (ran.exit_code, "evals/triggers.csv was not run" in ran.stdout) == (3, True)
    model.script(fresh_agent=[chooser])
    assert test(skill).exit_code == 0


def test_an_entry_among_the_cases_that_only_says_whether_to_load_is_no_case(test):
    entries = [entry("desk"), {"prompt": "Draw a chart", "should_trigger": False}]
    ran = test(edit(answering("answer", "THANK"), {"evals/evals.json": {"evals": entries}}), "--json")
    assert statuses(ran) == {"cases eval-1": "passed", 'triggers "Draw a chart"': "passed"}


@pytest.mark.parametrize(
    "document",
    [
        trigger_set(WANTED),
        "\ufeff" + json.dumps(trigger_set(WANTED) * 2, indent=1).replace("\n", "\r\n"),
        {"skill": "sums", "queries": trigger_set(WANTED)},
        {"evals": [{"id": 1, "prompt": text, "should_trigger": should} for text, should in WANTED.items()]},
        {"should_trigger": ["Add my sums"], "should_not_trigger": [{"prompt": "Draw a chart"}]},
    ],
)
def test_a_trigger_set_is_known_by_what_it_holds(document):
    others = {"evals/last.json": saved({"results": trigger_set({"Old": True})})}
    others["evals/files/input.json"] = saved(trigger_set({"An input": True}))
    assert read_triggers({"evals/eval_queries.json": saved(document), **others}, "sums") == WANTED


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ('[\n{"query": "a", "should_trigger": true,}]', "line 2: not JSON"),
        ([*trigger_set(WANTED), {"query": "a"}], "entry 3: should_trigger"),
        ([{"query": " ", "should_trigger": True}], "entry 1: query"),
        ([{"query": "a", "should_trigger": "perhaps"}], "entry 1: should_trigger"),
        ([*trigger_set(WANTED), *trigger_set({"Add my sums": False})], "entry 3: .* says the opposite"),
        ([{"query": "\ud83d", "should_trigger": True}], "entry 1: query"),
        ({"should_trigger": True}, "it needs a list"),
        (trigger_set(dict.fromkeys(map(str, range(1001)), True)), "over 1,000 queries"),
    ],
)
def test_a_malformed_trigger_set_is_refused_with_its_entry_and_the_cause(document, said):
    with pytest.raises(InputError, match=f"sums/evals/t.json.*{said}"):
        read_triggers({"evals/t.json": saved(document)}, "sums")
