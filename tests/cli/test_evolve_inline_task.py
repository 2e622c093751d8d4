"""A sentence and a folder of one's own."""

import json
import shutil

import pytest

from coevo.files import digest_folder
from tests import tiny_task as tiny
from tests.scripted_model import TOKENS_PER_REPLY
from tests.tiny_task import in_books

SENTENCE = " ".join(tiny.INSTRUCTION.split())
ASSUMPTIONS = "\n- Amounts are whole numbers,\n  with no <b>cents</b>.\n- A blank line means nothing."


@pytest.fixture
def books(tmp_path):
    (folder := tmp_path / "books").mkdir()
    for name, text in {
        "numbers.txt": tiny.NUMBERS,
        ".env": "PIN=planted-pin",
        "Dockerfile": "FROM x",
    }.items():
        (folder / name).write_text(text)
    (tmp_path / "total.txt").write_text("987654\n")
    return folder


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_sentence_and_the_current_folder_give_a_skill_that_installs(
    cli, model, books, tmp_path, monkeypatch
):
    command = "scripts/add.py books/numbers.txt total.txt"
    hand_in = tiny.hand_in(f"{command}\nassumptions:{ASSUMPTIONS}")
    model.script(
        generator=[
            tiny.bash("grep -r . ."),
            tiny.skill(tiny.CRASHES).replace(tiny.hand_in(), hand_in),
            in_books(tiny.skill()),
        ],
        tester=[in_books(tiny.STRONG_SUITE)],
        fresh_agent=[in_books(tiny.USES_THE_SKILL)],
    )
    monkeypatch.chdir(books)
    flags = ["--inputs", ".", "--example", "../total.txt", "--max-mutants", 1]
    stopped = cli("evolve", SENTENCE, *flags, "--max-tokens-total", 2 * TOKENS_PER_REPLY)
    assert "left out of the inputs: .env (hidden)" in stopped.stderr
    (run,) = books.glob("coevo-runs/add-up-the-amounts-in-*")
    assert sorted(path.name for path in books.iterdir()) == [
        ".env",
        "Dockerfile",
        "coevo-runs",
        "numbers.txt",
    ]

    monkeypatch.chdir(tmp_path)
    shutil.move(run, "run")
    shutil.rmtree(books)
    ran = cli("resume", "run", "--max-tokens-total", 9999)
    assert ran.exit_code == 0
    for said in (
        "surrogate-only: ",
        "outputs  run/outputs/app: total.txt",
        "assumed  Amounts are whole numbers, with no <b>cents</b>.\n  assumed  A blank line means nothing.",
        "Install it with: coevo export run --to .claude/skills\n",
    ):
        assert said in ran.stdout
    assert (tmp_path / "run/outputs/app/total.txt").read_text() == "30\n"
    assert ["987654" in model.seen_by(role) for role in ("generator", "tester", "fresh_agent")] == [
        True,
        True,
        False,
    ]
    assert "FROM x" in model.seen_by("generator")
    assert "planted-pin" not in str(model.requests)

    assert cli("export", "run", "--to", ".claude/skills", "--with-inputs").exit_code == 0
    manifest = json.loads((tmp_path / ".claude/skills/add-amounts.evidence/manifest.json").read_text())
    assert len(manifest["summary"]["assumptions"]) == 2
    assert cli("report", "run").exit_code == 0
    assert "with no &lt;b&gt;cents" in next(tmp_path.glob("run/*.html")).read_text()


def test_init_takes_ones_files_and_waits_for_the_words(cli, books, tmp_path):
    before = digest_folder(books)
    assert "Left out: .env (hidden)" in cli("init", "new", "--inputs", books, "--example", "total.txt").stdout
    assert "instruction.md: empty" in cli("check", "new").stdout
    with (tmp_path / "new/instruction.md").open("a") as instruction:
        instruction.write("Add up the numbers.")
    assert cli("check", "new").exit_code == 0
    assert (tmp_path / "new/sample/total.txt").exists()
    (tmp_path / "new/environment/books/numbers.txt").write_text("edited")
    assert digest_folder(books) == before


def test_a_dry_run_says_what_would_be_sent_and_neither_sends_nor_writes(
    cli, model, books, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEDGER_TOKEN", "planted-0123456789")
    before, engine = digest_folder(tmp_path), f"{model.address}/searx"
    command = ["evolve", SENTENCE, "--inputs", books, "--dry-run", "--bank", "bank", "--max-cost", 2]
    open_ = [*command, "--search", "--searxng", engine, "--network", "all", "--secret", "LEDGER_TOKEN"]

    closed = json.loads(cli(*command, "--json").stdout)
    assert (closed["files"]["environment"]["count"], closed["left_out"]) == (2, [".env (hidden)"])
    assert (closed["caps"]["max_cost"], closed["models"]["tester"]) == (2, "openai/tester")
    assert (closed["sandbox"], closed["network"], len(closed["warnings"])) == ("bubblewrap", False, 1)
    assert closed["warnings"][0].startswith("No price is known")
    assert [flow["to"] for flow in closed["leaves"]] == [model.address, "your Python package index"]

    said = cli(*open_).stdout
    assert all(words in said for words in (engine, "the values of LEDGER_TOKEN", "run many times"))
    assert "planted" not in said
    assert (digest_folder(tmp_path), model.requests) == (before, [])


def test_a_dry_run_of_a_task_folder_warns_of_a_missing_key(cli, task, monkeypatch):
    monkeypatch.delenv("COEVO_API_BASE")
    forecast = json.loads(cli("evolve", task, "--dry-run", "--json").stdout)
    assert (forecast["mode"], forecast["leaves"][0]["to"]) == ("oracle", "openai")
    assert "OPENAI_API_KEY" in forecast["warnings"][0]


@pytest.mark.parametrize(
    ("names", "output"),
    [
        (["Dues October.csv"], "output/"),
        (["vat_2025-q3.csv"], "output/"),
        (["a.csv", "b.csv"], "output/"),
        (["mayor-1099.csv"], "mayor-1099.csv"),
    ],
)
def test_the_name_of_one_past_result_is_not_given_to_the_next(cli, books, tmp_path, names, output):
    for name in names:
        (tmp_path / name).write_text("a,b\n")
    said = cli(
        "evolve", SENTENCE, "--inputs", books, *(f"--example={name}" for name in names), "--dry-run"
    ).stdout
    assert f"write the result to `{output}`" in said
