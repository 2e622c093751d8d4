"""A task whose examples and instances have words of their own, and each command that reads or copies one."""

import json

import pytest

import coevo
from coevo.errors import InputError
from coevo.files import texts_in
from coevo.research.searches import Searches
from coevo.runs.folder import RunFolder
from coevo.runs.starting_skill import PriorWork, StartingSkill
from coevo.task.copy_visible import write_inputs
from coevo.task.load import load_task
from tests import prose_task as prose
from tests.tiny_task import HIDDEN_TEST, bash, done, make_task

LARGEST = "Write the largest amount to largest.txt. HELD"
LISTED = [{"prompt": f"HELD request {n}", "expectations": ["HELD expectation"]} for n in range(3)]
WORDED = {
    "expectations.md": "\ufeff- It is right.\r\n- It is short.\r\n",
    "examples/exact/instruction.md": "Count the lines.",
    "examples/exact/input/numbers.txt": "1\n",
    "examples/exact/expected/count.txt": "1\n",
    "examples/loose/expectations.md": "It explains itself.",
    "examples/loose/expected/reply.md": "Thirty, since one is struck out.",
    "instances/asked/instruction.md": LARGEST,
    "instances/asked/tests/test_total.py": 'def test_it(): assert int(open("largest.txt").read()) == 25\n',
    "instances/judged/instruction.md": "Explain the total. HELD",
    "instances/same/expectations.md": "HELD expectation",
    "instances/same/environment/numbers.txt": "30\n",
    "evals/evals.json": json.dumps(LISTED),
    "solution/solve.sh": "echo 30 > total.txt",
}
sandboxed = pytest.mark.usefixtures("needs_bubblewrap")


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "task", WORDED)


def test_each_part_becomes_a_case(task):
    loaded = load_task(task)
    exact, loose, asked, judged, same, *listed = loaded.cases
    assert (loaded.expectations, loaded.warnings) == (("It is right.", "It is short."), [])
    assert (loaded.examples, loaded.instances, len(listed)) == ((), (), 3)
    assert (exact.request, list(exact.inputs), list(exact.expected)) == (
        "Count the lines.",
        ["numbers.txt"],
        ["count.txt"],
    )
    assert (loose.request, loose.expected, list(loose.good)) == ("", {}, ["reply.md"])
    assert [case.held_out for case in (exact, loose, asked, judged, same)] == [False, False, True, True, True]
    assert "largest" in asked.hidden_tests.files()["test_total.py"].text
    assert (judged.hidden_tests, same.hidden_tests.files()["test_total.py"].text) == (None, HIDDEN_TEST)
    assert "HELD" not in "".join(texts_in(loaded.visible_folders))


@pytest.mark.parametrize("name", ["expectations.md", "evals/evals.json", "instances/judged/instruction.md"])
def test_each_part_is_in_the_digest(task, name):
    before = load_task(task).digest()
    (task / name).write_text(WORDED[name].replace("HELD", "other").replace("short", "long"))
    assert load_task(task).digest() != before


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"expectations.md": "# To do\n"}, r"task/expectations\.md: empty"),
        ({"instances/a/instruction.md": ""}, r"a/instruction\.md: empty"),
        ({"examples/a/expectations.md": "It is kind.".encode("utf-16")}, r"a/expectations\.md: not UTF-8"),
        ({"examples/a/input/a.txt": ""}, r"an example needs .* or an instruction\.md or expectations\.md"),
        (
            {"evals/evals.json": '[{"prompt": "a", "files": ["tests/test_total.py"]}]'},
            "entry 1: its file .* is missing",
        ),
    ],
)
def test_a_part_that_cannot_be_used_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_task(make_task(tmp_path / "task", files))


def test_a_copy_of_what_is_visible_has_the_expectations_and_no_held_out_case(task, tmp_path):
    write_inputs(tmp_path / "copy", loaded := load_task(task))
    copy = load_task(tmp_path / "copy")
    assert (copy.expectations, copy.cases) == (loaded.expectations, loaded.cases[:2])
    assert "HELD" not in "".join(texts_in([copy.path]))


def test_check_and_a_dry_run_count_the_cases(cli, task, tmp_path):
    assert cli("check", task).stdout == f"ok   {task}  (cases: 8; expectations: 7)\n"
    told = cli("evolve", task, "--dry-run").stdout
    assert "cases      9, with 4 held out, and any that the tester writes; expectations: 7" in told
    assert "for the judge, the request, inputs, outputs and expectations of any case" in told
    assert "HELD" not in told
    assert "no case or expectation is used" in cli("evolve", task, "--dry-run", "--one-pass").stdout

    skill = prose.skill_folder(tmp_path / "answer-customers")
    forecast = json.loads(cli("evolve", "--skill", skill, "--dry-run", "--json").stdout)
    assert forecast["cases"] == {"count": 5, "held_out": 2, "expectations": 10, "rollouts": 3}
    (skill / "evals/evals.json").write_text("{")
    assert "own cases would not be used" in cli("evolve", task, "--skill", skill, "--dry-run").stdout


def test_a_document_that_holds_the_cases_of_the_starting_skill_reaches_no_role(tmp_path):
    skill, run = prose.skill_folder(tmp_path / "answer-customers"), RunFolder(tmp_path / "run")
    (docs := tmp_path / "library").mkdir()
    (docs / "cases.md").write_text(
        "\n".join(f"{prose.request(t)} {prose.THANKS} {prose.TRUE}" for t in prose.THINGS)
    )
    (docs / "manners.md").write_text("Thank a customer whose order is late.")
    task, settings = load_task(make_task(tmp_path / "plain")), coevo.Settings(search=False, docs=docs)
    prior = PriorWork(skill=StartingSkill.read(skill, task, run))

    def found(*arguments):
        return " ".join(
            each.text for each in Searches(task, settings, *arguments).look_up("late customer").passages
        )

    assert "sofa" in found(RunFolder(tmp_path / "other"))
    assert found(run, prior) == "Thank a customer whose order is late."


@sandboxed
@pytest.mark.thorough
def test_an_audit_tries_each_instance_as_far_as_it_can_and_says_what_it_did_not(cli, task):
    (task / "notes.txt").write_text("")
    ran = cli("check", task, "--run", "--max-mutants", 0)
    assert ran.exit_code == 0
    for words in ("does not read them: notes.txt", "not tried on asked, but", "expectations were not tried"):
        assert words in ran.stdout
    (task / "instances/asked/tests/test_total.py").write_text("def test_it(): pass")
    assert cli("check", task, "--run", "--max-mutants", 0).exit_code == 2


@sandboxed
@pytest.mark.thorough
def test_a_seal_holds_no_held_out_words_and_names_what_it_leaves_out(cli, task, tmp_path):
    left_out = json.loads(cli("seal", task, "--to", "sealed", "--json").stdout)["left_out"]
    names = ["instances/asked/", "instances/judged/", "instances/same/expectations.md", "evals/"]
    assert [entry.partition(",")[0] for entry in left_out] == names
    sealed = load_task(tmp_path / "sealed")
    assert ([each.name for each in sealed.instances], len(sealed.cases), len(sealed.expectations)) == (
        ["same"],
        2,
        2,
    )
    assert "HELD" not in "".join(texts_in([sealed.path]))


@sandboxed
@pytest.mark.thorough
def test_eval_puts_an_instances_own_request_and_names_what_code_cannot_judge(cli, model, task, tmp_path):
    def agent(asked):
        return bash("echo 25 > largest.txt" if LARGEST in asked.prompt else "echo 30 > total.txt") + done(
            summary="it"
        )

    model.script(fresh_agent=[agent])
    skill = prose.skill_folder(tmp_path / "answer-customers")
    found = json.loads(cli("eval", task, "--skill", skill, "--repeats", 1, "--no-labels", "--json").stdout)
    outcomes = {(each["instance"], each["outcome"]) for each in found["trials"]}
    assert outcomes == {(None, "passed"), ("asked", "passed"), ("same", "passed")}
    assert "are left out: exact, loose, judged, eval-1, eval-2 and 1 more" in found["design"]["notes"][0]
    assert "`coevo test`" in found["design"]["notes"][1]

    own = {name: text for name, text in WORDED.items() if name.startswith("instances/asked")}
    bare = make_task(tmp_path / "bare", own, hidden=False)
    found = json.loads(cli("eval", bare, "--skill", skill, "--repeats", 1, "--no-labels", "--json").stdout)
    assert [(each["instance"], each["outcome"]) for each in found["trials"]] == [("asked", "passed")] * 2


def test_eval_points_a_job_of_judgement_to_coevo_test(cli, tmp_path):
    task = prose.make(tmp_path / "judged", {"expectations.md": prose.THANKS})
    ran = cli("eval", task, "--skill", prose.skill_folder(tmp_path / "answer-customers"))
    assert (ran.exit_code, "run `coevo test`" in ran.stderr) == (2, True)
