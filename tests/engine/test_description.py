"""The chooser here loads the skill if its description holds the request's first word."""

import re

import pytest

import coevo
from coevo.runs.frozen import load_frozen
from tests.scripted_model import TOKENS_PER_REPLY, Refusal
from tests.tiny_task import STRONG_SUITE, USES_THE_SKILL, done, make_task, skill

pytestmark = pytest.mark.usefixtures("scripted")

SHOULD = ["totals one", "totals two", "ledger three", "ledger four", "balance five", "tally six"]
SHOULD_NOT = ["chart one", "chart two", "mean three", "list four"]
KEPT_BACK = [*SHOULD[1::2], *SHOULD_NOT[1::2]]
BETTER = "Gives totals of a ledger, or its balance."


def listed(items):
    return "".join(f"\n- {item}" for item in items)


REQUESTS = done(should=listed(SHOULD), should_not=listed(SHOULD_NOT), skills=listed(["Draw Charts: Draws."]))


def chooser(request):
    description = re.search(r"> add-amounts: (.*)", request.prompt)[1]
    asked = re.findall(r"> (\d+)\. (\w+)", request.prompt)
    return done(**{number: "add-amounts" if word in description else "none" for number, word in asked})


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "task", hidden=False)


@pytest.fixture
def scripted(model):
    model.script(
        tester=[STRONG_SUITE, REQUESTS],
        fresh_agent=[USES_THE_SKILL, chooser],
        generator=[skill(), done(description="<all>"), done(description=BETTER)],
    )


@pytest.mark.thorough
def test_a_description_is_revised_and_rated_on_requests_that_were_kept_back(evolve, model, cli, tmp_path):
    result = evolve(max_mutants=0)
    rate = result.triggering
    assert (rate.loaded, rate.wanted, rate.misloaded, rate.unwanted, rate.right_at_first) == (2, 3, 0, 2, 2)
    reviser, writer = model.asked("generator")[1], model.asked("tester")[1]
    assert "ledger three" in reviser.prompt
    assert not any(request in model.seen_by("generator") for request in KEPT_BACK)
    assert "Adds up a list" not in str(writer.messages)
    assert [len(request.messages) for request in (reviser, writer, *model.asked("fresh_agent"))] == [2] * 5
    assert "draw-charts: Draws." in model.seen_by("fresh_agent")

    installed = load_frozen(coevo.export(result.run_dir, tmp_path / "skills"))
    assert (installed.description, "Adds up a list" in installed.tested["SKILL.md"].text) == (BETTER, True)
    assert "loaded for 2 of 3 held-out requests" in cli("resume", "run").stdout
    assert cli("report", "run").exit_code == 0
    assert "tally six" in next(result.run_dir.glob("*.html")).read_text()

    unchanged = skill(then="# v2").replace("Adds up a list of amounts: use it for totals.", BETTER)
    model.script(tester=[done(untestable="a comment")], generator=[unchanged], fresh_agent=[USES_THE_SKILL])
    after = coevo.resume(result.run_dir, feedback="Put the version in a comment.")
    assert BETTER in model.asked("generator")[-1].prompt
    assert (after.triggering, load_frozen(after.skill).description) == (rate, BETTER)


def test_a_revision_that_does_no_better_is_dropped_and_the_bank_gives_the_look_alikes(
    evolve, model, cli, tmp_path
):
    (other := tmp_path / "convert-currency").mkdir()
    description = "Converts dollars to euros at the day's rate, line by line."
    (other / "SKILL.md").write_text(f"---\nname: convert-currency\ndescription: {description}\n---\nDo it.")
    assert cli("bank", "add", other, "--bank", "bank").exit_code == 0
    model.script(generator=[skill(), done(description="Gives a tally.")])
    result = evolve(max_mutants=0, bank=tmp_path / "bank")
    frozen = load_frozen(result.skill)
    assert (frozen.files, result.triggering.loaded, result.triggering.right_at_first) == (
        frozen.tested,
        1,
        None,
    )
    assert "convert-currency: Converts dollars" in model.seen_by("fresh_agent")


@pytest.mark.parametrize(
    ("answer", "cap", "cause"),
    [
        ("No.", 9999, "no usable requests"),
        (Refusal(400), 9999, "HTTP 400"),
        (REQUESTS, 4 * TOKENS_PER_REPLY, "cap"),
    ],
    ids=["nonsense", "refusal", "cap"],
)
def test_trouble_with_the_description_fails_no_run(evolve, model, answer, cap, cause):
    model.script(tester=[STRONG_SUITE, answer])
    result = evolve(max_mutants=0, max_tokens_total=cap)
    assert (result.outcome, result.stopped, result.triggering) == ("surrogate-only", False, None)
    assert any("description was not tried" in note and cause in note for note in result.notes)
