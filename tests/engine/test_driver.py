"""Stopping and going on."""

import multiprocessing
import os
import signal
import threading
from collections import Counter

import pytest

import coevo
from coevo.engine.graph import FLOW
from tests.scripted_model import TOKENS_PER_REPLY, Silence
from tests.tiny_task import (
    FOUND_NONE,
    GAP,
    IGNORES_BOTH,
    IGNORES_BRACKETS,
    NOTHING_TO_FIND,
    RIGHT,
    STRONG_SUITE,
    USES_THE_SKILL,
    WEAK_SUITE,
    bash,
    done,
    skill,
)

ONCE_ONLY = ("prepare", "find_know_how find_anchors", "draft write_tests")


def essentials(result):
    return result.model_dump(exclude={"run_dir", "skill", "outputs"}), (
        result.skill / "scripts/add.py"
    ).read_text()


def evolve_or_resume(task, settings, run_dir):
    """Dies by SIGKILL on reaching a point that no earlier process died at: a step's start, or a reply."""
    graves = run_dir.with_name("graves")

    def die_if_new(progress):
        step = progress.steps[0]
        # Of two steps side by side, only at the start: a call that is in flight is rightly repeated.
        point = next((pair for pair in ONCE_ONLY if step in pair.split()), None)
        point = point or f"{step} at {progress.tokens}/{progress.revisions}/{progress.oracle_calls}"
        with graves.open("a+") as file:
            file.seek(0)
            if point not in file.read().splitlines():
                print(point, file=file, flush=True)
                os.kill(os.getpid(), signal.SIGKILL)

    if run_dir.exists():
        coevo.resume(run_dir, on_progress=die_if_new)
    else:
        coevo.evolve(task, settings, run_dir=run_dir, on_progress=die_if_new)


@pytest.mark.thorough
def test_a_run_killed_at_every_step_ends_as_an_undisturbed_one_and_repeats_no_call(
    evolve, model, task, tmp_path
):
    def script():
        model.requests.clear()
        model.script(
            researcher=[NOTHING_TO_FIND],
            generator=[
                skill(IGNORES_BOTH),
                bash("echo kept > /tmp/note"),
                bash("cat /tmp/note") + done(appeal="test_struck_out", argument="It is too strict."),
                skill(IGNORES_BRACKETS),
            ],
            tester=[WEAK_SUITE, GAP, FOUND_NONE],
            referee=[done(ruling="right", reason="the task says so")],
        )

    (tmp_path / "docs").mkdir()
    route = {"max_revisions": 4, "max_mutants": 3, "docs": tmp_path / "docs", "baseline": True}
    script()
    undisturbed = evolve(run_dir=tmp_path / "undisturbed", **route)
    calls = Counter(request.role for request in model.requests)

    script()
    settings = coevo.Settings(**model.settings | route, sandbox="bubblewrap")
    processes = multiprocessing.get_context("forkserver")  # so that the slow imports are done once
    processes.set_forkserver_preload(
        [__name__, "litellm", "langgraph.checkpoint.sqlite", "coevo_retrieval.retriever"]
    )
    while True:
        process = processes.Process(target=evolve_or_resume, args=(task, settings, tmp_path / "run"))
        process.start()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            break

    assert process.exitcode == 0
    of_other_runs = {"heed", "amend", "describe", "cases", "vet_judge", "measure", "rehearse"}
    assert set((tmp_path / "graves").read_text().split()) >= {"prepare", *FLOW} - of_other_runs
    assert essentials(coevo.resume(tmp_path / "run")) == essentials(undisturbed)
    assert Counter(request.role for request in model.requests) == calls


@pytest.mark.thorough
def test_ctrl_c_prints_the_resume_command_and_no_second_process_can_run_the_folder(
    spawn, model, task, tmp_path
):
    asked = threading.Event()
    model.script(fresh_agent=[lambda _: (asked.set(), Silence())[1], USES_THE_SKILL])
    process = spawn("evolve", task, "--run-dir", "my run")
    assert asked.wait(120)
    with pytest.raises(coevo.InputError, match="being run by another process"):
        coevo.resume(tmp_path / "my run")

    process.send_signal(signal.SIGINT)
    _, said = process.communicate()
    assert process.returncode == 130
    assert "coevo resume 'my run'" in said
    assert "Traceback" not in said
    assert coevo.resume(tmp_path / "my run").outcome == "verified"
    assert len(model.asked("generator")) == 1


def test_the_token_cap_saves_the_work_and_a_higher_one_goes_on(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS), skill(RIGHT)])
    stopped = evolve(max_tokens_total=3 * TOKENS_PER_REPLY)
    assert (stopped.outcome, stopped.stopped, stopped.tokens) == ("unverified", True, 3 * TOKENS_PER_REPLY)
    assert "--max-tokens-total" in stopped.reason
    assert IGNORES_BRACKETS in (stopped.skill / "scripts/add.py").read_text()

    assert coevo.resume(stopped.run_dir).stopped
    result = coevo.resume(stopped.run_dir, max_tokens_total=10_000)
    assert (result.outcome, len(model.requests)) == ("verified", 5)


def test_the_cost_cap_counts_a_priced_model(evolve, model):
    model.script(**{"gpt-4o": [bash("true")]}, tester=[STRONG_SUITE])
    result = evolve(generator_model="openai/gpt-4o", max_cost=0.001)
    assert result.stopped
    assert "--max-cost" in result.reason
    assert 0.001 <= result.cost < 0.002
    assert any("No price is known for openai/tester" in note for note in result.notes)


def test_a_run_replays_without_a_model(evolve, model, tmp_path):
    model.script(generator=[skill(IGNORES_BRACKETS), skill(RIGHT)])
    live = evolve()
    model.requests.clear()
    replayed = evolve(run_dir=tmp_path / "replayed", replay=live.run_dir)
    assert (replayed.outcome, replayed.revisions, model.requests) == ("verified", 1, [])


@pytest.mark.thorough
def test_a_replay_that_leaves_the_record_says_so(evolve, model, tmp_path):
    model.script(generator=[skill(IGNORES_BRACKETS)])
    short = evolve(max_revisions=0)
    with pytest.raises(coevo.UnavailableError, match="no reply for tester, conversation 1, turn 2"):
        evolve(run_dir=tmp_path / "replayed", replay=short.run_dir)


def test_resume_refuses_a_changed_task_and_a_changed_route(evolve, task):
    stopped = evolve(max_tokens_total=1)
    with pytest.raises(coevo.InputError, match="oracle_on cannot be changed"):
        coevo.resume(stopped.run_dir, oracle_on="rehearsal")
    (task / "environment/numbers.txt").write_text("1\n")
    with pytest.raises(coevo.InputError, match="has changed"):
        coevo.resume(stopped.run_dir)


@pytest.mark.parametrize(
    ("folder", "cause"), [(".", "is not empty"), ("task/environment/run", "task's own files")]
)
def test_a_run_folder_that_would_mix_with_other_files_is_refused(evolve, tmp_path, folder, cause):
    with pytest.raises(coevo.InputError, match=cause):
        evolve(run_dir=tmp_path / folder)
