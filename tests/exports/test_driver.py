import json
import os
import zipfile
from pathlib import Path

import pytest
import skills_ref

import coevo
from coevo.errors import DiskFullError
from coevo.exports.driver import staged
from coevo.files import File, read_tree
from coevo.runs import frozen
from coevo.skill.added_sections import UNPASSED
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


def test_a_full_disk_is_not_taken_for_bad_input(finished, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", lambda *_: Path("/dev/full").write_text("x"))
        with pytest.raises(DiskFullError):
            coevo.export(finished.run_dir, "out")
    assert not (tmp_path / "out").exists()


def test_an_export_that_fails_halfway_puts_back_what_it_replaced(tmp_path):
    write_tree(tmp_path / "out", before := {"old": File(b"mine"), "file": File(b"")})
    new = dict.fromkeys(["old", "new/a", "file/b"], File(b"new"))
    with pytest.raises(coevo.InputError, match="cannot be written"), staged(tmp_path / "out", new) as folder:
        write_tree(folder, new)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(before)
    assert read_tree(tmp_path / "out") == before
