"""Whole batches. Most are one-pass runs with no hidden tests, which cost least."""

import json
import shutil
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import coevo
from coevo.cli.main import main
from tests.batch.task_sets import add_task, outcomes, results, task_of
from tests.scripted_model import TOKENS_PER_REPLY, Refusal
from tests.tiny_task import IGNORES_BRACKETS, INSTRUCTION, bash, skill

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")


def test_each_task_ends_in_its_own_way_and_a_second_command_does_only_what_is_left(batch, model):
    add_task("right", {"task.toml": '[metadata]\ncategory = "sums"\n[environment]\nallow_internet = true'})
    add_task("wrong at first", {"task.toml": '[metadata]\ncategory = "sums"'})
    add_task("steps", {"task.toml": "[[scenes]]\nname = 'one'"})
    add_task("unlucky", hidden=False)

    def generator(request):
        if task_of(request) == "unlucky":
            return Refusal(400, "not today")
        is_first = [task_of(asked) for asked in model.requests].count("wrong at first") == 1
        return skill(IGNORES_BRACKETS) if task_of(request) == "wrong at first" and is_first else skill()

    model.script(generator=[generator])
    ran = batch("--no-surrogate", "--json")
    assert ran.exit_code == 3
    assert "only with --network task: right\n" in ran.stderr
    assert "tasks of several scenes" in ran.stderr
    assert json.loads(ran.stdout) == (found := results())
    assert outcomes() == {
        "right/1": "verified",
        "steps/1": "refused",
        "unlucky/1": "error",
        "wrong at first/1": "verified",
    }
    assert found["verified_within_tries"] == {"count": 2, "of": 4, "rate": 0.5}
    assert [rate["count"] for rate in found["by_round"].values()] == [1, 2]
    assert found["by_category"]["sums"]["rate"] == 1
    assert all(Path("out", row["run"], "run.json").exists() for row in found["runs"] if row["run"])

    model.requests.clear()
    model.script(generator=[skill()])
    ran = batch("--no-surrogate")
    assert (ran.exit_code, outcomes()["unlucky/1"]) == (1, "unverified")
    assert set(map(task_of, model.requests)) == {"unlucky"}
    assert results()["runs"][0] == found["runs"][0]
    assert "verified within 5 oracle calls: 2/4 (50.0%)" in ran.stdout
    assert "refused, and counted as not verified: steps" in ran.stdout


def test_python_starts_a_batch_that_the_command_line_goes_on_with(batch, model):
    for name in "ab":
        add_task(name, hidden=False)
    settings = coevo.Settings.load(one_pass=True)
    found = coevo.evolve_all("suite", settings, run_dir="out", exclude=["b"], rate_limit={"openai": 600})
    assert found == coevo.BatchResults.model_validate(results())
    assert [(row.task, row.outcome) for row in found.runs] == [("a", "unverified")]
    assert "differs in one_pass" in (refused := batch().stderr)
    assert "go on with: coevo.evolve_all(" in refused
    batch("--one-pass")
    assert list(map(task_of, model.requests)) == ["a", "b"]


@pytest.mark.parametrize("options", [{"repeats": 0}, {"jobs": 0}, {"only": "a"}, {"repeat": 2}])
def test_a_bad_option_from_python_is_named(options):
    add_task("a")
    with pytest.raises(coevo.InputError, match=f"^{next(iter(options))}: "):
        coevo.evolve_all("suite", **options)


def test_the_batch_cap_counts_earlier_commands_and_a_higher_one_pays_for_nothing_twice(batch, model):
    add_task("a", hidden=False)
    model.script(generator=[lambda request: bash("true") if len(request.messages) == 2 else skill()])
    for _ in range(2):
        assert batch("--one-pass", "--repeats=2", "--jobs=1", "--max-batch-tokens=100").exit_code == 1
        assert (outcomes(), len(model.requests)) == ({"a/1": "capped", "a/2": "capped"}, 1)
        assert all("--max-batch-tokens 100" in row["reason"] for row in results()["runs"])
    assert results()["capped"] == ["a"]

    batch("--one-pass", "--repeats=2", "--max-batch-tokens=1000")
    assert outcomes() == {"a/1": "unverified", "a/2": "unverified"}
    assert results()["tokens"] == len(model.requests) * TOKENS_PER_REPLY == 400
    first, second = ([r.messages for r in model.requests if len(r.messages) == n] for n in (2, 4))
    assert [messages[:2] for messages in second] == first

    batch("--one-pass", "--replay=out", "--run-dir=replayed")
    assert (outcomes("replayed"), len(model.requests)) == ({"a/1": "unverified"}, 4)

    changed = batch("--one-pass", "--generator-model", "openai/other")
    assert changed.exit_code == 2
    assert "differs in generator_model" in changed.stderr
    resumed = CliRunner().invoke(main, ["resume", "out"])
    assert resumed.exit_code == 2
    assert "coevo batch suite --run-dir out --one-pass --repeats=2 --max-batch-tokens=1000" in resumed.stderr


def test_a_dead_key_wakes_the_runs_that_wait_and_starts_no_other(batch, model):
    for name in "abc":
        add_task(name, hidden=False)
    waiting = threading.Event()

    def generator(request):
        if task_of(request) == "a":
            waiting.set()
            return Refusal(503, headers={"Retry-After": "290"})
        waiting.wait(60)
        return Refusal(401)

    model.script(generator=[generator])
    ran = batch("--one-pass", "--jobs=2")
    assert ran.exit_code == 3
    assert "Set OPENAI_API_KEY" in ran.stderr
    assert sorted(map(task_of, model.requests)) == ["a", "b"]
    assert set(outcomes().values()) == {"pending"}

    # Nothing was spent, so even the model may change.
    model.script(other=[skill()])
    batch("--one-pass", "--only=a", "--generator-model=openai/other")
    assert outcomes() == {"a/1": "unverified"}


def test_a_task_saved_on_windows_in_a_folder_with_accents_gets_the_same_prompt(batch, model):
    settings = '[metadata]\ncategory = "=1+1"\n'
    for name, save in {"plain": str, "café  été": lambda text: "\ufeff" + text.replace("\n", "\r\n")}.items():
        add_task(name, {"instruction.md": save(INSTRUCTION), "task.toml": save(settings)}, hidden=False)
    batch("--one-pass", "--only=CAFE\u0301*", "--only=plain")
    assert outcomes() == {"café  été/1": "unverified", "plain/1": "unverified"}
    assert model.requests[0].messages == model.requests[1].messages
    assert Path("out/results.csv").read_text().count('"\'=1+1"') == 2

    Path("out/runs/plain/1/result.json").write_text("{")
    assert batch("--one-pass").exit_code == 3
    assert outcomes() == {"café  été/1": "unverified", "plain/1": "error"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "b"], "--only 'b' matches no task"),
        (["--exclude", "*"], "leave no task"),
        (["--category", "maths"], "matches no category (none)"),
        (["--rate-limit", "fast"], "rate_limit"),
        (["--rate-limit", "opneai=5"], "names opneai, but the models are of openai"),
        (["--max-batch-cost", "nan"], "max_batch_cost"),
        (["--run-dir", "suite/a/out"], "inside the task"),
        (["--run-dir", "suite"], "is not empty"),
        (["--cluster", "no-such-scheme://127.0.0.1"], "tcp://HOST:PORT"),
    ],
)
def test_bad_input_is_explained_before_anything_is_made(batch, model, flags, cause):
    add_task("a")
    ran = batch(*flags)
    assert (ran.exit_code, model.requests, Path("out").exists()) == (2, [], False)
    assert cause in ran.stderr


def test_tasks_that_share_a_name_get_folders_of_their_own_and_repeats_come_last(batch):
    for name in ("x/a", "y/a", "y/b"):
        add_task(name)
    listed = batch("--dry-run", "--repeats=2").stdout.split()
    assert listed == ["x--a/1", "y--a/1", "b/1", "x--a/2", "y--a/2", "b/2"]
    assert not Path("out").exists()


def test_the_papers_settings_load_and_give_an_ablation_a_folder_of_its_own():
    add_task("a")
    shutil.copy(Path(__file__).parents[2] / "configs/coevoskills.toml", "coevo.toml")
    ran = [
        CliRunner().invoke(main, ["batch", "suite", "--dry-run", *flags])
        for flags in ([], ["--jobs=9"], ["--one-pass"])
    ]
    assert [each.exit_code for each in ran] == [0, 0, 0]
    assert ran[0].stderr == ran[1].stderr != ran[2].stderr
