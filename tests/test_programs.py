import shutil
import sys

import pytest

from coevo.errors import UnavailableError
from coevo.programs import find_program


def script(path, body="exit 1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def _no_extras(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_no_test_can_find_the_developers_own_copy():
    assert [shutil.which("claude"), shutil.which("codex")] == [None, None]


def test_the_extra_comes_before_path_and_states_its_version(tmp_path, monkeypatch):
    script(tmp_path / "site/codex_cli_bin/__init__.py")
    packaged = script(tmp_path / "site/codex_cli_bin/bin/codex")
    (packaged.parents[1] / "codex-package.json").write_text('{"layoutVersion": 1, "version": "0.9.1"}')
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PATH", str(script(tmp_path / "bin/codex").parent))
    found = find_program("codex")
    assert (found.path, found.label, found.files) == (packaged, "Codex 0.9.1", (packaged.parents[1],))


def test_a_variable_names_the_program_which_is_asked_its_version_with_no_key(tmp_path, monkeypatch):
    own = script(tmp_path / "my tools/cc", 'echo "${ANTHROPIC_API_KEY:-2.1.7} (Claude Code)"')
    monkeypatch.setenv("COEVO_CLAUDE_CODE_PROGRAM", str(own))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "9.9.9")
    assert find_program("claude-code").label == "Claude Code 2.1.7"


def test_a_variable_that_names_no_program_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("COEVO_CODEX_PROGRAM", "/nowhere/codex")
    with pytest.raises(UnavailableError, match="COEVO_CODEX_PROGRAM is /nowhere/codex, which is not"):
        find_program("codex")


@pytest.mark.usefixtures("_no_extras")
def test_a_missing_program_names_the_extra():
    with pytest.raises(UnavailableError, match=r"Claude Code was not found.*coevo\[claude-code\]"):
        find_program("claude-code")


@pytest.mark.usefixtures("_no_extras")
def test_npms_launcher_leads_to_the_program_and_its_helpers(tmp_path):
    vendor = tmp_path / "npm/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/codex"
    program, helper, _ = (script(vendor / name) for name in ("codex", "codex-code-mode-host", "other"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codex").symlink_to(script(tmp_path / "npm/bin/codex.js"))
    assert find_program("codex").files == (program, helper)


@pytest.mark.usefixtures("_no_extras")
@pytest.mark.parametrize(("body", "cause"), [("exit 3", "does not run"), ("echo hello", "gave no version")])
def test_a_broken_program_is_named(tmp_path, body, cause):
    script(tmp_path / "bin/codex", body)
    with pytest.raises(UnavailableError, match=cause):
        _ = find_program("codex").version
