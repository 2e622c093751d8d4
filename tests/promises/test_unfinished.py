"""What an earlier release left unfinished is resumed, and what it finished is replayed."""

import json
import tarfile
from pathlib import Path

import pytest

from tests import tiny_task as tiny
from tests.checkouts import commit
from tests.promises.unfinished import BATCH, EVAL, FOLDER, LABEL, MADE_IN

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("needs_bubblewrap")]


@pytest.fixture(autouse=True, params=sorted(FOLDER.glob("unfinished-*")), ids=lambda file: file.name)
def _unpacked(request, tmp_path, monkeypatch, configured):
    """A run names its task by its full path, so the work is made to look as if it had been begun here."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    for name in ("TRY_DESCRIPTION", "BASELINE", "JUDGE_MODEL"):  # a batch keeps the settings that it had
        monkeypatch.delenv(f"COEVO_{name}")
    made_in = (tmp_path / MADE_IN).read_text()
    for name in ("run.json", "result.json", "batch.json", "eval.json"):
        for file in tmp_path.rglob(name):
            file.write_text(file.read_text().replace(made_in, str(tmp_path)))


def roles(model):
    return [request.role for request in model.requests]


def test_a_run_that_was_killed_in_a_revision_goes_on_from_there(cli, model):
    model.script(generator=[tiny.skill()], fresh_agent=[tiny.USES_THE_SKILL])
    result = json.loads(cli("resume", "killed", "--api-base", model.address, "--json").stdout)
    assert (result["outcome"], result["revisions"]) == ("verified", 1)
    assert roles(model) == ["generator", "fresh_agent"]
    assert "the total is wrong" in model.requests[0].prompt


def test_a_run_that_ended_is_replayed(cli, model):
    result = json.loads(cli("evolve", "tasks/sums", "--replay", "ended", "--run-dir", "new", "--json").stdout)
    assert (result["outcome"], result["revisions"], roles(model)) == ("verified", 1, [])


def test_a_replay_takes_a_checkout_for_a_plain_folder_as_its_recording_did(cli, tmp_path):
    commit(tmp_path / "books", "Begin", {"numbers.txt": tiny.NUMBERS, ".notes": ""})
    flags = ("--inputs", "books", "--replay", "ended", "--dry-run", "--json")
    forecast = json.loads(cli("evolve", tiny.INSTRUCTION, *flags).stdout)
    assert forecast["left_out"] == [".git (hidden)", ".notes (hidden)"]
    assert "git" not in forecast["instruction"]


def test_a_capped_batch_pays_only_for_what_is_left(cli, model):
    model.script(fresh_agent=[tiny.USES_THE_SKILL])
    results = json.loads(cli(*BATCH, "--max-batch-tokens", 5000, "--json").stdout)
    assert [row["outcome"] for row in results["runs"]] == ["verified", "verified"]
    assert roles(model) == ["fresh_agent"]


def test_a_capped_evaluation_pays_only_for_what_is_left(cli, model):
    model.script(referee=[LABEL])
    results = json.loads(cli(*EVAL, "--run-dir", "capped", "--json").stdout)
    assert [(each["outcome"], each["label"]["mode"]) for each in results["trials"]] == [
        ("passed", "unaided")
    ] * 2
    assert roles(model) == ["referee"]


def test_an_evaluation_is_replayed(cli, model):
    results = json.loads(cli(*EVAL, "--replay", "evaluated", "--run-dir", "new", "--json").stdout)
    assert [(each["outcome"], each["label"]["mode"]) for each in results["trials"]] == [
        ("passed", "unaided")
    ] * 2
    assert roles(model) == []


def test_a_replay_reports_a_fault_that_the_recorded_run_did_not_find_and_stays_on_its_record(cli):
    journal = Path("ended/journal.jsonl")
    exchanges = [json.loads(line) for line in journal.read_text().splitlines()]
    last_skill = [each for each in exchanges if each["place"]["role"] == "generator"][-1]
    last_skill["reply"]["text"] = tiny.skill("30")
    journal.write_text("".join(f"{json.dumps(each)}\n" for each in exchanges))
    result = json.loads(cli("evolve", "tasks/sums", "--replay", "ended", "--run-dir", "new", "--json").stdout)
    assert [check["name"] for check in result["checks"] if check["status"] == "failed"] == ["uses its inputs"]
