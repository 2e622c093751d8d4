import shutil
from dataclasses import replace

import pytest

import coevo
from coevo.files import read_tree
from coevo.sandbox.base import Spec
from coevo.sandbox.docker.image import DockerImage
from coevo.sandbox.environment import Environment
from coevo.task.load import load_task
from coevo.task.sandbox_setup import sandboxes_for
from coevo_verifiers.oracle import run_script
from tests.harbor_tasks import read_by_harbor
from tests.tiny_task import INSTRUCTION, make_task

TEST_SH = "grep -qx 30 /work/total.txt && echo 1 > /logs/verifier/reward.txt\r\n"
USE = "python3 /opt/coevo/skills/add-amounts/scripts/add.py numbers.txt total.txt"
WITH_CURATED = {
    "environment/Dockerfile": "FROM base:1\nWORKDIR /work\nCOPY numbers.txt .\nCOPY skills/theirs /theirs\n",
    "environment/.dockerignore": "*\n!numbers.txt",
    "environment/skills/theirs/SKILL.md": "curated",
    "tests/test.sh": TEST_SH,
    "task.toml": "[metadata]\ndifficulty = 'easy'\n[environment]\nstorage_mb = 2048\n",
}
LAYOUTS = {
    "dockerfile": WITH_CURATED,
    "prebuilt": {"task.toml": "[environment]\ndocker_image = 'theirs:1'\n"},
    "packages": {"environment/requirements.txt": "openpyxl>=3"},
    "benchflow": {"instruction.md": None, "task.md": f"---\n---\n{INSTRUCTION}", "verifier/test.sh": TEST_SH},
}


def test_harbor_s_own_models_accept_every_layout(finished, tmp_path):
    tasks = {name: make_task(tmp_path / "tasks" / name, files) for name, files in LAYOUTS.items()}
    tasks |= {"lone": tasks["packages"] / "lone.md", "own": None}
    tasks["lone"].write_text(INSTRUCTION)
    made = {
        name: coevo.export(finished.run_dir, name, form="harbor", task=task) for name, task in tasks.items()
    }
    read = dict(zip(made, read_by_harbor(*made.values()), strict=True))
    for name, config in read.items():
        environment = config["environment"]
        assert (config["valid"], environment["skills_dir"]) == (True, "/opt/coevo/skills")
        assert (environment["docker_image"], config["metadata"]["coevo"]["outcome"]) == (None, "verified")
        assert read_tree(made[name] / "environment/skills/add-amounts") == read_tree(finished.skill)
    assert read["dockerfile"]["environment"]["storage_mb"] == 2048
    assert (made["prebuilt"] / "environment/Dockerfile").read_text().startswith("FROM theirs:1\n")
    assert '"openpyxl>=3"]' in (made["packages"] / "environment/Dockerfile").read_text()
    assert "bookkeeper" not in "".join(file.text for file in read_tree(made["own"]).values())


@pytest.mark.thorough
def test_the_image_has_the_skill_and_no_curated_one(finished, tmp_path, base_image):
    task = make_task(tmp_path / "task", WITH_CURATED)
    made = coevo.export(finished.run_dir, "out", form="harbor", task=task)
    with DockerImage(Environment(made / "environment"), base_image, {"base:1": base_image}).open(
        Spec()
    ) as box:
        assert box.run("grep -r curated /theirs /opt").output == ""
        box.run(USE)
        box.write("/tests", read_tree(made / "tests"))
        assert run_script(box, "/tests", "", ()).reward == 1


@pytest.mark.parametrize("hidden", [True, False])
def test_pytest_files_or_the_suite_get_a_script_that_writes_the_reward(finished, tmp_path, hidden):
    task = make_task(tmp_path / "task", hidden=hidden)
    tests = read_tree(coevo.export(finished.run_dir, "out", form="harbor", task=task) / "tests")
    sandboxes = sandboxes_for(
        load_task(task), coevo.Settings(sandbox="bubblewrap"), tmp_path, tmp_path / "out"
    )
    script = replace(tests["test.sh"], data=tests["test.sh"].data.replace(b"/opt/coevo/", b"/coevo/"))
    with sandboxes.open(for_tests=True) as box:
        box.write("/tests", {**tests, "test.sh": script})
        for total, reward in ((40, 0), (30, 1)):
            box.run(f"echo {total} > total.txt")
            assert run_script(box, "/tests", "", ()).reward == reward


def test_the_task_itself_is_never_overwritten(finished, tmp_path):
    task = shutil.copytree(finished.run_dir.with_name("sums"), tmp_path / "sums")
    with pytest.raises(coevo.InputError, match="would overwrite"):
        coevo.export(finished.run_dir, tmp_path, form="harbor", task=task, overwrite=True)
