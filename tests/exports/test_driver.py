import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
import skills_ref

import coevo
from coevo.errors import DiskFullError
from coevo.exports.staging import staged
from coevo.files import File, read_tree
from coevo.runs import frozen
from coevo.runs.folder import RunFolder
from coevo.skill.additions import UNPASSED
from coevo.skill.load import load_skill
from coevo.store import write_tree
from tests.finished_run import restate
from tests.tiny_task import HIDDEN_TEST, NUMBERS

PLACES = {
    "folder": "add-amounts",
    "zip": "unzipped/add-amounts",
    "plugin": "plugins/add-amounts/skills/add-amounts",
    "harbor": "sums/frozen/add-amounts",
}


@pytest.mark.parametrize("form", PLACES)
@pytest.mark.parametrize("outcome", ["verified", "failed"])
def test_every_form_is_valid_and_labelled_if_it_did_not_pass(run, tmp_path, form, outcome):
    restate(run, outcome=outcome)
    if outcome == "failed":
        with pytest.raises(coevo.InputError, match="--allow-unpassed"):
            coevo.export(run.path, "out", form=form)
        assert not (tmp_path / "out").exists()
    made = coevo.export(run.path, "out", form=form, allow_unpassed=True)
    skill = tmp_path / "out" / PLACES[form]
    if form == "zip":
        zipfile.ZipFile(made).extractall(skill.parent)
    assert skills_ref.validate(skill) == []
    assert load_skill(skill).warnings == ()
    assert load_skill(skill).body.startswith(UNPASSED) == (outcome == "failed")
    kept = frozen.load_frozen(made if form == "zip" else skill)
    assert (kept.tested, kept.manifest.summary.outcome) == (read_tree(run.result().skill), outcome)


def test_the_evidence_tells_how_the_skill_came_about(finished, tmp_path):
    coevo.export(finished.run_dir, ".claude/skills")
    evidence = read_tree(tmp_path / ".claude/skills/add-amounts.evidence")
    assert sorted(evidence) == ["manifest.json", "manifest.sha256", "suite/test_sum.py"]
    manifest = json.loads(evidence["manifest.json"].text)
    assert (manifest["receipt"]["passed"], manifest["sources"]) == (True, ["library/brackets.md"])
    assert manifest["models"]["generator"] == ["openai/generator"]


@pytest.mark.parametrize("form", ["folder", "zip", "plugin"])
@pytest.mark.parametrize("with_inputs", [False, True])
def test_nothing_hidden_leaves_and_inputs_only_on_request(finished, tmp_path, form, with_inputs):
    coevo.export(finished.run_dir, "out", form=form, with_inputs=with_inputs)
    everything = "".join(file.text for file in read_tree(tmp_path / "out").values())
    for private in (HIDDEN_TEST, "echo 30", "bookkeeper", str(finished.run_dir.parent), "127.0.0.1"):
        assert private not in everything
    assert (NUMBERS in everything) == with_inputs


def test_paths_and_keys_are_taken_out_of_the_manifest(run, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "k" * 20)
    restate(run, notes=(f"{run.path}/searches failed at http://me:word@search.test/?key={'k' * 20}",))
    notes = frozen.load_frozen(coevo.export(run.path, "out")).manifest.summary.notes
    assert notes == ("run/searches failed at http://search.test/?key=[hidden]",)


@pytest.mark.parametrize(
    ("secret", "options"), [("add.py numbers.txt", {}), (NUMBERS * 2, {"with_inputs": True})]
)
def test_a_key_in_the_skill_or_its_inputs_is_refused(finished, task, tmp_path, monkeypatch, secret, options):
    monkeypatch.setenv("SOME_TOKEN", secret)
    (task / "environment/.env").write_text(NUMBERS * 2)
    with pytest.raises(coevo.InputError, match=r"holds the value of \$SOME_TOKEN"):
        coevo.export(finished.run_dir, "out/deep", task=task, **options)
    assert not (tmp_path / "out").exists()


def test_a_zip_has_the_same_bytes_whenever_and_whence_it_is_made(finished, run):
    os.utime(run.result().skill / "SKILL.md", (1e9, 1e9))
    sources = (finished.run_dir, run.path, coevo.export(run.path, "copy"))
    zips = [coevo.export(source, str(n), form="zip") for n, source in enumerate(sources)]
    assert len({file.read_bytes() for file in zips}) == 1
    assert {entry.date_time for entry in zipfile.ZipFile(zips[0]).infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert read_tree(coevo.export(zips[0], "back")) == read_tree(finished.skill)


def test_export_overwrites_only_when_asked_and_refuses_a_changed_skill(run, tmp_path):
    write_tree(tmp_path / "skills", {"add-amounts/notes.txt": File(b"mine")})
    with pytest.raises(coevo.InputError, match="--overwrite"):
        coevo.export(run.path, "skills")
    assert list(read_tree(tmp_path / "skills")) == ["add-amounts/notes.txt"]
    skill = run.result().skill
    assert read_tree(coevo.export(run.path, "skills", overwrite=True)) == read_tree(skill)
    with pytest.raises(coevo.InputError, match="would overwrite"):
        coevo.export(run.path, run.frozen, overwrite=True)

    (skill / "scripts/add.py").write_text("")
    with pytest.raises(coevo.InputError, match=r"add\.py: changed since it was frozen"):
        coevo.export(run.path, "other")


def test_an_export_that_fails_halfway_puts_back_what_it_replaced(tmp_path):
    write_tree(tmp_path / "out", before := {"old": File(b"mine"), "file": File(b"")})
    new = dict.fromkeys(["old", "new/a", "file/b"], File(b"new"))
    with pytest.raises(coevo.InputError, match="cannot be written"), staged(tmp_path / "out", new) as folder:
        write_tree(folder, new)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(before)
    assert read_tree(tmp_path / "out") == before


def test_a_marketplace_keeps_the_plugins_that_it_has(finished, tmp_path):
    mine = {"name": "ours", "owner": {"name": "Team"}, "plugins": [{"name": "other", "source": "./other"}]}
    write_tree(tmp_path / "market", {".claude-plugin/marketplace.json": File(json.dumps(mine).encode())})
    plugin = coevo.export(finished.run_dir, "market", form="plugin")
    now = json.loads((tmp_path / "market/.claude-plugin/marketplace.json").read_text())
    added = now["plugins"].pop()
    assert (now, tmp_path / "market" / added["source"]) == (mine, plugin)
    assert json.loads((plugin / ".claude-plugin/plugin.json").read_text())["name"] == added["name"]


def test_a_batch_gives_each_task_s_best_repeat_under_a_name_of_its_own(finished, cli, tmp_path):
    endings = {"a/1": "failed", "a/2": "verified", "b/1": "surrogate-only", "c/1": "failed", "d/1": None}
    for place, outcome in endings.items():
        run = RunFolder(shutil.copytree(finished.run_dir, tmp_path / "batch/runs" / place))
        restate(run, outcome=outcome) if outcome else run.result_file.unlink()
    told = json.loads(cli("export", "batch", "--to", "out", "--json").stdout)
    skills = {skill["name"]: skill["outcome"] for skill in told["skills"]}
    assert skills == {"add-amounts": "verified", "add-amounts-2": "surrogate-only"}
    assert ["is failed" in told["left_out"][0], "has not ended" in told["left_out"][1]] == [True, True]
    assert skills_ref.validate(tmp_path / "out/add-amounts-2") == []
    assert cli("check", "out").exit_code == 0
    coevo.export("batch", "tasks", form="harbor", allow_unpassed=True)
    assert sorted(path.name for path in (tmp_path / "tasks").iterdir()) == ["a", "b", "c"]


def test_what_a_batch_returns_does_not_depend_on_how_many_skills_it_has(finished, tmp_path):
    for task in "ab":
        shutil.copytree(finished.run_dir, tmp_path / "batch/runs" / task / "1")
        assert coevo.export("batch", "out", overwrite=True) == tmp_path / "out"


def test_a_full_disk_is_not_taken_for_bad_input(finished, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", lambda *_: Path("/dev/full").write_text("x"))
        with pytest.raises(DiskFullError):
            coevo.export(finished.run_dir, "out")
    assert not (tmp_path / "out").exists()
