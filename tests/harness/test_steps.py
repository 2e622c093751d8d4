import pytest

from coevo.errors import InputError
from coevo.exports.driver import export
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.task_audit import audit
from coevo.settings import Settings
from coevo.task.load import load_task
from tests.harbor_tasks import read_by_harbor
from tests.services import Shell, harness_for
from tests.tiny_task import BODY, bash, block, done, hand_in, make_task

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")

CONFIG = """\
{}
[[steps]]
name = "first"
{}
[[steps]]
name = "second"
verifier.env.WANTED = "Hello, Ash"
healthcheck = {{ command = "test -e greeting", retries = 1 }}
"""
FILES = {
    "instruction.md": None,
    "tests/shared.sh": 'reward() { [ "$(cat greeting)" = "$1" ]; echo $((!$?)) >/logs/verifier/reward.txt; }',
    "steps/first/instruction.md": "Write Hello to greeting.",
    "steps/first/tests/test.sh": "source /tests/shared.sh; reward Hello; rm -f greeting",
    "steps/first/solution/solve.sh": "echo Hello > greeting",
    "steps/second/instruction.md": "Add the name to it.",
    "steps/second/workdir/name": "ash",
    "steps/second/workdir/setup.sh": "\ufeffsed -i s/a/A/ name\r\nrm $0\r\n",
    "steps/second/tests/test.sh": 'source /tests/shared.sh; reward "$WANTED"',
    "steps/second/solution/solve.sh": (SECOND := 'echo "Hello, $(cat name)" > greeting'),
}


def task_of_steps(folder, top="", first="", **files):
    return make_task(
        folder / "task", {"task.toml": CONFIG.format(top, first), **FILES, **files}, hidden=False
    )


@pytest.mark.parametrize(
    ("top", "least", "first", "reward"),
    [
        ("", "", "echo Hello > greeting; test ! -e name", 1),
        ("", "", "echo Hi > greeting", 0.5),
        ("multi_step_reward_strategy = 'final'", "", "echo Hi > greeting", 1),
        ("", "min_reward = 0.5", "echo Hi > greeting", 0),
    ],
)
def test_each_step_is_asked_for_in_turn_and_tested_as_it_ended(top, least, first, reward, tmp_path):
    harness = harness_for(task_of_steps(tmp_path, top, least), {"sandbox": "bubblewrap"})
    rollout = harness.roll_out(agent := Shell(first=first, second=SECOND), None, tmp_path / "result.tar")
    assert agent.requests == ["Write Hello to greeting.", "Add the name to it."]
    assert list(harness.outputs_of(rollout.snapshot)) == ["/app/greeting"]
    assert OracleGrader(harness).score(rollout).reward == reward


def test_a_step_whose_health_check_fails_ends_the_work(tmp_path):
    harness = harness_for(task_of_steps(tmp_path), {"sandbox": "bubblewrap"})
    rollout = harness.roll_out(Shell("true"), None, tmp_path / "result.tar")
    assert "The step second needs `test -e greeting` to succeed." in rollout.error.output


def test_the_solutions_pass_and_every_steps_answers_are_hidden(tmp_path):
    task = load_task(task_of_steps(tmp_path))
    assert audit(task, Settings(sandbox="bubblewrap", max_mutants=0)).problems == ()
    hidden = {str(folder.relative_to(task.path)) for folder in task.hidden_folders}
    assert hidden == {
        "tests",
        *(f"steps/{s}/{f}" for s in ("first", "second") for f in ("tests", "solution")),
    }
    assert task.warnings == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"steps/second/instruction.md": None}, "second/instruction.md: missing"),
        ({"steps/first/tests/test.sh": None, "tests/shared.sh": None}, "first: has no tests/"),
        ({"task.toml": "[[steps]]\nname = '../first'"}, "steps.0.name"),
        ({"task.toml": "[[steps]]\nname = 'first'\n" * 2}, "two steps have the same name"),
        ({"first": "agent.user = 'ash'"}, "a user or a network of its own"),
    ],
)
def test_steps_that_cannot_be_run_are_refused(changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_task(task_of_steps(tmp_path, **changes))


@pytest.mark.thorough
def test_an_agent_follows_a_skill_through_the_steps_and_harbor_reads_the_export(model, evolve, tmp_path):
    test = 'def test_it():\n    """Basis: invariant: it greets by name"""\n'
    test += "    assert open('greeting').read() == f'Hello, {open(\"name\").read()}\\n'\n"
    model.script(
        generator=[block("SKILL.md", BODY) + hand_in("none")],
        tester=[block("test_it.py", test) + done(summary="checks it")],
        fresh_agent=[bash(command) + done(reply="Done.") for command in ("echo Hello > greeting", SECOND)],
    )
    assert evolve(task_of_steps(tmp_path)).outcome == "verified"
    first, second = (request.prompt for request in model.asked("fresh_agent"))
    assert ("Add the name" in first, "Add the name" in second, "Write Hello" in second) == (
        False,
        True,
        False,
    )
    assert "/coevo/steps/second" in model.seen_by("generator")
    exported = export(tmp_path / "run", tmp_path / "out", form="harbor", with_inputs=True)
    (read,) = read_by_harbor(exported)
    assert (read["valid"], [step["name"] for step in read["steps"]]) == (True, ["first", "second"])
    (inputs,) = exported.glob("frozen/*.evidence/task")
    assert [(step.name, step.tests) for step in load_task(inputs).steps] == [
        ("first", None),
        ("second", None),
    ]
