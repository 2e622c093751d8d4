import json
import re
from itertools import count

import pytest

import coevo
from coevo.errors import InputError
from coevo.runs.case_records import name_of, results_in
from coevo.runs.folder import RunFolder
from coevo.runs.recording import record
from tests import prose_task as prose
from tests import tiny_task
from tests.prose_task import THANKS, TRUE, skill
from tests.tiny_task import bash, block, done

GOOD = skill("THANK", "DELAY")
thorough = pytest.mark.thorough


@pytest.fixture
def task(tmp_path):
    return prose.make(tmp_path / "task")


@pytest.fixture
def evolve(evolve):
    return lambda *task, **settings: evolve(*task, **{"rollouts": 1, "try_description": False, **settings})


def checks(result):
    return {check.name: check for check in result.checks}


def listed(result):
    return RunFolder(result.run_dir).cases()


def things_in(text):
    return {thing for thing in prose.THINGS if f"my {thing} is" in text or f"Your {thing}" in text}


def test_a_skill_of_judgement_is_revised_on_some_cases_and_measured_on_the_others(model, evolve):
    prose.script(model, skill("DELAY", "SKILL-MARKER"), GOOD)
    result = evolve(rollouts=3)

    assert (result.outcome, result.revisions) == ("surrogate-only", 1)
    arms = result.cases.no_skill, result.cases.before, result.cases.after
    assert [(arm.rollouts.count, arm.rollouts.of, arm.score) for arm in arms] == [
        (0, 6, 0),
        (0, 6, 0.5),
        (6, 6, 1),
    ]
    assert (result.cases.against_no_skill.verdict, result.cases.against_before.mean) == ("helps", 0.5)
    assert (str(result.cases.after.by_model), result.cases.after.by_code.of) == ("12 of 12", 0)
    assert [checks(result)[name].status for name in ("cases", "held-out cases", "spoiled outputs")] == [
        "passed"
    ] * 3
    held = {case.name for case in listed(result).cases if case.held_out}
    assert len(held) == 2
    assert things_in(model.seen_by("generator")) == prose.THINGS.keys() - held
    assert THANKS in model.asked("generator")[1].prompt
    later = [asked for asked in model.asked("tester") if "Write the suite" not in asked.texts[1]]
    assert later
    assert not held & things_in(" ".join(text for asked in later for text in asked.texts))
    assert "SKILL-MARKER" not in model.seen_by("judge") + model.seen_by("tester")
    assert THANKS not in model.seen_by("fresh_agent")
    assert result.tokens == 100 * len(model.requests)
    assert "Thank you. Your lamp" in (result.outputs / "reply.md").read_text()


@thorough
def test_a_run_on_cases_goes_on_after_a_cap_and_replays_with_no_call_made_twice(model, evolve, tmp_path):
    prose.script(model, skill("DELAY"), GOOD)
    assert evolve(max_tokens_total=1200).stopped
    result = coevo.resume(tmp_path / "run", max_tokens_total=100_000)
    paid = len(model.requests)
    record(RunFolder(result.run_dir), tmp_path / "recording")
    replayed = evolve(run_dir=tmp_path / "again", replay=tmp_path / "recording")
    assert len(model.requests) == paid
    assert (replayed.cases, replayed.tokens) == (result.cases, result.tokens)

    prose.script(model, skill("DELAY"), GOOD)
    assert evolve(run_dir=tmp_path / "whole").tokens == result.tokens == 100 * paid


@thorough
def test_code_checks_what_it_can_on_every_case_and_is_counted_apart(model, evolve):
    test = 'def test_{}(reply):\n    """Basis: invariant: a reply is a sentence"""\n    assert {}, "{}"\n'
    shared = block("test_reply.py", test.format("days", '"days" in reply', "no number of days"))
    own = block("cases/task/test_reply.py", test.format("lamp", '"lamp" in reply', "no lamp"))
    own += block("cases/task/expectations.md", "The reply is polite.")
    prose.script(model, skill("THANK"), GOOD, first=prose.suite(things=["desk", "rug"], blocks=shared + own))
    result = evolve()

    assert result.outcome == "surrogate-only"
    assert "no number of days" in model.asked("generator")[1].prompt
    assert "def test_" not in model.seen_by("generator")
    assert "3 of 3 checks by code, 5 of 5 rulings by a model" in checks(result)["cases"].detail
    assert (result.cases.before.by_code.count, result.cases.after.by_code.count) == (0, 1)


@thorough
def test_candidates_that_are_best_on_some_case_are_kept_and_built_on(model, evolve):
    one, other = skill("DELAY", "THANK-ONLY-LAMP"), skill("DELAY", "THANK-ONLY-DESK")
    looks = bash("cat /skill/SKILL.md")
    prose.script(model, one, other, skill("NOTHING"), looks, GOOD, first=prose.suite(things=["desk"]))
    result = evolve()

    assert (result.outcome, result.candidate) == ("surrogate-only", 4)
    second, third, shown = (asked.prompt for asked in model.asked("generator")[2:])
    assert "It does better on task" in second
    assert "+THANK-ONLY-LAMP" in second
    assert "It does better on desk" in third
    assert "THANK-ONLY-LAMP" in shown  # and not the latest, which is best on no case
    assert checks(result)["held-out cases"].status == "not run"


@thorough
def test_a_skill_that_fits_only_the_cases_that_it_saw_fails(model, evolve):
    def fitted(asked):
        return skill(
            "DELAY", *(f"THANK-ONLY-{thing.upper()}" for thing in {"lamp", *things_in(asked.prompt)})
        )

    prose.script(model, skill("DELAY"), fitted)
    result = evolve()
    assert (result.outcome, checks(result)["cases"].status) == ("failed", "passed")
    assert "only 0 of 2 that were held out" in result.reason


@thorough
def test_a_spoiled_output_that_no_check_notices_gets_an_expectation(model, evolve):
    mends = done(add="\n- all: The reply is polite.")
    prose.script(model, first=prose.suite(things=["desk"]), spoils=prose.IS_RUDE + prose.SPOILS, mends=mends)
    result = evolve()

    assert listed(result).expectations == (THANKS, TRUE, "The reply is polite.")
    assert checks(result)["spoiled outputs"].detail == "the checks reject 8 of 8"
    assert not any(
        THANKS in asked.texts[1] for asked in model.asked("tester") if "spoil it" in asked.texts[1]
    )
    assert str(result.cases.met_with_no_skill) == "2 of 6"  # it is polite on both cases


@thorough
def test_outputs_are_spoiled_only_once_one_is_good(model, evolve):
    first = prose.suite(TRUE, "The reply is polite.", things=[])
    prose.script(model, skill("NOTHING"), GOOD, first=first, spoils=prose.IS_RUDE + prose.SPOILS)
    result = evolve()
    assert (result.outcome, result.revisions) == ("surrogate-only", 1)
    (spoiling,) = (asked for asked in model.asked("tester") if "spoil it" in asked.texts[1])
    assert "Thank you. Your lamp" in spoiling.prompt


@thorough
def test_a_judge_that_passes_everything_verifies_nothing(model, evolve):
    prose.script(model, first=prose.suite(things=["desk"]))
    model.script(judge=[lambda asked: prose.ruling(True, prose.reply_shown(asked))])
    result = evolve()
    assert (result.outcome, result.reason) == ("unverified", "no check noticed any spoiled output")
    assert checks(result)["spoiled outputs"].status == "failed"


@thorough
@pytest.mark.parametrize(("words", "left"), [("The reply is polite.", 3), ("The reply is very nice.", 2)])
def test_an_expectation_on_which_the_judge_wavers_is_reworded_or_dropped(model, evolve, words, left):
    vague, seen = "The reply is nice.", {}

    def judge(asked):
        if "nice" not in asked.texts[1]:
            return prose.judge(asked)
        return prose.ruling(next(seen.setdefault(asked.texts[1], count())) % 2, prose.reply_shown(asked))

    mends = done(reword=f"\n- {name_of(vague)}: {words}")
    prose.script(model, first=prose.suite(THANKS, TRUE, vague, things=[]), mends=mends)
    model.script(judge=[judge])
    result = evolve()

    assert (result.outcome, result.revisions) == ("surrogate-only", 0)
    assert listed(result).expectations == (THANKS, TRUE, words)[:left]
    assert "ruled both ways" in model.seen_by("tester")


@thorough
def test_an_expectation_that_rejects_the_owners_sample_is_mended(model, evolve, tmp_path):
    samples = {"sample/one.md": "Your hat is 2 days late.", "sample/two.md": "Your cap is 1 days late."}
    mends = done(drop=f"\n- {name_of(THANKS)}: the samples thank nobody")
    prose.script(model, skill("DELAY"), first=prose.suite(things=[]), mends=mends)
    result = evolve(prose.make(tmp_path / "styled", samples))

    assert (result.outcome, listed(result).expectations) == ("surrogate-only", (TRUE,))
    assert "owner's own good outputs" in model.seen_by("tester")
    on_lamp = next(asked.texts[1] for asked in model.asked("judge") if "Your lamp" in asked.texts[1])
    assert all(text in on_lamp for text in samples.values())


@thorough
def test_a_ruling_can_be_appealed(model, evolve):
    appeal = done(appeal=name_of(THANKS), argument="The task asks for no thanks.")
    mends = done(drop=f"\n- {name_of(THANKS)}: it is not asked for")
    prose.script(
        model, skill("DELAY", "SKILL-MARKER"), appeal, first=prose.suite(things=["desk"]), mends=mends
    )
    model.script(referee=[done(ruling="wrong", tests=name_of(THANKS), reason="Nothing calls for it.")])
    result = evolve()

    assert (result.outcome, result.appeals, result.candidate) == ("surrogate-only", 1, 1)
    assert listed(result).expectations == (TRUE,)
    assert THANKS in model.seen_by("referee")
    assert "SKILL-MARKER" not in model.seen_by("referee")


@thorough
def test_a_fail_that_is_overturned_counts_as_a_pass_though_the_expectation_stays(model, evolve):
    appeal = done(appeal=name_of(THANKS), argument="Its tone is thankful.")
    prose.script(model, skill("DELAY"), appeal, first=prose.suite(things=[]))
    model.script(referee=[done(ruling="wrong", tests=name_of(THANKS), reason="The judge misread it.")])
    result = evolve()

    assert (result.outcome, listed(result).expectations) == ("surrogate-only", (THANKS, TRUE))
    (own,) = (each for each in results_in(result.run_dir) if each.arm == "candidate-1")
    assert own.checks[0].detail == "The referee overturned a fail: The judge misread it."


@thorough
def test_feedback_on_tone_becomes_an_expectation_and_reveals_the_case_that_it_names(model, evolve):
    feedback = done(summary="tone", add=f"\n- all: {THANKS}")
    prose.script(model, skill("DELAY"), GOOD, first=prose.suite(TRUE), feedback=feedback)
    first = evolve()
    named, other = (case.name for case in listed(first).cases if case.held_out)
    result = coevo.resume(first.run_dir, feedback=f'The reply in the case "{named}" is cold.')

    assert (result.outcome, result.feedback[0].expectations) == ("surrogate-only", (THANKS,))
    assert [case.name for case in listed(result).cases if case.held_out] == [other]
    assert (result.cases.before.score, result.cases.after.score) == (0.5, 1)


@thorough
def test_feedback_on_tone_gives_a_scripted_skill_its_first_expectation(model, evolve, tmp_path):
    first = evolve(tiny_task.make_task(tmp_path / "sums", hidden=False))
    spoils = bash("echo 0 > /suite/false-claim/total.txt") + done(**{"false-claim": "the total is 0"})
    model.script(tester=[prose.as_tester(spoils=spoils, feedback=done(add="\n- all: The reply is polite."))])
    model.script(judge=[prose.ruling(True, "ran the script")])
    result = coevo.resume(first.run_dir, feedback="Be polite when you report the total.")

    assert (result.outcome, checks(result)["suite"].status) == ("surrogate-only", "passed")
    assert "1 of 1 checks by code, 1 of 1 rulings by a model" in checks(result)["cases"].detail


@thorough
def test_examples_and_instances_bring_their_own_requests_files_and_expectations(model, evolve, tmp_path):
    files = {
        "expectations.md": TRUE,
        "examples/desk/instruction.md": prose.request("desk"),
        "examples/desk/expected/reply.md": "Thank you. Your desk is 4 days late.",
        "examples/desk/input/order.txt": "ORDER-OF-THE-DESK",
        "instances/rug/instruction.md": prose.request("rug"),
        "instances/rug/expectations.md": f"- {THANKS}",
        "instances/rug/environment/order.txt": "ORDER-OF-THE-RUG",
    }
    prose.script(model, skill("DELAY"), GOOD, first=done(summary="code can check nothing"))
    result = evolve(prose.make(tmp_path / "own", files))

    assert (result.outcome, result.notes[-1:]) == (
        "surrogate-only",
        ("The tester said: code can check nothing",),
    )
    assert "gives reply.md failed" in model.asked("generator")[1].prompt
    assert (result.cases.after.scores, result.cases.before.score) == ({"rug": 1}, 0.5)
    assert not re.search(r"rug|RUG", model.seen_by("generator") + model.seen_by("tester"))
    assert all(f"ORDER-OF-THE-{thing}" in model.seen_by("judge") for thing in ("DESK", "RUG"))


@thorough
def test_a_skill_with_cases_needs_no_task_and_is_scored_before_it_is_changed(model, cli, tmp_path):
    start = prose.skill_folder(tmp_path / "answer-customers", "DELAY")
    prose.script(model, bash("grep -r Answer /skill /coevo"), GOOD)
    done_ = cli("evolve", "--skill", start, "--rollouts", 1, "--run-dir", tmp_path / "run")

    assert done_.exit_code == 0, done_.output
    assert re.search(r"the original +50%.*\n +this skill +100%", done_.output)
    assert model.requests[0].role == "fresh_agent"
    result = RunFolder(tmp_path / "run").result()
    assert len(things_in(model.seen_by("generator"))) == 3
    assert (result.skill / "evals/evals.json").read_text() == (start / "evals/evals.json").read_text()


@thorough
def test_an_agent_cannot_read_the_cases_of_its_skill(model, evolve, tmp_path):
    def agent(asked):
        return prose.agent(asked) if len(asked.texts) > 2 else bash("grep -r . /coevo/skills")

    prose.script(model)
    model.script(fresh_agent=[agent])
    result = evolve(None, skill=prose.skill_folder(tmp_path / "answer-customers", "THANK", "DELAY"))

    assert (result.outcome, model.asked("generator")) == ("surrogate-only", [])
    assert "SKILL.md:THANK" in model.seen_by("fresh_agent")
    assert THANKS not in model.seen_by("fresh_agent")
    assert "SKILL.md:THANK" not in model.seen_by("judge")


@thorough
def test_the_original_is_handed_back_if_its_revision_is_worse_on_held_out_cases(model, evolve, tmp_path):
    def fitted(asked):
        return skill(*(f"THANK-ONLY-{thing.upper()}" for thing in things_in(asked.prompt)), "DELAY")

    start = prose.skill_folder(tmp_path / "answer-customers", "DELAY")
    prose.script(model, skill("NOTHING"))
    never_better = evolve(None, skill=start, run_dir=tmp_path / "first", max_revisions=1)
    assert (never_better.outcome, never_better.candidate) == ("failed", 1)

    held = things_in(" ".join(case.request for case in listed(never_better).cases if case.held_out))
    rules = [f"THANK-ONLY-{thing.upper()}" for thing in held]
    start = prose.skill_folder(tmp_path / "other" / "answer-customers", "DELAY", *rules)
    prose.script(model, fitted)
    result = evolve(None, skill=start)
    assert (result.candidate, result.cases.set_aside.score, result.cases.after.score) == (1, 0.5, 1)
    assert (result.skill / "SKILL.md").read_text() == (start / "SKILL.md").read_text()
    assert any(note.startswith("The original was kept") for note in result.notes)


def test_with_no_task_a_skill_needs_cases_that_can_be_read(model, evolve, tmp_path):
    with pytest.raises(InputError, match="Name a task"):
        evolve(None)
    with pytest.raises(InputError, match=r"has no cases in evals/evals\.json\. Say what it is for"):
        evolve(None, skill=prose.skill_folder(tmp_path / "empty", evals=[]))
    with pytest.raises(InputError, match=r"evals\.json, entry 2: .*prompt"):
        evolve(None, skill=prose.skill_folder(tmp_path / "broken", evals=[{"prompt": "Hello"}, {"id": 2}]))
    assert not model.requests
    assert not (tmp_path / "run").exists()


@thorough
def test_the_judge_and_its_model_are_named_in_the_evidence(model, evolve):
    prose.script(model, first=prose.suite(things=[]))
    model.script(referee=[prose.judge])
    result = evolve(judge_model=None)
    manifest = json.loads((result.skill.with_suffix(".evidence") / "manifest.json").read_text())
    assert manifest["models"]["judge"] == ["openai/referee"]
    assert manifest["summary"]["cases"]["held_out"] is False
