import json
import shutil
from pathlib import Path

import pytest

import coevo
from coevo.runs.case_records import results_in
from coevo.skill.files import zipped
from coevo.skill.load import load_skill
from tests import prose_task as prose
from tests.prose_task import THANKS, TRUE
from tests.scripted_model import Refusal
from tests.testing.skills import ADDS, TESTS, answering, edit, entry, plain, replace_in, statuses

thorough = pytest.mark.thorough
CACHE = Path("coevo-runs/test")


def test_a_case_that_fails_gives_status_1_and_says_what_the_judge_found(test, model):
    prose.skill_folder(Path("skills/answer"), "THANK", evals=[entry("desk"), entry("sofa", THANKS, TRUE)])
    ran = test("skills")

    assert (ran.exit_code, ran.paid) == (1, (2, 3))
    assert "FAILED eval-2: 1 of 1 rollouts failed." in ran.stdout
    assert f"- {TRUE} (failed in 1, by model)" in ran.stdout
    assert "1 skill: 1 passed, 1 failed.\n2 of 3 checks by a model passed.\nSpent: 500 tokens" in ran.stdout
    assert THANKS not in model.seen_by("fresh_agent")
    stored = coevo.SkillTestResults.model_validate_json((CACHE / "results.json").read_text())
    assert list(stored.skills[0].parts[0].rollouts) == results_in(CACHE)


@thorough
def test_only_what_has_changed_is_paid_for(test, model):
    skill, cases = answering("answer", "THANK", "DELAY"), "evals/evals.json"
    model.script(other=[prose.agent], other_judge=[prose.judge])
    assert [test(skill).paid, test(skill).paid] == [(2, 2), (0, 0)]

    edit(skill, {cases: [entry("rug"), entry("sofa"), entry("desk")]})  # which renumbers them
    assert test(skill).paid == (1, 1)
    edit(skill, {cases: [entry("desk", THANKS, TRUE)]})
    assert test(skill, "--max-tokens-total", 150).paid == (0, 1)  # less than that rollout has cost
    assert test(skill, "--judge-model", "openai/other_judge").paid == (0, 2)
    assert test(skill, "--rollouts", 2).paid == (1, 2)
    assert test(skill, "--temperature", 0.5).paid == (1, 2)
    assert (
        coevo.run_tests(skill, coevo.Settings.load(fresh_agent_model="openai/other", rollouts=1)).tokens
        == 300
    )
    for text in ("one", "two"):
        edit(skill, {cases: [{**entry("desk"), "files": ["evals/order.txt"]}], "evals/order.txt": text})
        assert test(skill).paid == (1, 1)
    edit(skill, {"references/tone.md": "Be kind."})
    assert [test(skill).paid, test(skill, "--rerun").paid] == [(1, 1), (1, 1)]
    moved = test(shutil.move(skill, "elsewhere"))
    assert (moved.exit_code, moved.paid) == (0, (0, 0))


def test_what_the_command_writes_into_a_skill_is_no_part_of_it(test, monkeypatch):
    monkeypatch.chdir(answering("answer", "THANK", things=["desk"]))
    assert [test(".", "--junit", "out.xml").paid for _ in range(2)] == [(1, 1), (0, 0)]
    assert sorted(load_skill(".").files) == ["SKILL.md", "evals/evals.json", "out.xml"]


def test_a_dry_run_says_what_is_cached_and_writes_nothing(test):
    skill = edit(answering("answer", "THANK", things=["desk"]), {"tests/test_it.py": "def test_it(): ..."})
    cold = test(skill, "--dry-run")
    assert (cold.exit_code, cold.paid, Path("coevo-runs").exists()) == (0, (0, 0), False)
    assert "tests/: It would run, with no model." in cold.stdout

    shutil.rmtree(skill / "tests")
    test(skill)
    edit(skill, {"evals/evals.json": [entry("desk", THANKS, TRUE), entry("sofa")]})
    files = {path: path.stat().st_mtime_ns for path in CACHE.rglob("*")}
    assert "pay for 1 rollout, 2 rulings. Cached: 1 rollout, 1 ruling." in test(skill, "--dry-run").stdout
    assert "pay for 2 rollouts, 3 rulings.\n" in test(skill, "--dry-run", "--rerun").stdout
    assert files == {path: path.stat().st_mtime_ns for path in CACHE.rglob("*")}


def test_with_no_model_only_the_free_tests_run_and_are_counted_as_code(test, monkeypatch):
    skips = 'import pytest\ndef test_later(): pytest.skip("not written")\n'
    edit(answering("answer", "THANK"), {"add.py": ADDS.replace("+", "*"), "tests/test_add.py": TESTS + skips})
    for role in ("FRESH_AGENT", "JUDGE", "REFEREE"):
        monkeypatch.delenv(f"COEVO_{role}_MODEL")
    ran = test("answer", "--no-model", "--json")

    assert (ran.exit_code, json.loads(ran.stdout)["by_code"]) == (1, {"count": 1, "of": 2, "rate": 0.5})
    assert statuses(ran) == {
        "tests test_add.py::test_sum": "passed",
        "tests test_add.py::test_zero": "failed",
        "tests test_add.py::test_later": "not run",
        "cases eval-1": "not run",
        "cases eval-2": "not run",
    }
    unset = test(answering("other"))
    assert (unset.exit_code, "No model is set" in unset.stderr) == (2, True)


def test_a_malformed_skill_does_not_keep_the_others_from_being_tested(test):
    edit("skills/a", {"SKILL.md": "No frontmatter."})
    plain("skills/b", files={"evals/evals.json": [entry("desk"), {"id": 2}]})
    edit("skills/c", {"run.json": "{}"})
    good = load_skill(answering("good", "THANK", things=["desk"]))
    Path("skills/d.skill").write_bytes(zipped(good.name, good.files))
    ran = test("skills", "--json")

    assert (ran.exit_code, statuses(ran)["cases eval-1"]) == (2, "passed")
    assert [error.split()[0] for error in json.loads(ran.stdout)["errors"]] == [
        "skills/a/SKILL.md,",
        "skills/b/evals/evals.json,",
        str(Path("skills/c").absolute()),
    ]
    assert "entry 2" in ran.stderr


def test_skills_are_found_once_at_any_depth_but_not_among_earlier_runs(cli):
    for folder in (".agents/skills/a", "deep/er/b", "node_modules/c", "coevo-runs/old/d"):
        plain(folder)
    Path("link").symlink_to("deep/er/b")
    Path("README.md").touch()

    def found(*paths):
        return [skill["name"] for skill in json.loads(cli("test", *paths, "--json").stdout)["skills"]]

    assert found(".", "deep/er/b/SKILL.md", "README.md") == ["a", "b"]
    assert found("coevo-runs") == ["d"]


def test_what_in_a_file_of_cases_is_not_read_is_named(cli):
    skill = plain("a", files={"evals/evals.json": [{**entry("desk"), "setup": "Open the shop."}]})
    assert "these keys of its cases are not read: setup" in cli("test", skill, "--dry-run").stdout


def test_a_skill_with_nothing_to_run_is_told_how_to_get_tests_and_alone_is_no_pass(cli):
    ran = cli("test", plain("my skill"))
    assert ran.exit_code == 2
    assert "--inputs FOLDER --skill 'my skill'" in ran.stdout
    assert cli("test", "my skill", answering("answer"), "--no-model").exit_code == 0
    assert "only pytest is run" in cli("test", plain("shell", files={"tests/run.sh": "true"})).stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nowhere"], "nowhere: No such file"),
        (["notes"], "No skill is at notes"),
        (["answer", "--run-dir", "notes"], "is not empty"),
        (["answer", "--junit", "notes"], "take a file to write"),
        (["answer", "--markdown", "answer/SKILL.md"], "take a file to write"),
        (["answer", "--markdown", "out", "--junit", "./out"], "the same file"),
        (["answer", "--junit", "out", "--dry-run"], "writes nothing"),
        (["answer", "--task", "notes"], "no frozen skill"),
        (["answer", "--rollouts", "0"], "rollouts"),
        (["answer", "--against", "main"], "is in no git repository"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_or_written(test, arguments, said):
    answering("answer", "THANK")
    edit("notes", {"instruction.md": "Mine."})
    ran = test(*arguments)
    assert (ran.exit_code, ran.paid, said in ran.stderr, CACHE.exists()) == (2, (0, 0), True, False)


@thorough
def test_a_failure_of_the_machine_is_status_3_and_only_it_is_tried_again(test, model):
    skill = answering("answer", "THANK")
    model.script(fresh_agent=[lambda asked: Refusal(400) if "sofa" in asked.texts[1] else prose.agent(asked)])
    model.script(judge=["I cannot say."])
    ran = test(skill, "--json")
    assert (ran.exit_code, set(statuses(ran).values())) == (3, {"not run"})

    prose.script(model)
    again = test(skill)
    assert (again.exit_code, again.paid) == (0, (1, 2))


@thorough
def test_after_errors_in_a_row_no_model_is_called(test, model):
    model.script(fresh_agent=[Refusal(400)])
    ran = test(answering("answer", things=prose.THINGS), "--parallel", 1)
    assert (ran.exit_code, ran.paid) == (3, (3, 0))
    assert "eval-4, eval-5: No model was called after 3 errors in a row." in ran.stdout


@thorough
def test_a_cap_leaves_the_rest_not_run_and_the_same_command_goes_on(test):
    command = answering("answer", "THANK"), "--parallel", 1, "--max-tokens-total", 200, "--json"
    first, second = test(*command), test(*command)
    assert (first.exit_code, list(statuses(first).values())) == (1, ["passed", "not run"])
    assert (second.exit_code, second.paid) == (0, (1, 1))


@thorough
def test_a_case_passes_if_most_of_its_rollouts_do(test, model):
    skill, thanks = answering("answer", things=["desk"]), prose.done(reply="Thank you.")
    model.script(fresh_agent=[prose.agent, thanks])
    assert [test(skill, "--rollouts", n, "--parallel", 1).exit_code for n in (1, 2, 3)] == [1, 1, 0]


@thorough
def test_a_frozen_suite_is_run_in_its_run_and_again_after_an_edit_by_hand(test, run):
    ran = test(run.path)
    assert (ran.exit_code, ran.paid, "1 of 1 checks by code passed" in ran.stdout) == (0, (0, 0), True)

    before = shutil.copytree(run.skill(), "before/add-amounts")
    replace_in(run.skill() / "scripts/add.py", '"-"', '""')
    edited = test(run.path, "--against", before)
    assert edited.exit_code == 1
    assert "edited after it was frozen (scripts/add.py: changed)" in edited.stdout
    assert "FAILED test_sum.py::test_total: It passed before." in edited.stdout
    (run.skill() / "scripts/add.py").unlink()
    assert "FAILED the suite of sums: its command failed" in test(run.path).stdout


@thorough
def test_an_exported_suite_says_how_to_supply_its_task(test, run):
    coevo.export(run.path, "skills")
    missing = test("skills")
    assert missing.exit_code == 2
    assert (
        "The inputs of its task, sums, are not in its evidence. Name that task with --task" in missing.stdout
    )
    supplied = test("skills", "--task", run.info().task_path.with_name("{task}"), "--json")
    assert (supplied.exit_code, statuses(supplied)) == (0, {"suite test_sum.py::test_total": "passed"})


@thorough
def test_a_skill_in_its_run_is_tried_on_the_runs_cases_and_suite(test, model, evolve, tmp_path):
    check = 'def test_days(reply):\n    """Basis: invariant: it gives days"""\n    assert "days" in reply\n'
    prose.script(
        model, first=prose.suite(THANKS, things=["desk"], blocks=prose.block("test_reply.py", check))
    )
    result = evolve(prose.make(tmp_path / "answers"), rollouts=1, try_description=False)
    ran = test(result.run_dir, "--json")
    assert (ran.exit_code, statuses(ran)) == (0, {"cases task": "passed", "cases desk": "passed"})
    assert [json.loads(ran.stdout)[by]["of"] for by in ("by_code", "by_model")] == [2, 2]

    edit(result.skill, {"evals/evals.json": [entry("rug")]})
    assert test(result.run_dir).paid == (1, 1)
    exported = shutil.copytree(result.skill.parent, "skills")
    replace_in(Path(exported, result.skill.name, "SKILL.md"), "DELAY", "")
    alone = test(exported, "--task", tmp_path / "answers", "--json")
    assert statuses(alone) == {"cases eval-1": "passed", "cases task": "failed"}


@thorough
def test_a_real_agent_is_paid_for_apart_and_one_that_never_loads_the_skill_is_named(test, model):
    skill = answering("answer", "THANK", things=["desk"])
    assert test(skill).exit_code == 0
    model.script(fresh_agent=["It is on its way."])
    ran = test(skill, "--agent", "codex")
    assert (ran.exit_code, ran.paid, "In 1, the agent never loaded the skill." in ran.stdout) == (
        1,
        (1, 1),
        True,
    )
    assert test(skill, "--agent", "codex").paid == (0, 0)
