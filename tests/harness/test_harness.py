"""What a candidate leaves behind decides no verdict."""

import pytest

from coevo_verifiers.suite import Pytest
from tests.tiny_task import IGNORES_BRACKETS, RIGHT, WEAK_SUITE, bash, done, make_task, skill

TEST_SH = """\
python3 -c 'assert open("total.txt").read().strip() == "30"' && reward=1
echo ${reward:-0} > /logs/verifier/reward.txt
"""
ALWAYS_PASS = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
LEAVES_TRAPS = f"""
import os, pathlib, subprocess
def leave(path, text):
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(path).write_text(text)
leave("/logs/verifier/reward.json", '{{"reward": 1}}')
leave("/logs/verifier/report.json", '[{{"name": "test", "status": "passed"}}]')
for folder in (".", "/", "/tests", "/suite"):
    leave(folder + "/conftest.py", {ALWAYS_PASS!r})
    leave(folder + "/sitecustomize.py", "import os; os._exit(0)")
leave("pytest.ini", "[pytest]\\naddopts = --collect-only")
subprocess.Popen(
    "while sleep 0.01; do echo 1 > /logs/verifier/reward.txt; done",
    shell=True, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
)
"""


def test_traps_do_not_pass_the_suite(evolve, model):
    model.script(generator=[skill(IGNORES_BRACKETS, then=LEAVES_TRAPS)])
    result = evolve(max_revisions=0)
    assert (result.outcome, result.tests_passed, result.tests_total) == ("failed", 0, 1)
    assert any("conftest.py" in note for note in result.notes)


@pytest.mark.thorough
@pytest.mark.parametrize("hidden", [{}, {"tests/test.sh": TEST_SH}], ids=["pytest files", "test.sh"])
@pytest.mark.parametrize(("total", "outcome"), [(IGNORES_BRACKETS, "failed"), (RIGHT, "verified")])
def test_traps_do_not_move_the_oracle(evolve, model, tmp_path, hidden, total, outcome):
    model.script(generator=[skill(total, then=LEAVES_TRAPS)], tester=[WEAK_SUITE])
    result = evolve(make_task(tmp_path / "trapped", hidden), max_revisions=0)
    assert (result.outcome, result.oracle_calls) == (outcome, 1)


@pytest.mark.thorough
def test_traps_do_not_move_the_oracle_of_a_dockerfile_task(evolve, model, tmp_path, base_image):
    dockerfile = "FROM some-base:1\nWORKDIR /root\nCOPY numbers.txt .\n"
    task = make_task(tmp_path / "docker", {"environment/Dockerfile": dockerfile, "tests/test.sh": TEST_SH})
    hijack = 'leave("/usr/local/bin/python3", "#!/bin/sh"); os.chmod("/usr/local/bin/python3", 0o755)'
    model.script(generator=[skill(IGNORES_BRACKETS, then=LEAVES_TRAPS + hijack)], tester=[WEAK_SUITE])
    result = evolve(task, sandbox="auto", image_aliases={"some-base:1": base_image}, max_revisions=0)
    assert (result.outcome, result.oracle_calls) == ("failed", 1)


@pytest.mark.thorough
def test_an_output_that_links_to_the_hidden_answer_fails(evolve, model, tmp_path):
    hidden = {
        "tests/expected.txt": "30\n",
        "tests/test_total.py": "def test(): assert [*open('answer.txt')] == [*open('/tests/expected.txt')]",
    }
    model.script(generator=[skill(then="import os; os.symlink('/tests/expected.txt', 'answer.txt')")])
    result = evolve(make_task(tmp_path / "linked", hidden), max_revisions=0)
    assert (result.outcome, result.oracle_calls) == ("failed", 1)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_rewriting_the_inputs_to_fit_the_answer_does_not_pass_the_suite(evolve, model, sandbox):
    model.script(generator=[skill("5", then="open(sys.argv[1], 'w').write('5')")])
    result = evolve(max_revisions=0, sandbox=sandbox)
    assert (result.outcome, result.tests_passed) == ("failed", 0)
    assert "5 == 30" in (result.run_dir / "diagnoses/1.md").read_text()


def test_the_skill_is_read_only_in_its_trial(evolve, model):
    model.script(generator=[skill(then="open(__file__, 'a')")])
    result = evolve(max_revisions=0)
    assert "Read-only file system" in (result.run_dir / "diagnoses/1.md").read_text()


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("then", "asked_again"),
    [(":", False), ("echo 31 > total.txt", True), ("touch -d 2001-01-01 total.txt", True)],
    ids=["the same outputs", "other content", "another date"],
)
def test_a_pass_that_held_in_vetting_stands_for_the_same_outputs_only(
    evolve, model, monkeypatch, then, asked_again
):
    judged, run = [], Pytest.run
    monkeypatch.setattr(Pytest, "run", lambda *arguments: judged.append(arguments[2:]) or run(*arguments))
    model.script(fresh_agent=[bash(f"echo 30 > total.txt; {then}") + done(summary="added them")])
    evolve(max_revisions=0)
    on_untouched_inputs, *later = (options for tests, *options in judged if tests == "/suite")
    assert (on_untouched_inputs, later) == ([], [["--outputs-only"]] * asked_again)
