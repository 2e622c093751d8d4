"""A verdict says what it rests on."""

from pathlib import Path

import pytest

from tests.tiny_task import (
    BODY,
    DIAGNOSIS,
    IGNORES_BRACKETS,
    STRONG_SUITE,
    USES_THE_SKILL,
    block,
    done,
    make_task,
    script,
    skill,
)

EXAMPLE = {"examples/small/input/numbers.txt": "9\n(2)\n", "examples/small/expected/total.txt": "7\n"}
BASIS = '    """Basis: instruction: write the total to total.txt"""\n'


def statuses(result):
    return {check.name: check.status for check in result.checks}


@pytest.mark.usefixtures("needs_bubblewrap")
def test_the_terminal_and_the_report_show_each_check_and_what_roles_warned_of(cli, model, task):
    model.script(
        generator=["The last amount may be a typing slip.\n\n" + skill()],
        tester=[STRONG_SUITE.replace("checks the total", "I could not check rounding")],
        fresh_agent=[USES_THE_SKILL.replace("ran the script", "do not send this off yet")],
    )
    shown = cli("evolve", task, "--run-dir", "run").stdout
    cli("report", "run", "--to", "page.html")
    assert "passed   works elsewhere" in shown
    assert "not run  examples: the task has none" in shown
    for text in (shown, Path("page.html").read_text()):
        assert "the task has none" in text
        assert all(words in text for words in ("typing slip", "check rounding", "do not send this off"))
    assert "typing slip" not in next(Path("run/frozen").glob("*/manifest.json")).read_text()


@pytest.mark.parametrize(
    ("flags", "outcome"), [({"one_pass": True}, "failed"), ({"surrogate": False}, "verified")]
)
def test_examples_bind_without_a_suite(evolve, model, tmp_path, flags, outcome):
    model.script(generator=[skill(f"{IGNORES_BRACKETS} - 10 * ('(5)' in lines)"), skill()])
    result = evolve(make_task(tmp_path / "shown", EXAMPLE), **flags)
    assert (result.outcome, result.revisions) == (outcome, int(outcome == "verified"))
    assert statuses(result)["examples"] == ("passed" if result.passed else "failed")
    assert statuses(result)["suite"] == statuses(result)["mutants"] == "not run"
    assert all(check.detail for check in result.checks if check.status == "not run")


@pytest.mark.thorough
def test_an_output_that_the_instruction_does_not_name_is_damaged_too(evolve, model, tmp_path):
    model.script(generator=[skill(then="open('extra.csv', 'w').write('a,b\\n1,2\\n')")])
    result = evolve(make_task(tmp_path / "open", hidden=False), max_mutants=4, max_turns=1)
    assert "/app/extra.csv" in model.asked("tester")[1].prompt
    assert 0 < result.mutants_caught < result.mutants_total


@pytest.mark.thorough
def test_run_skill_gives_the_folder_as_the_skill_left_it(evolve, model, tmp_path):
    test = f"""def test_folder(run_skill):
{BASIS}    folder = run_skill({{"numbers.txt": "4", "old.txt": None}})
    assert (folder / "rules/notes.txt").read_text() == "as it was"
    assert not (folder / "old.txt").exists()
    assert not (folder / "long.txt").exists(), "the trial's output is no input"
"""
    model.script(
        generator=[skill(then="lines[1:] and open('long.txt', 'w')")],
        tester=[block("test_folder.py", test) + STRONG_SUITE, DIAGNOSIS],
    )
    files = {"environment/rules/notes.txt": "as it was", "environment/old.txt": "x"}
    result = evolve(make_task(tmp_path / "folder", files), max_revisions=0, max_mutants=0)
    assert (result.tests_passed, result.tests_total) == (2, 2)


@pytest.mark.thorough
def test_a_skill_s_own_tests_that_passed_must_go_on_passing(evolve, model, tmp_path):
    tests = (
        "from scripts.units import PER_KG\ndef test_kg(): assert PER_KG == 1000\ndef test_offline(): 1 / 0\n"
    )
    files = {
        "SKILL.md": f"---\nname: add-amounts\ndescription: Adds amounts.\n---\n{BODY}",
        "scripts/add.py": script(),
        "scripts/units.py": "PER_KG = 1000\n",
        "tests/test_units.py": tests,
    }
    own = make_task(
        tmp_path / "add-amounts", {**files, "instruction.md": None, "environment/numbers.txt": None}, False
    )
    breaks, mends = (skill(blocks=block("scripts/units.py", f"PER_KG = {n}")) for n in (100, 1000))
    model.script(generator=[breaks, done(appeal="test_kg", argument="It is old."), mends])
    result = evolve(skill=own)
    assert (result.outcome, result.revisions, statuses(result)["earlier tests"]) == ("verified", 1, "passed")
    told = model.asked("generator")[1].prompt
    assert "test_kg" in told
    assert "test_offline" not in told
