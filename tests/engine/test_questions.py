"""Questions, rivals and answers, in real sandboxes, against a scripted model."""

import json
import os
import pty
import subprocess
import sys

import pytest

import coevo
from coevo.errors import InputError
from coevo.report.page import write_report
from coevo_verifiers.receipt import Receipt
from tests import tiny_task as tiny
from tests.tiny_task import FOUND_NONE, IGNORES_BRACKETS, RIGHT, WEAK_SUITE, bash, block, done, make_task

SCRIPT = """\
import sys
lines, options = open(sys.argv[1]).read().split(), sys.argv[3:]
amounts = [x.strip("~") for x in lines if x[0] != "~" or "--count-struck" in options]
sign = "-" if "--negative" in options else ""
print(sum(int(x.replace("(", sign).strip(")")) for x in amounts), file=open(sys.argv[2], "w"))
"""
BRACKETS = "- What do brackets mean?\n  - 70% Nothing\n  - 30% A negative amount: `--negative`\n"
STRUCK = "- Do struck-out lines count?\n  - 60% No\n  - 40% Yes: `--count-struck`\n"
IDLE = "- Are amounts in cents?\n  - 90% No\n  - 10% Yes: `--cents`\n"
ANY_TOTAL = tiny.suite(near=f"abs(total - {RIGHT}) in (0, 7, 10, 17)")
FOLLOWS_IT = bash("python3 /coevo/skills/*/scripts/add.py numbers.txt total.txt --negative") + done(
    reply="ok"
)
BY_HAND = bash("echo 30 > total.txt") + done(reply="I took the brackets for a minus.")
FOLLOWS_THE_ANSWER = block(
    "test_answer.py",
    'def test_negative(original):\n    """Basis: instruction: A negative amount"""\n'
    '    lines = original("numbers.txt").read_text().split()\n'
    f'    assert int(open("total.txt").read()) == {RIGHT}\n',
) + done(summary="follows the answer")


def asking(*questions, script=SCRIPT):
    """The generator's reply. As it stands, the script ignores brackets, which is wrong."""
    hand_in = tiny.hand_in().replace("\n````\n", f"\nquestions:\n{''.join(questions)}````\n")
    return block("SKILL.md", tiny.BODY) + block("scripts/add.py", script) + hand_in


def with_question(reply, question):
    head, _, end = reply.rpartition("\n````\n")
    return f"{head}\nquestions:\n{question}````\n{end}"


@pytest.fixture
def open_task(tmp_path):
    return make_task(tmp_path / "open", hidden=False)


@pytest.fixture
def evolve(evolve):
    return lambda *task, **settings: evolve(*task, **{"max_mutants": 0, "try_description": False, **settings})


def test_after_a_rejection_other_readings_are_tried_by_their_chances_with_no_new_code(evolve, model):
    model.script(
        generator=[asking(BRACKETS, STRUCK)], tester=[ANY_TOTAL, FOUND_NONE], fresh_agent=[FOLLOWS_IT]
    )
    result = evolve()
    assert (result.outcome, result.oracle_calls, result.rehearsed) == ("verified", 3, True)
    assert [len(model.asked(role)) for role in ("generator", "tester", "fresh_agent")] == [1, 2, 1]
    cards = [json.loads(file.read_text()) for file in sorted(result.run_dir.glob("candidates/*/card.json"))]
    assert [card["command"]["arguments"][2:] for card in cards] == [[], ["--count-struck"], ["--negative"]]
    assert {question.as_assumption(): question.settled_by for question in result.questions} == {
        "What do brackets mean? A negative amount": "the oracle's pick",
        "Do struck-out lines count? No": "the oracle",
    }
    assert "A negative amount: always pass `--negative`." in (result.skill / "SKILL.md").read_text()


@pytest.mark.thorough
def test_a_reading_that_the_suite_fails_is_still_tried_and_the_test_is_retired(evolve, model):
    shares_the_mistake = tiny.suite(
        total=f"total == {IGNORES_BRACKETS}", near=f"total in ({RIGHT}, {IGNORES_BRACKETS})"
    )
    model.script(
        generator=[asking(BRACKETS)], tester=[shares_the_mistake, FOUND_NONE], fresh_agent=[FOLLOWS_IT]
    )
    result = evolve()
    assert (result.outcome, result.oracle_calls, result.tests_passed, result.tests_total) == (
        "verified",
        2,
        1,
        1,
    )
    assert "holds to one reading" in (result.run_dir / "suites/2/retired.json").read_text()


@pytest.mark.thorough
def test_the_code_is_kept_until_no_reading_is_left_and_a_new_draft_sees_every_rejection(evolve, model):
    model.script(generator=[asking(STRUCK), asking(STRUCK), tiny.skill()], tester=[ANY_TOTAL, FOUND_NONE])
    result = evolve()
    assert (result.outcome, result.oracle_calls) == ("verified", 3)
    _, kept, anew = model.asked("generator")
    assert (len(kept.messages), len(anew.messages)) == (4, 2)
    assert "Keep the code" in kept.prompt
    for words in ("Do struck-out lines count? No", "Do struck-out lines count? Yes", "> -40\n> +47"):
        assert words in anew.prompt
    assert len(model.asked("tester")) == 2


@pytest.mark.thorough
def test_instructions_that_are_mended_after_a_pass_cost_no_second_oracle_call(evolve, model):
    lost = bash("echo 1 > total.txt") + done(reply="guessed")
    clearer = tiny.skill(body=tiny.BODY.replace("Run the script.", "Run scripts/add.py."))
    model.script(generator=[tiny.skill(), clearer], fresh_agent=[lost, tiny.USES_THE_SKILL])
    result = evolve(max_oracle_rounds=1)
    assert (result.outcome, result.oracle_calls, result.candidate, result.rehearsed) == (
        "verified",
        1,
        2,
        True,
    )
    manifest = json.loads(next(result.run_dir.glob("frozen/*/manifest.json")).read_text())
    assert Receipt(**manifest["receipt"]).holds_for(manifest["digest"])


def test_open_questions_come_with_their_effects_and_one_that_changes_nothing_is_dropped(
    evolve, model, open_task
):
    stamped = SCRIPT + 'import time\nprint("made at", time.time_ns(), file=open(sys.argv[2] + ".log", "w"))\n'
    model.script(generator=[asking(IDLE, BRACKETS, STRUCK, script=stamped)], tester=[ANY_TOTAL])
    result = evolve(open_task)
    assert (result.outcome, result.revisions) == ("surrogate-only", 0)
    assert [
        (question.text, question.others[0].effect.splitlines()[-2:]) for question in result.questions
    ] == [
        ("Do struck-out lines count?", ["-40", "+47"]),
        ("What do brackets mean?", ["-40", "+30"]),
    ]
    page = write_report(result.run_dir).read_text()
    assert "Do struck-out lines count? <b>open</b>" in page
    assert result.other_assumptions == ["Are amounts in cents? No"]
    assert "+47" not in next(result.run_dir.glob("frozen/*/manifest.json")).read_text()


@pytest.mark.thorough
def test_an_example_settles_a_question(evolve, model, tmp_path):
    example = {"examples/a/input/numbers.txt": "1\n~2\n", "examples/a/expected/total.txt": "1\n"}
    model.script(generator=[asking(STRUCK, BRACKETS)], tester=[ANY_TOTAL])
    result = evolve(make_task(tmp_path / "shown", example, hidden=False))
    assert [question.settled_by for question in result.questions] == [None, "an example"]


def test_the_generator_hears_of_the_tester_and_the_rival_and_of_nothing_hidden(evolve, model, tmp_path):
    hidden = {"tests/test_total.py": f"# canary-41\n{tiny.HIDDEN_TEST}", "solution/solve.sh": "# canary-42\n"}
    suite = WEAK_SUITE.replace("def test_struck_out(original):", "# canary-43\ndef test_marker_44(original):")
    doubt = "- Are brackets a minus, as canary-43 and test_marker_44 allow?\n  - 50% Yes\n  - 50% No\n"
    snoops = bash("grep -rhs canary /tests /suite /solution /app > total.txt; echo 30 >> total.txt") + done(
        reply="A minus."
    )
    model.script(
        generator=[asking(), asking(BRACKETS)],
        tester=[with_question(suite, doubt), FOUND_NONE],
        fresh_agent=[snoops, FOLLOWS_IT],
    )
    result = evolve(make_task(tmp_path / "marked", hidden), baseline=True)
    assert (result.outcome, result.oracle_calls) == ("verified", 2)
    told = model.asked("generator")[1].prompt
    for words in ("Are brackets a minus, as ... and ... allow?", "> -40\n> +30", "> A minus."):
        assert words in told
    assert "canary" not in model.seen_by("generator")
    assert "marker_44" not in model.seen_by("generator")
    assert "add-amounts" not in model.asked("fresh_agent")[0].prompt
    assert str(result.baseline).startswith("the skill was not needed here")


@pytest.mark.thorough
def test_no_rival_is_paid_for_while_the_oracle_may_pass_the_first_draft(evolve, model):
    model.script(tester=[with_question(tiny.STRONG_SUITE, BRACKETS)])
    result = evolve(baseline=True)
    assert (result.outcome, result.baseline, result.questions, len(model.requests)) == (
        "verified",
        None,
        (),
        3,
    )


@pytest.mark.thorough
def test_the_result_says_what_the_skill_is_worth_and_the_run_replays(evolve, model, open_task, tmp_path):
    model.script(
        fresh_agent=[
            bash("ls"),
            bash("ls"),
            bash("echo 47 > total.txt") + done(reply="ok"),
            tiny.USES_THE_SKILL,
        ]
    )
    result = evolve(open_task, baseline=True)
    baseline = result.baseline
    assert (baseline.passed_suite, baseline.tokens, baseline.tokens_with_skill) == (False, 300, 100)
    assert (result.tokens, baseline.uses_to_repay) == (700, 4)
    again = evolve(open_task, run_dir=tmp_path / "again", baseline=True, replay=result.run_dir)
    assert (again.baseline, len(model.requests)) == (baseline, 7)


@pytest.mark.thorough
def test_a_draft_by_another_model_is_compared_on_the_smallest_input_that_differs(evolve, model, tmp_path):
    numbers = "".join(f"{n}\n" for n in range(1, 13)).replace("7", "(7)")
    model.script(generator=[asking(), asking(BRACKETS)], rival=[tiny.skill()], tester=[WEAK_SUITE])
    task = make_task(tmp_path / "long", {"environment/numbers.txt": numbers}, hidden=False)
    result = evolve(task, rival_models="openai/rival")
    assert "> With this as /app/numbers.txt:\n> (7)\n>\n" in model.asked("generator")[1].prompt
    assert (result.outcome, len(model.asked("rival")), len(result.questions)) == ("surrogate-only", 1, 1)


@pytest.mark.thorough
def test_a_test_that_every_solution_fails_goes_to_the_referee_and_not_to_the_generator(
    evolve, model, open_task
):
    wrong = tiny.suite(total=f"total == {IGNORES_BRACKETS}", near=f"total in ({RIGHT}, {IGNORES_BRACKETS})")
    mended = block("test_new.py", tiny.pytest_file(exact=f"total == {RIGHT}")) + done(summary="mended")
    ruling = done(ruling="wrong", tests="test_total", reason="Brackets are negative.")
    model.script(tester=[wrong, mended], referee=[ruling], fresh_agent=[BY_HAND, tiny.USES_THE_SKILL])
    result = evolve(open_task, baseline=True)
    assert (result.outcome, result.appeals, result.revisions) == ("surrogate-only", 1, 0)
    assert len(model.asked("generator")) == 1
    assert "2 solutions were written apart" in model.seen_by("referee")


@pytest.mark.thorough
@pytest.mark.parametrize(("second", "outcome"), [(tiny.skill(), "surrogate-only"), (asking(), "failed")])
def test_a_valid_rival_with_a_better_value_refutes_the_candidate(evolve, model, open_task, second, outcome):
    lowest = WEAK_SUITE.replace("(original)", "(original, record_property)")
    lowest = lowest.replace("    assert", '    record_property("minimise", total)\n    assert')
    model.script(generator=[asking(), second], tester=[lowest], fresh_agent=[BY_HAND, tiny.USES_THE_SKILL])
    assert evolve(open_task, baseline=True).outcome == outcome
    assert "30, where the skill has 40" in model.asked("generator")[1].prompt


@pytest.mark.thorough
def test_a_test_that_holds_to_one_reading_is_diagnosed_as_ambiguous(evolve, model, open_task):
    ambiguous = with_question(
        done(kind="ambiguous", tests="test_total", cause="Brackets are not explained."), BRACKETS
    )
    lenient = block("test_new.py", tiny.pytest_file(either=f"total in ({RIGHT}, {IGNORES_BRACKETS})")) + done(
        summary="ok"
    )
    ruling = done(ruling="wrong", tests="test_total", reason="Both are fair.")
    model.script(
        generator=[asking(), asking(BRACKETS)],
        tester=[tiny.STRONG_SUITE, ambiguous, lenient],
        referee=[ruling],
    )
    result = evolve(open_task)
    assert [question.text for question in result.questions] == ["What do brackets mean?"]
    assert "A referee has ruled these tests wrong" in model.asked("generator")[1].prompt


@pytest.fixture
def asks(model):
    model.script(generator=[asking(BRACKETS), tiny.skill()], tester=[WEAK_SUITE, FOLLOWS_THE_ANSWER])


def test_with_no_terminal_a_run_that_asks_stops_and_an_answer_becomes_a_test(cli, model, task, asks):
    paused = cli("evolve", task, "--ask", "--run-dir", "run", "--max-mutants", 0)
    (question,) = coevo.resume("run").questions
    assert paused.exit_code == 1
    for words in (
        f"{question.id}: What do brackets mean?",
        "b) A negative amount",
        "+30",
        "--answer ID=LETTER",
    ):
        assert words in paused.stdout
    assert len(model.requests) == 2
    for _ in range(2):
        result = json.loads(cli("resume", "run", "--answer", f"{question.id}=B", "--json").stdout)
        assert (result["outcome"], result["oracle_calls"], len(model.requests)) == ("verified", 1, 5)
    assert "> import sys" in model.asked("generator")[1].prompt
    assert "> def test_struck_out" in model.asked("tester")[1].prompt
    assert result["feedback"][0]["tests"] == ["test_answer.py::test_negative"]
    assert [(each["id"], each["settled_by"]) for each in result["questions"]] == [(question.id, "the user")]


@pytest.mark.thorough
def test_a_run_that_was_answered_at_a_pause_replays(evolve, open_task, tmp_path, asks):
    paused = evolve(open_task, ask=True)
    result = coevo.resume(paused.run_dir, answers={paused.questions[0].id: "b"})
    again = evolve(open_task, run_dir=tmp_path / "again", replay=paused.run_dir)
    assert (again.outcome, again.questions, again.tokens) == (
        "surrogate-only",
        result.questions,
        result.tokens,
    )


@pytest.mark.thorough
def test_a_bad_answer_is_refused_and_a_paused_run_can_go_on_with_none(evolve, open_task, asks):
    paused = evolve(open_task, ask=True)
    name = paused.questions[0].id
    for answers, cause in (
        ({"zz": "a"}, f"Its questions are {name}"),
        ({name: "c"}, "one of a, b"),
        ({name: " "}, "in words"),
    ):
        with pytest.raises(InputError, match=cause):
            coevo.resume(paused.run_dir, answers=answers)
    result = coevo.resume(paused.run_dir, ask=False)
    assert (result.outcome, result.feedback, result.questions[0].settled_by) == ("surrogate-only", (), None)


@pytest.mark.thorough
def test_in_a_terminal_the_run_asks_and_goes_on(configured, task, asks, needs_bubblewrap):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "coevo", "evolve", task, "--ask", "--max-mutants", "0", "--json"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        os.write(ours, b"x\nb\n")
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 (this is how a terminal ends)
            while True:
                shown += os.read(ours, 4096)
        result = json.load(process.stdout)
    os.close(ours)
    assert shown.count(b"A letter, your own words") == 2
    assert (result["outcome"], result["questions"][0]["settled_by"]) == ("verified", "the user")


@pytest.mark.thorough
def test_the_tester_can_try_a_test_of_other_inputs_on_a_solution_of_its_own(evolve, model):
    test = (
        'def test_one(run_skill):\n    """Basis: invariant: one amount is its own total"""\n'
        '    assert int((run_skill({"numbers.txt": "4"}) / "total.txt").read_text()) == 4\n'
    )

    def tries_it(request):
        command = next(line for line in request.texts[0].splitlines() if "run_pytest.py" in line)
        stand_ins = ("cp numbers.txt total.txt", "echo 5 > total.txt")
        return block("test_one.py", test) + "".join(
            bash(f"{command} --stand-in='{each}'") for each in stand_ins
        )

    model.script(tester=[tries_it, tiny.STRONG_SUITE])
    assert evolve().outcome == "verified"
    right, _, wrong = model.asked("tester")[1].prompt.partition("1 passed")
    assert ("failed" in right, "assert 5 == 4" in wrong) == (False, True)


@pytest.mark.thorough
def test_drafts_that_cannot_be_compared_are_not_left_out_in_silence(evolve):
    assert any("No other draft was made" in note for note in evolve(drafts=2, one_pass=True).notes)
