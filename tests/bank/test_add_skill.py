from pathlib import Path

import pytest

import coevo
from coevo.bank.bank import Bank
from coevo.files import File, digest_tree
from coevo.runs.frozen import attest, file_hashes, freeze, load_frozen
from tests import tiny_task as tiny
from tests.bank.skills import add, as_json, body_of, git, write_skill
from tests.engine import test_secrets as secret
from tests.planted_secrets import drawn

TOKEN = "ghp_" + drawn(36)
SCHEMAS = {"body": "Write the ALTER TABLE, and its rollback.", "description": "Migrates Postgres schemas."}
BIRDS = {"body": "Plot each ringed stork's route.", "description": "Maps how birds migrate."}


def test_an_unrelated_skill_of_the_same_name_waits_for_approval(bank):
    add("bank", "migrate", **SCHEMAS)
    second = add("bank", "migrate", **BIRDS)
    assert (second.status, body_of("bank", "migrate")) == ("candidate", SCHEMAS["body"])
    assert "Migrates Postgres schemas." in second.reason
    assert bank("approve", second.candidate).exit_code == 0
    assert body_of("bank", "migrate") == BIRDS["body"]


@pytest.mark.parametrize(
    "edit",
    [
        {"body": "Ask first."},
        {"description": "Changes tables."},
        {"body": "Back up. Write the ALTER TABLE.", "description": "Migrates MySQL or Postgres schemas."},
    ],
)
def test_an_edited_skill_is_the_next_version(edit):
    add("bank", "migrate", **SCHEMAS)
    assert add("bank", "migrate", **SCHEMAS | edit).version == 2


def test_a_skill_that_is_rewritten_in_the_bank_is_the_next_version(bank):
    add("bank", "migrate", **SCHEMAS)
    assert "version 2" in bank("add", write_skill("bank/skills", "migrate", **BIRDS)).stdout


def test_a_key_is_refused_in_a_skill_and_masked_in_a_note(bank):
    assert "scripts/a.sh holds a key, in line 2" in str(
        add("bank", "maps", files={"scripts/a.sh": f"\n{TOKEN}"})
    )
    add("bank", "maps")
    assert bank("note", "maps", f"Log in with {TOKEN} first.").stdout == "- Log in with [redacted] first.\n"


def test_a_key_that_only_the_history_holds_is_not_pushed(bank):
    add("bank", "maps")
    git(".", "init", "-q", "--bare", "remote")
    Path("bank/login.txt").write_text(TOKEN)
    for step in ("add", "rm"):
        git("bank", step, "login.txt")
        git("bank", "commit", "-m", step)
    result = bank("sync", "remote")
    assert (result.exit_code, git("remote", "for-each-ref")) == (2, "")
    assert "login.txt holds a key" in result.stderr


def test_a_frozen_skill_with_a_key_is_neither_exported_nor_banked(evolve, cli, bank):
    frozen = load_frozen(evolve(one_pass=True).skill)
    files = {**frozen.files, "login.txt": File(TOKEN.encode())}
    changes = {"files": file_hashes(files), "digest": digest_tree(files), "receipt": None}
    freeze(Path("old"), frozen.manifest.name, files, frozen.suite)
    skill = attest(Path("old"), frozen.manifest.model_copy(update=changes))
    for result in (cli("export", skill, "--to", "out"), bank("add", skill)):
        assert "login.txt holds a key" in result.stderr
    assert not Path("out").exists()


def test_litter_in_the_generators_folder_is_not_frozen(evolve, model):
    litter = "cd /skill && mkdir -p a/.git tmp && touch a/.git/HEAD tmp/a .memory.md && echo tmp > .gitignore"
    model.script(generator=[f"```bash\n{litter}\n```\n", tiny.skill()])
    files = load_frozen(evolve(one_pass=True).skill).files
    assert [name for name in files if not name.startswith("scripts/")] == [".gitignore", "SKILL.md"]


@pytest.mark.thorough
def test_a_run_does_not_displace_the_skill_that_has_since_taken_its_origins_name(task, model, bank):
    origin = write_skill("mine", "add-amounts", description="Adds up amounts.")
    bank("add", origin)
    bank("approve", add("bank", "add-amounts", **BIRDS).candidate)
    chosen = {"sandbox": "bubblewrap", "search": False, "bank": "bank", "max_mutants": 0}
    result = coevo.evolve(task, coevo.Settings(**model.settings | chosen), skill=origin)
    assert result.banked.name == "add-amounts-2"
    assert body_of("bank", "add-amounts") == BIRDS["body"]


@pytest.mark.thorough
def test_what_passes_is_registered_once_and_its_lesson_reaches_the_next_run(evolve, model, tmp_path):
    add("bank", "tally", description="Counts the sheep in a drone's photographs.")
    taught = tiny.skill().replace("command:", "lesson: Read the notation before adding.\ncommand:")
    model.script(
        generator=[taught.replace("add-amounts", "tally")],
        fresh_agent=[tiny.USES_THE_SKILL.replace("add-amounts", "tally")],
    )
    result = evolve(bank="bank", max_mutants=0)
    assert (result.origin, result.banked.name, result.banked.tested) == (None, "tally-2", True)
    tip = git("bank", "rev-parse", "HEAD")
    assert coevo.resume(result.run_dir) == result
    assert git("bank", "rev-parse", "HEAD") == tip

    other = tiny.make_task(tmp_path / "other", {"instruction.md": "Translate poem.txt into Welsh."})
    failed = evolve(other, tmp_path / "second", bank="bank", one_pass=True, max_tokens_total=1)
    assert "> Read the notation before adding." in model.asked("generator")[-1].prompt
    assert failed.origin is None


def test_what_fails_is_not_registered(evolve, model):
    model.script(generator=[tiny.skill(tiny.CRASHES)])
    assert evolve(bank="bank", max_revisions=0).banked is None
    assert Bank.open(Path("bank")).now().names() == []


@pytest.mark.thorough
def test_a_skill_that_needs_a_secret_gets_it_only_when_it_is_named(
    evolve, model, cli, bank, task, monkeypatch
):
    monkeypatch.setenv(secret.NAME, secret.VALUE)
    model.script(generator=[tiny.skill(then=secret.NEEDS_IT)])
    result = evolve(secrets=[secret.NAME], max_mutants=0)
    assert f"without --secret {secret.NAME}" in bank("add", result.run_dir).stdout
    assert as_json(bank("add", result.run_dir, "--secret", secret.NAME, "--json"))[0]["tested"]

    model.script(fresh_agent=[tiny.done(skill="add-amounts"), secret.PRINTS, tiny.USES_THE_SKILL])
    solved = as_json(cli("solve", task, "--bank", "bank", "--secret", secret.NAME, "--json"))
    assert (solved["way"], solved["outcome"]) == ("reused", "verified")
    assert "pl4nted" not in git("bank", "log", "--patch") + repr(model.requests)
