import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.files import File
from coevo.skill.added_sections import without_additions
from coevo.skill.candidate import Candidate, Command, Installed, without_frontmatter
from tests.skill.candidates import FILES, candidate
from tests.tiny_task import BODY


@pytest.mark.parametrize(
    "start", ["scripts/a.py", "python3 /skill/scripts/a.py", '"$SKILL_DIR/scripts/a.py"']
)
def test_a_command_is_a_script_of_the_skill_however_it_is_spelt(start):
    assert Command.parse(f"{start} 'in put' out", FILES).line() == "python3 scripts/a.py 'in put' out"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("python3 -c 'print(30)'", "script of the skill"),
        ("../a.py x", "script of the skill"),
        ("scripts/a.py x > out", "redirections"),
        ("scripts/a.py x; echo 30", "several commands"),
        ("scripts/a.py", "as arguments"),
        ("scripts/data x", "not executable"),
    ],
)
def test_a_command_has_no_room_for_code(line, cause):
    with pytest.raises(ValueError, match=cause):
        Command.parse(line, FILES)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3))
def test_arguments_stay_text(arguments):
    line = Command(interpreter="python3", script="a.py", arguments=arguments).line()
    assert shlex.split(line)[2:] == arguments


def test_the_command_is_part_of_the_digest():
    commands = (Command.parse(f"scripts/a.py {argument}", FILES) for argument in "xy")
    assert len({candidate(command=command).digest for command in commands}) == 2


def test_frontmatter_that_the_model_wrote_is_dropped():
    assert without_frontmatter("---\nname: Wrong\n---\n# Title\n\n---\nrest") == "# Title\n\n---\nrest\n"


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
