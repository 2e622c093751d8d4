"""An exported skill, used as its SKILL.md says, with nothing of coevo's at hand."""

import re
import shlex
import shutil
import subprocess
import sys
import venv

import pytest
from uv import find_uv_bin

import coevo
from tests import tiny_task as tiny
from tests.sandbox.conftest import publish  # noqa: F401 (a fixture)

DECLARES = '# /// script\n# dependencies = ["abacus>=2"]\n# ///\nimport abacus\n'


def tools(folder, installer):
    """A folder for PATH, with Python and just one way to install packages."""
    venv.create(folder / "bare", symlinks=True)
    python = sys.executable if installer == "pip" else str(folder / "bare/bin/python")
    (folder / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
    (folder / "python3").chmod(0o755)
    (folder / "mktemp").symlink_to(shutil.which("mktemp"))
    if installer == "uv":
        (folder / "uv").symlink_to(find_uv_bin())
    return folder


def test_the_commands_run_as_written_with_only_uv_or_only_pip(evolve, model, publish, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr("coevo.sandbox.sandboxes.TEST_TOOLS", ())
    index = publish("abacus", "2").as_uri()
    hand_in = tiny.done(
        name="add-amounts",
        description="Adds up amounts.",
        command="scripts/add.py /app/numbers.txt /app/total.txt",
        arguments="\n- `numbers.txt`: the amounts.\n- `total.txt`: where the total goes.",
    )
    script = tiny.block("scripts/add.py", DECLARES + tiny.script())
    model.script(generator=[tiny.block("SKILL.md", tiny.BODY) + script + hand_in])
    task = tiny.make_task(tmp_path / "no tests", hidden=False)
    skill = coevo.export(evolve(task, one_pass=True).run_dir, tmp_path / "my skills", allow_unpassed=True)

    text = (skill / "SKILL.md").read_text()
    assert text.endswith("- `numbers.txt`: the amounts.\n- `total.txt`: where the total goes.\n")
    install, example = re.findall(r"```bash\n(.*?)```", text, re.DOTALL)
    example = example.replace("scripts/add.py", shlex.quote(f"{skill}/scripts/add.py"))
    example = example.replace("python3", "python3 -I")  # as Claude Code asks a model to run it
    for installer in ("uv", "pip"):
        (home := tmp_path / f"user of {installer}").mkdir()
        (home / "numbers.txt").write_text("4\n(9)\n")
        env = {"PATH": tools(tmp_path / installer, installer), "HOME": home, "TMPDIR": home}
        env |= {"UV_DEFAULT_INDEX": index, "PIP_INDEX_URL": index, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        without = subprocess.run(
            ["/bin/sh", "-c", example], cwd=home, env=env, capture_output=True, check=False
        )
        assert b"No module named 'abacus'" in without.stderr
        subprocess.run(["/bin/sh", "-ec", install + example], cwd=home, env=env, check=True)
        assert (home / "total.txt").read_text() == "-5\n"


@pytest.mark.thorough
def test_a_new_skill_that_relies_on_a_variable_of_ours_is_sent_back(evolve, model):
    model.script(generator=[tiny.skill(body=tiny.BODY + "Run $SKILL_DIR/scripts/add.py.\n"), tiny.skill()])
    assert "SKILL_DIR" not in (evolve(one_pass=True).skill / "SKILL.md").read_text()
    assert "relies on $SKILL_DIR" in model.asked("generator")[1].prompt
