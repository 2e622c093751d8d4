import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.skill.candidate import Command, without_frontmatter
from tests.skill.candidates import FILES, candidate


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
