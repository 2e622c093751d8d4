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
@pytest.mark.parametrize(("installer", "source"), [("uv", "git"), ("pipx", "wheel")])
def test_an_installed_copy_runs_the_demo(repository, tmp_path, monkeypatch, installer, source):
    uv, constraints = find_uv_bin(), repository / "constraints.txt"
    for name in ("UV_TOOL_DIR", "PIPX_HOME", "PIPX_MAN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "tools"))
    for name in ("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "bin"))
    if source == "wheel":
        run(uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", "dist", repository)
    package = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    if installer == "uv":
        run(uv, "tool", "install", "--quiet", "--python", sys.executable, "-c", constraints, package)
    else:
        run(sys.executable, "-m", "pipx", "install", "--quiet", f"--pip-args=-c {constraints}", package)
    shutil.rmtree(repository)

    result = json.loads(run("bin/coevo", "demo", "--json"))
    assert result["outcome"] == "verified"
    assert result["revisions"] >= 1
    assert Path(result["skill"], "SKILL.md").is_file()
    assert Path(run("bin/coevo", "skill", "--to", "skills").strip(), "evals/evals.json").is_file()
