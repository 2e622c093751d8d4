"""What users install, away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def repository(tmp_path):
    """The checkout's files as they are now, committed."""
    copy = tmp_path / "repository"
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments, cwd=copy)
    return copy


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(repository, tmp_path, source):
    uv = find_uv_bin()
    if source == "wheel":
        run(uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", "dist", repository)
    package = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    run(uv, "venv", "--quiet", "--python", sys.executable, "venv")
    run(uv, "pip", "install", "--quiet", "--python", "venv", "-c", repository / "constraints.txt", package)
    shutil.rmtree(repository)

    result = json.loads(run("venv/bin/coevo", "demo", "--json"))
    assert result["outcome"] == "verified"
    assert result["revisions"] >= 1
    assert Path(result["skill"], "SKILL.md").is_file()
