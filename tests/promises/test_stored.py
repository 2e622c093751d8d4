"""What each format's release stored still opens. A new format needs a migration, and never new archives."""

import json
import tarfile
from pathlib import Path

import pytest

from coevo.store import FORMAT
from tests.promises.stored import FOLDER, NOTE
from tests.tiny_task import USES_THE_SKILL, in_books


@pytest.fixture(autouse=True, params=range(1, FORMAT + 1), ids="format-{}".format)
def _unpacked(request, tmp_path):
    with tarfile.open(FOLDER / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_stopped_run_goes_on_without_paying_again(cli, model):
    model.script(fresh_agent=[in_books(USES_THE_SKILL)])
    flags = ("--api-base", model.settings["api_base"], "--max-tokens-total", 10_000, "--json")
    result = json.loads(cli("resume", "stopped", *flags).stdout)
    assert (result["outcome"], result["tests_passed"]) == ("surrogate-only", 1)
    assert [request.role for request in model.requests] == ["fresh_agent"]


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_frozen_skill_is_intact_and_passes_its_suite(cli):
    (found,) = json.loads(cli("check", "skills/add-amounts", "--run", "--json").stdout)
    assert (found["problems"], found["outcome"], found["tests_passed"]) == ([], "verified", 1)


def test_a_bank_has_its_skill_with_its_memory(cli):
    shown = json.loads(cli("bank", "show", "add-amounts", "--bank", "bank", "--json").stdout)
    assert (shown["version"], shown["tested"], shown["memory"]) == (1, True, [NOTE])
    assert "add-amounts" in cli("bank", "find", "add up a list of amounts", "--bank", "bank").stdout


@pytest.mark.parametrize("source", ["ended", "batch", "bank"])
def test_skills_are_exported(cli, source):
    assert cli("export", source, "--to", "out").exit_code == 0
    assert cli("check", "out/add-amounts").exit_code == 0


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("ended", "verified"), ("batch", "verified"), ("eval", "add-amounts"), ("bank", "add-amounts")],
)
def test_reports_are_written(cli, folder, shown):
    cli("report", folder, "--to", "page.html")
    assert shown in Path("page.html").read_text()
