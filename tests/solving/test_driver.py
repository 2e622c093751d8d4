from pathlib import Path

import pytest

from coevo.bank import add_skill, maintenance
from coevo.bank.bank import Bank
from coevo.bank.skill_use import skill_usage
from tests import tiny_task as tiny
from tests.bank.skills import SETTINGS, CommandError, add, as_json, git
from tests.checkouts import commit
from tests.cli.test_evolve_inline_task import SENTENCE

CHOOSES = tiny.done(skill="add-amounts")
RUNS_IT = tiny.USES_THE_SKILL.replace("summary:", "note: Paths go in order.\nsummary:")
OTHER = {"environment/numbers.txt": "40\n(10)\n"}


@pytest.fixture
def stocked(finished):
    bank = Bank.open(Path("bank"), create=True)
    add_skill.add(bank, [finished.skill], None, SETTINGS)
    maintenance.note(bank, "add-amounts", "Mind the tilde.")
    return bank


@pytest.fixture
def solve(cli, needs_bubblewrap):
    def run(task, *flags):
        flags = ("--bank", "bank", "--run-dir", "solving", "--max-mutants", 0, "--json", *flags)
        return as_json(cli("solve", task, *flags))

    return run


def total(solved):
    return next(Path(solved["outputs"]).rglob("total.txt")).read_text().strip()


@pytest.mark.thorough
def test_where_none_fits_a_skill_is_created_and_the_outputs_are_handed_back(solve, model, task):
    add("bank", "count-lines", description="Counts the lines of a list of numbers.")
    model.script(fresh_agent=[tiny.done(skill="none"), tiny.USES_THE_SKILL])
    solved = solve(task)
    assert (solved["way"], solved["outcome"], solved["model_calls"], total(solved)) == (
        "created",
        "verified",
        4,
        "30",
    )
    assert Bank.open(Path("bank")).now().memory("add-amounts") == [solved["remembered"]]


def test_a_skill_is_loaded_with_its_memory_only_once_it_is_chosen(stocked, solve, model, tmp_path):
    model.script(fresh_agent=[CHOOSES, RUNS_IT])
    task = tiny.make_task(tmp_path / "other", OTHER, hidden=False)
    solved = solve(task)
    assert (solved["way"], solved["outcome"], total(solved)) == ("reused", "surrogate-only", "30")
    choosing, using = (request.prompt for request in model.requests)
    assert "Adds up a list of amounts" in choosing
    for words in ("## When not to use", "Mind the tilde."):
        assert words in using
        assert words not in choosing
    assert solve(task) == solved
    assert stocked.now().memory("add-amounts") == ["Mind the tilde.", "Paths go in order."]
    assert (len(model.requests), len(skill_usage(stocked.now())[0].uses)) == (2, 1)


@pytest.mark.thorough
def test_a_skill_that_fails_is_refined_and_nothing_hidden_reaches_a_role_or_the_bank(
    stocked, solve, model, tmp_path
):
    hidden = 'def test_total():\n    assert open("total.txt").read().strip() == "30", "canary-7"\n'
    files = {"instruction.md": f"{tiny.INSTRUCTION}Never count 13.", "tests/test_total.py": hidden}
    task = tiny.make_task(tmp_path / "other", {**files, "environment/numbers.txt": "30\n13\n"})
    lucky = tiny.RIGHT.replace('x[0] != "~"', 'x[0] != "~" and x != "13"')
    model.script(
        fresh_agent=[CHOOSES, RUNS_IT, tiny.USES_THE_SKILL],
        generator=[tiny.skill(lucky)],
        tester=[tiny.suite(total=f"total == {lucky}")],
    )
    solved = solve(task)
    assert (solved["way"], solved["outcome"], total(solved)) == ("refined", "verified", "30")
    assert "hidden tests rejected the outputs" in model.seen_by("generator")
    (standing,) = skill_usage(stocked.now())
    assert (standing.entry.version, standing.entry.oracle_calls) == (2, 3)
    assert [use.passed for use in standing.uses] == [False, True]
    assert "Paths go in order." not in stocked.now().memory("add-amounts")
    assert "canary-7" not in git("bank", "log", "--patch") + str(model.requests)


def test_in_open_mode_nothing_follows_a_rejection(stocked, solve, model, tmp_path):
    model.script(fresh_agent=[CHOOSES, RUNS_IT])
    solved = solve(tiny.make_task(tmp_path / "other", {"environment/numbers.txt": "1\n"}), "--mode", "open")
    assert (solved["outcome"], solved["way"], model.asked("generator")) == ("failed", "reused", [])


@pytest.mark.thorough
def test_after_a_cap_it_goes_on_without_paying_twice(stocked, solve, model, tmp_path):
    model.script(fresh_agent=[CHOOSES, tiny.done(problem="It rounds."), tiny.USES_THE_SKILL])
    task = tiny.make_task(tmp_path / "other", OTHER)
    assert solve(task, "--max-tokens-total", 100)["stopped"]
    assert solve(task, "--max-tokens-total", 400)["stopped"]
    solved = solve(task)
    assert (solved["way"], solved["passed"], solved["model_calls"], len(model.requests)) == (
        "refined",
        True,
        5,
        5,
    )
    assert "> the agent says: It rounds." in model.seen_by("generator")


def test_a_sentence_and_a_folder_are_solved_and_the_next_folder_reuses_the_skill(solve, cli, model):
    for month, numbers in {"may": tiny.NUMBERS, "june": "4\n(1)\n"}.items():
        Path(month, "books").mkdir(parents=True)
        Path(month, "books/numbers.txt").write_text(numbers)
    uses = tiny.in_books(tiny.USES_THE_SKILL)
    model.script(
        generator=[tiny.in_books(tiny.skill())], tester=[tiny.in_books(tiny.STRONG_SUITE)], fresh_agent=[uses]
    )
    flags = ("--inputs", "may/books", "--no-try-description")
    assert solve(SENTENCE, *flags, "--max-tokens-total", 100)["stopped"]
    for other in ((f"{SENTENCE} Twice.", *flags), (SENTENCE, "--inputs", "june/books")):
        with pytest.raises(CommandError, match="another task"):
            solve(*other)
    solved = solve(SENTENCE, *flags)
    assert (solved["way"], solved["outcome"], total(solved)) == ("created", "surrogate-only", "30")
    model.script(fresh_agent=[CHOOSES, uses])
    solved = as_json(cli("solve", SENTENCE, "--inputs", "june/books", "--bank", "bank", "--json"))
    assert (solved["way"], solved["outcome"], total(solved)) == ("reused", "surrogate-only", "3")


@pytest.mark.thorough
def test_a_job_in_a_checkout_gives_a_patch(stocked, solve, model, tmp_path):
    books = commit(tmp_path / "books", "Begin", {"numbers.txt": tiny.NUMBERS, ".notes": ""})
    (books / "latest").symlink_to("numbers.txt")
    commit(books, "Link")
    model.script(fresh_agent=[CHOOSES, tiny.in_books(RUNS_IT).replace("total.txt", "books/total.txt")])
    solved = solve("Write the books' total there.", "--inputs", books)
    assert solve("Write the books' total there.", "--inputs", books) == solved
    git(books, "apply", solved["patch"])
    assert (books / "total.txt").read_text() == "30\n"


def test_a_skill_that_no_sandbox_can_hold_is_not_offered(solve, model, task):
    add("bank", "sums", description=" ".join(tiny.INSTRUCTION.split()), files={"requirements.txt": "a b !"})
    assert solve(task)["way"] == "created"
