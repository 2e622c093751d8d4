import random
import subprocess
from dataclasses import replace

import pytest
import skills_ref

import coevo
from coevo.files import File, read_tree
from coevo.runs.frozen import evidence_dir, examine, load_frozen
from coevo.store import write_tree
from coevo_verifiers.receipt import Receipt
from tests.tiny_task import IGNORES_BRACKETS, RIGHT, bash, block, hand_in, skill

MAKES_MORE_FILES = block("scripts/run", '#!/bin/sh\nexec python3 "$(dirname "$0")/add.py" "$@"') + bash(
    r"mkdir -p /skill/assets/deep/er && printf '\000\377\r\n' > '/skill/assets/deep/er/é b.bin'"
)


@pytest.mark.parametrize("sandbox", ["bubblewrap", pytest.param("docker", marks=pytest.mark.thorough)])
def test_an_exported_skill_is_valid_whole_and_runs_from_another_folder(
    evolve, model, tmp_path, request, sandbox
):
    by_wrapper = hand_in("scripts/run numbers.txt total.txt")
    model.script(
        generator=[
            skill(IGNORES_BRACKETS, blocks=MAKES_MORE_FILES),
            skill(RIGHT).replace(hand_in(), by_wrapper),
        ]
    )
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
    subprocess.run(["bash", "-c", f'"$1"/{command}', "-", exported], cwd=elsewhere, check=True)
    assert (elsewhere / "total.txt").read_text() == "-2\n"


@pytest.mark.parametrize("form", ["folder", "zip"])
def test_a_changed_byte_is_found_in_every_file(finished, tmp_path, form):
    exported = coevo.export(finished.run_dir, tmp_path / "out", form=form, with_inputs=True)
    chance = random.Random(0)
    for name, file in read_tree(tmp_path / "out").items():
        for position in (
            {0, len(file.data) - 1, *chance.choices(range(len(file.data)), k=6)} if file.data else ()
        ):
            changed = bytearray(file.data)
            changed[position] ^= 1
            (tmp_path / "out" / name).write_bytes(changed)
            with pytest.raises(coevo.InputError):
                load_frozen(exported)
        (tmp_path / "out" / name).write_bytes(file.data)
    assert load_frozen(exported).files == read_tree(finished.skill)


def test_each_change_is_named_and_litter_is_none(run):
    skill = run.result().skill
    write_tree(skill, {"scripts/__pycache__/add.pyc": File(b"")})
    (skill / "scripts/run").chmod(0o644)
    assert examine(skill)[1] == [f"{skill}: which files are executable has changed since it was frozen."]
    (skill / "scripts/run").rename(skill / "scripts/walk")
    (evidence_dir(skill) / "suite/test_sum.py").write_text("")
    assert [change.removeprefix(str(skill)) for change in examine(skill)[1]] == [
        "/scripts/run: removed since it was frozen.",
        "/scripts/walk: added since it was frozen.",
        ".evidence/suite/test_sum.py: changed since it was frozen.",
    ]


@pytest.mark.parametrize(("of_this_skill", "passed"), [(True, True), (True, False), (False, False)])
def test_a_receipt_must_be_for_the_skill_and_the_verdict_in_the_manifest(run, of_this_skill, passed):
    skill = run.result().skill
    frozen = load_frozen(skill)
    issued = Receipt.issue(skill=frozen.manifest.digest if of_this_skill else "0", oracle="1", passed=False)
    manifest = frozen.manifest.model_copy(update={"receipt": issued.model_copy(update={"passed": passed})})
    replace(frozen, manifest=manifest).write_evidence(evidence_dir(skill))
    fault = (
        f"{evidence_dir(skill)}/manifest.json: its receipt was not issued for this skill and this verdict."
    )
    assert examine(skill)[1] == ([] if of_this_skill and not passed else [fault])
