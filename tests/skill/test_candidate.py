import shlex

import pytest
import skills_ref
from hypothesis import assume, given
from hypothesis import strategies as st

from coevo.files import File, write_tree
from coevo.skill.candidate import Candidate, Card, Command, without_additions, without_frontmatter
from coevo.skill.rules import faults
from tests.tiny_task import BODY

FILES = {"scripts/a.py": File(b""), "scripts/data": File(b"")}


def candidate(script="", **card):
    fields = {"name": "a-skill", "description": "Does a job.", "body": BODY, "command": None} | card
    return Candidate(Card(**fields), {"scripts/a.py": File(script.encode())})


@pytest.mark.parametrize(
    "start", ["scripts/a.py", "python3 /skill/scripts/a.py", '"$SKILL_DIR/scripts/a.py"']
)
def test_a_command_is_a_script_of_the_skill_however_it_is_spelt(start):
    assert (
        Command.parse(f"{start} 'in put' out", FILES).line()
        == "python3 \"$SKILL_DIR/scripts/a.py\" 'in put' out"
    )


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


@pytest.mark.parametrize(
    ("more", "command", "is_defined"),
    [
        ("", None, False),
        ("Run ${CLAUDE_SKILL_DIR}/a.py.\n", None, False),
        ('Run "$SKILL_DIR/a.py".\n', None, True),
        ("", Command.parse("scripts/a.py x", FILES), True),
    ],
)
def test_a_skill_that_uses_skill_dir_says_what_it_is(more, command, is_defined):
    written = without_frontmatter(candidate(body=BODY + more, command=command).files()["SKILL.md"].text)
    assert ("`$SKILL_DIR` is the folder" in written) == is_defined
    assert without_additions(written) == BODY + more


def test_frontmatter_that_the_model_wrote_is_dropped():
    assert without_frontmatter("---\nname: Wrong\n---\n# Title\n\n---\nrest") == "# Title\n\n---\nrest\n"


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"name": "Two--hyphens"}, "The name"),
        ({"description": "x" * 1025}, "1 to 1024"),
        ({"description": "For <b> tags"}, "may not hold"),
        ({"body": BODY + "\n." * 500}, "500 lines"),
        ({"body": "## Check the result"}, "When not to use"),
        ({"body": "## When not to use"}, "Check the result"),
        ({"body": BODY + "Run ~/.claude/skills/a/run"}, "install path"),
        ({"script": "open('/skill/assets/x')"}, "install path"),
        ({"script": "open('/app/in.csv')"}, "Take paths as arguments"),
    ],
)
def test_each_rule_is_enforced(changes, fault):
    (found,) = faults(candidate(**changes), "/app")
    assert fault in found


@given(st.text("ab :#'\"-[{&*!|%@`é1.\\", min_size=1, max_size=12).map(str.strip))
def test_any_description_that_we_accept_is_read_back_by_the_reference_loader(tmp_path_factory, description):
    skill = candidate(description=description)
    assume(not list(faults(skill, "/app")))
    write_tree(folder := tmp_path_factory.mktemp("skills") / "a-skill", skill.files())
    assert skills_ref.validate(folder) == []
    assert skills_ref.read_properties(folder).description == description
