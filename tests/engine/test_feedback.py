"""The owner reads a result, and says that struck-out lines count after all. The right total becomes 37."""

import json
import multiprocessing
import os
import signal
from collections import Counter

import pytest

import coevo
from coevo.runs.folder import RunFolder
from coevo.runs.frozen import load_frozen
from coevo.runs.recording import read_recording, record, replaying
from tests.scripted_model import TOKENS_PER_REPLY
from tests.tiny_task import (
    CRASHES,
    DIAGNOSIS,
    INSTRUCTION,
    RIGHT,
    block,
    done,
    make_task,
    pytest_file,
    skill,
)

WORDS = "struck-out lines count after all"
COUNTS_ALL = 'sum(int(x.strip("~").replace("(", "-").strip(")")) for x in lines)'
EXAMPLE = {"examples/one/input/numbers.txt": "1\n~2\n", "examples/one/expected/total.txt": "1\n"}


def heeding(words=WORDS, total=COUNTS_ALL, name="feedback", retire=("test_total",)):
    tests = pytest_file(**{name: f"total == {total}"}).replace("Add up the amounts in numbers.txt", words)
    retired = "".join(f"\n- {test}: it leaves such lines out" for test in retire)
    return block(f"test_{name}.py", tests) + done(summary="added", retire=retired)


def total_of(result):
    return (result.outputs / "total.txt").read_text().strip()


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "task", hidden=False)


@pytest.fixture
def begin(evolve, model):
    """A run that has ended, with the model ready for the feedback."""

    def run(**settings):
        result = evolve(**{"try_description": False, "max_mutants": 0, **settings})
        model.requests.clear()
        model.script(generator=[skill(COUNTS_ALL)], tester=[heeding(), DIAGNOSIS])
        return result

    return run


def test_feedback_joins_the_task_becomes_a_test_and_is_followed(begin, model, task, cli, tmp_path):
    before = begin()
    assert cli("export", "run", "--to", ".claude/skills").exit_code == 0
    model.script(generator=[skill(COUNTS_ALL).replace("name: add-amounts", "name: another-name")])
    ran = cli("resume", "run", "--feedback", WORDS)
    result = RunFolder(before.run_dir).result()

    assert (ran.exit_code, result.outcome, total_of(result)) == (0, "surrogate-only", "37")
    assert "retired: test_sum.py::test_total: it leaves such lines out" in ran.stdout
    assert "coevo export run --to .claude/skills --overwrite" in ran.stdout
    assert result.feedback[0].tests == ("test_feedback.py::test_feedback",)
    assert all(f"1. {WORDS}" in model.seen_by(role) for role in ("generator", "tester", "fresh_agent"))
    assert (task / "instruction.md").read_text() == INSTRUCTION
    cli("export", "run", "--to", "harbor", "--format", "harbor")
    assert WORDS in (tmp_path / "harbor/task/instruction.md").read_text()
    model.requests.clear()
    cli("eval", task, "--skill", "run", "--repeats", 1, "--no-labels")
    assert [WORDS in request.messages[1]["content"] for request in model.requests[:1]] == [True]
    frozen = load_frozen(result.skill)
    assert (frozen.manifest.name, frozen.manifest.summary.feedback) == ("add-amounts", result.feedback)
    assert list(json.loads(frozen.suite["retired.json"].text)) == ["test_sum.py::test_total"]

    assert cli("export", "run", "--to", "out", "--with-inputs").exit_code == 0
    assert cli("export", "out/add-amounts", "--to", "again", "--with-inputs").exit_code == 0
    assert (tmp_path / "again/add-amounts.evidence/task/instruction.md").read_text().count(WORDS) == 1
    assert cli("check", "--run", "again/add-amounts").exit_code == 0
    assert cli("report", "run").exit_code == 0
    assert WORDS in next(result.run_dir.glob("*.html")).read_text()

    calls = len(model.requests)
    assert coevo.resume("run", feedback=f" {WORDS}\r\n") == result
    assert len(model.requests) == calls


@pytest.mark.thorough
def test_each_piece_has_its_own_allowance_and_a_run_replays_with_them_all(begin, model, task, tmp_path):
    begin(max_revisions=1)
    model.script(generator=[skill(CRASHES), skill(COUNTS_ALL)])
    assert total_of(coevo.resume("run", feedback=WORDS)) == "37"
    doubled, more = f"2 * {COUNTS_ALL}", "Double the total, café"
    model.script(
        generator=[skill(COUNTS_ALL), skill(doubled)],
        tester=[heeding(more, doubled, "doubled", ["test_feedback"]), DIAGNOSIS],
    )
    result = coevo.resume("run", feedback=more)
    assert (result.outcome, total_of(result), result.revisions) == ("surrogate-only", "74", 4)

    record(RunFolder(result.run_dir), tmp_path / "recording")
    assert read_recording(tmp_path / "recording").feedback == (WORDS, more)
    model.requests.clear()
    replayed = coevo.evolve(task, replaying(tmp_path / "recording", coevo.Settings(sandbox="bubblewrap")))
    assert (replayed.feedback, total_of(replayed), model.requests) == (result.feedback, "74", [])
    with pytest.raises(coevo.InputError, match="no replies for new feedback"):
        coevo.resume(replayed.run_dir, feedback="Round it.")


@pytest.mark.thorough
def test_a_revision_that_fails_leaves_the_earlier_skill_fit_to_install(begin, model, tmp_path):
    begin(max_revisions=0)
    model.script(generator=[skill(CRASHES)])
    result = coevo.resume("run", feedback=WORDS)
    assert result.outcome == "failed"
    assert "before-feedback/1/add-amounts" in " ".join(result.notes)
    installed = coevo.export(result.run_dir / "before-feedback/1/add-amounts", tmp_path / "skills")
    assert RIGHT in (installed / "scripts/add.py").read_text()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ({"generator": ["I cannot."]}, "no usable skill after the feedback"),
        (
            {"tester": [heeding("Add up the amounts", "30", retire=())], "generator": [skill()]},
            "no usable test",
        ),
    ],
)
def test_feedback_that_a_role_ignores_is_no_pass(begin, model, script, reason):
    begin(max_revisions=0)
    model.script(**script)
    result = coevo.resume("run", feedback=WORDS)
    assert (result.outcome, reason in result.reason) == ("unverified", True)


@pytest.mark.thorough
def test_feedback_that_no_test_can_check_is_followed_and_said_to_be_untested(begin, model):
    begin()
    model.script(
        generator=[skill(then="# v2")], tester=[done(untestable="it is about the script's comments")]
    )
    result = coevo.resume("run", feedback="Put the version in a comment.")
    assert (result.passed, result.feedback[0].untested) == (True, "it is about the script's comments")
    assert "# v2" in (result.skill / "scripts/add.py").read_text()


@pytest.mark.thorough
def test_an_example_that_the_feedback_contradicts_is_retired_with_a_note(begin, model, tmp_path, cli):
    begin(task=make_task(tmp_path / "shown", EXAMPLE, hidden=False))
    model.script(tester=[heeding(), heeding(retire=["test_total", "coevo::example[one]"])])
    result = coevo.resume("run", feedback=WORDS)
    assert "The example 'one' is right by definition" in model.seen_by("tester")
    assert result.outcome == "surrogate-only"
    assert "Feedback 1 contradicts your example 'one', which no longer counts." in result.notes
    assert cli("check", "--run", "run").exit_code == 0


@pytest.mark.thorough
def test_hidden_tests_judge_once_after_feedback_and_steer_nothing(begin, model, tmp_path):
    assert begin(task=make_task(tmp_path / "judged")).outcome == "verified"
    result = coevo.resume("run", feedback=WORDS)
    assert (result.outcome, result.oracle_calls, total_of(result)) == ("failed", 2, "37")
    assert any("hidden tests know nothing of the feedback" in note for note in result.notes)
    assert len(model.asked("generator")) == 1


def test_a_run_that_asked_for_no_suite_revises_without_one(begin, model):
    begin(one_pass=True)
    result = coevo.resume("run", feedback=WORDS)
    assert (result.outcome, total_of(result), model.asked("tester")) == ("unverified", "37", [])


@pytest.mark.thorough
def test_a_run_that_got_no_suite_and_no_skill_gets_both(begin, model):
    model.script(generator=["No."], tester=["No."])
    assert begin().skill is None
    model.script(tester=[heeding(retire=())])
    result = coevo.resume("run", feedback=WORDS)
    assert (result.outcome, total_of(result)) == ("surrogate-only", "37")


@pytest.mark.thorough
def test_on_a_stopped_run_feedback_waits_for_the_work_in_hand(begin, model):
    assert begin(max_tokens_total=2 * TOKENS_PER_REPLY).stopped
    waiting = coevo.resume("run", feedback=WORDS)
    assert (waiting.stopped, waiting.feedback, WORDS in " ".join(waiting.notes)) == (True, (), True)
    assert coevo.resume("run", max_tokens_total=4 * TOKENS_PER_REPLY).stopped
    result = coevo.resume("run", feedback=WORDS, max_tokens_total=10_000)
    assert (result.outcome, total_of(result), len(result.feedback)) == ("surrogate-only", "37", 1)


@pytest.mark.thorough
def test_the_revised_skill_takes_the_earlier_ones_place_in_the_bank(begin, tmp_path):
    assert begin(bank=tmp_path / "bank").banked.version == 1
    banked = coevo.resume("run", feedback=WORDS).banked
    assert (banked.name, banked.status, banked.version) == ("add-amounts", "published", 2)


def test_feedback_that_cannot_be_taken_leaves_the_run_as_it_was(begin, task):
    result = begin(one_pass=True)
    for words, cause in ((" \n", "empty"), ("x" * 5001, "over 5,000")):
        with pytest.raises(coevo.InputError, match=cause):
            coevo.resume("run", feedback=words)
    (task / "environment/numbers.txt").write_text("1\n")
    with pytest.raises(coevo.InputError, match="has changed"):
        coevo.resume("run", feedback=WORDS)
    assert coevo.resume("run") == result


def give_feedback(run_dir):
    """Dies by SIGKILL at the first point that no earlier process died at: a step, a reply or a rename."""
    graves, replace, rename = run_dir.with_name("graves"), os.replace, os.rename

    def die_if_new(point):
        with graves.open("a+") as file:
            file.seek(0)
            if point not in file.read().splitlines():
                print(point, file=file, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)

    def deadly(move):
        def moved(source, target):
            move(source, target)
            if (name := os.path.relpath(target, run_dir)) in ("run.json", "result.json", "before-feedback/1"):
                die_if_new(name)

        return moved

    os.replace, os.rename = deadly(replace), deadly(rename)
    coevo.resume(run_dir, feedback=WORDS, on_progress=lambda at: die_if_new(f"{at.steps[0]} {at.tokens}"))


@pytest.mark.thorough
def test_feedback_that_is_killed_at_every_point_is_applied_once_and_repeats_no_call(begin, model, tmp_path):
    run = RunFolder(begin().run_dir)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "litellm", "langgraph.checkpoint.sqlite"])
    while True:
        process = processes.Process(target=give_feedback, args=(run.path,))
        process.start()
        process.join()
        earlier = run.before_feedback(1) if run.feedback_begun() else run.frozen
        assert RIGHT in load_frozen(earlier / "add-amounts").files["scripts/add.py"].text
        if process.exitcode != -signal.SIGKILL:
            break

    assert process.exitcode == 0
    died_at = set((tmp_path / "graves").read_text().split())
    assert died_at >= {"run.json", "before-feedback/1", "heed", "amend", "freeze", "result.json"}
    result = run.result()
    assert (result.outcome, total_of(result), run.info().feedback) == ("surrogate-only", "37", (WORDS,))
    assert Counter(request.role for request in model.requests) == dict.fromkeys(
        ("tester", "generator", "fresh_agent"), 1
    )
