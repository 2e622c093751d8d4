import json
import subprocess

import pytest
import skills_ref

import coevo
from coevo.files import read_tree
from tests.tiny_task import IGNORES_BRACKETS, RIGHT, bash, block, hand_in, skill

MAKES_MORE_FILES = block("scripts/run", '#!/bin/sh\nexec python3 "$(dirname "$0")/add.py" "$@"') + bash(
    r"mkdir -p /skill/assets/deep/er && printf '\000\377\r\n' > '/skill/assets/deep/er/é b.bin'"
)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_an_exported_skill_is_valid_whole_and_runs_from_another_folder(
    evolve, model, tmp_path, request, sandbox
):
    by_wrapper = hand_in("scripts/run numbers.txt total.txt")
    model.script(generator=[skill(IGNORES_BRACKETS, blocks=MAKES_MORE_FILES), skill(RIGHT) + by_wrapper])
    image = {"base_image": request.getfixturevalue("base_image")} if sandbox == "docker" else {}
    exported = coevo.export(evolve(sandbox=sandbox, **image).run_dir, tmp_path / "my skills")

    assert skills_ref.validate(exported) == []
    assert skills_ref.read_properties(exported).description == "Adds up a list of amounts: use it for totals."
    files = read_tree(exported)
    assert files["assets/deep/er/é b.bin"].data == b"\0\xff\r\n"
    assert [name for name, file in files.items() if file.executable] == ["scripts/run"]

    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "numbers.txt").write_text("1\n(3)\n")
    command = files["SKILL.md"].text.split("```bash\n")[-1].split("```")[0]
    subprocess.run(["bash", "-c", f'SKILL_DIR="$1"; {command}', "-", exported], cwd=elsewhere, check=True)
    assert (elsewhere / "total.txt").read_text() == "-2\n"


def test_the_evidence_lies_beside_the_skill_and_names_no_host_path(evolve, tmp_path):
    coevo.export(evolve().run_dir, tmp_path / "skills")
    evidence = read_tree(tmp_path / "skills/add-amounts.evidence")
    assert sorted(evidence) == ["manifest.json", "manifest.sha256", "suite/test_sum.py"]
    assert json.loads(evidence["manifest.json"].text)["receipt"]["passed"]
    assert str(tmp_path) not in evidence["manifest.json"].text


def test_export_overwrites_only_when_asked_and_refuses_a_changed_skill(evolve, tmp_path):
    result = evolve()
    (mine := tmp_path / "skills/add-amounts").mkdir(parents=True)
    (mine / "notes.txt").write_text("mine")
    with pytest.raises(coevo.InputError, match="--overwrite"):
        coevo.export(result.run_dir, tmp_path / "skills")
    assert list(read_tree(tmp_path / "skills")) == ["add-amounts/notes.txt"]
    assert read_tree(coevo.export(result.run_dir, tmp_path / "skills", overwrite=True)) == read_tree(
        result.skill
    )

    (result.skill / "scripts/add.py").write_text("")
    with pytest.raises(coevo.InputError, match="changed since it was frozen"):
        coevo.export(result.run_dir, tmp_path / "other")


def test_a_skill_that_did_not_pass_needs_a_flag(evolve, model, tmp_path):
    model.script(generator=[skill(IGNORES_BRACKETS)])
    moved = evolve(max_revisions=0).run_dir.rename(tmp_path / "moved")
    with pytest.raises(coevo.InputError, match="--allow-unpassed"):
        coevo.export(moved, tmp_path / "skills")
    assert coevo.export(moved, tmp_path / "skills", allow_unpassed=True).is_dir()
