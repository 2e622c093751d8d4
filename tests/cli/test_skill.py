import re
import shlex
from pathlib import Path

import click

from coevo.cli.main import main
from coevo.cli.skill import FOLDER


def test_the_skill_installs_once_and_passes_the_checks(cli):
    assert [cli("skill", "--to", "skills").exit_code for _ in range(2)] == [0, 2]
    assert cli("skill", "--to", "skills", "--overwrite").exit_code == 0
    assert cli("check", Path("skills", FOLDER.name)).exit_code == 0
    assert "It would pay for" in cli("test", "skills", "--dry-run").stdout


def test_each_command_that_it_teaches_exists_with_its_flags():
    lines = re.findall(r"(?:`|^ +)coevo ([^`\n]+)", (FOLDER / "SKILL.md").read_text(), re.MULTILINE)
    assert len(lines) > 5
    for name, *words in map(shlex.split, lines):
        flags = {
            flag
            for option in main.resolve_command(click.Context(main), [name])[1].params
            for flag in option.opts
        }
        assert {word for word in words if word.startswith("--")} <= flags
