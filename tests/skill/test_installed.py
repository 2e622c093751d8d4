import shlex
from pathlib import Path

from coevo.files import File
from coevo.skill.additions import without_additions
from coevo.skill.candidate import Candidate, Command
from coevo.skill.installed import Installed
from tests.skill.candidates import FILES, candidate
from tests.tiny_task import BODY


def test_the_command_of_an_installed_skill_is_right_in_a_folder_with_a_space():
    skill = Installed(candidate(command=Command.parse("scripts/a.py x", FILES)), Path(), parent="/it's here")
    assert shlex.split(skill.command_line) == ["python3", "/it's here/a-skill/scripts/a.py", "x"]


def test_a_skill_of_format_1_keeps_its_text_and_its_variable_until_it_is_changed():
    body = (
        f"{BODY}\n## Python packages\n\n- `a>=1`\n\n## Paths\n\n"
        "`$SKILL_DIR` is the folder that holds this file. It may need setting.\n\n## Tested command\n\n"
        'This does the whole job. Run it.\n\n```bash\npython3 "$SKILL_DIR/scripts/a.py" x\n```\n'
    )
    files = {
        **FILES,
        "SKILL.md": File(f"---\nname: a-skill\ndescription: Does a job.\n---\n\n{body}".encode()),
    }
    old = Candidate.read(candidate(body=without_additions(body)).card, files)
    assert (old.card.body, old.files()) == (BODY, files)
    assert Installed(old, Path()).environment() == {"SKILL_DIR": "/coevo/skills/a-skill"}
    assert Installed(old.with_card(description="Does more."), Path()).environment() == {}
