"""`coevo skill`: installing the skill by which an agent uses coevo."""

from pathlib import Path

import click

from coevo.cli import options
from coevo.cli.output import say, show_result
from coevo.exports.driver import require_free, staged
from coevo.files import read_tree
from coevo.store import write_tree

FOLDER = Path(__file__).parents[1] / "skills" / "make-tested-skill"


@click.command()
@click.option("--to", type=options.PATH, required=True, help="Such as .claude/skills, or .agents/skills.")
@click.option("--overwrite", is_flag=True, help="Replace a skill of the same name.")
@options.as_json
def skill(to: Path, overwrite: bool, as_json: bool) -> None:
    """Install coevo's own skill, so that you can ask Claude Code or Codex to make a tested skill."""
    require_free(parent := to.resolve(), [FOLDER.name], overwrite, [FOLDER])
    with staged(parent, [FOLDER.name]) as folder:
        write_tree(folder / FOLDER.name, read_tree(FOLDER))
    show_result({"skill": parent / FOLDER.name}, str(parent / FOLDER.name), as_json)
    say("Now ask your agent: make a tested skill for this.")
