import shlex
from pathlib import Path

import pytest
import skills_ref
from hypothesis import assume, given
from hypothesis import strategies as st

from coevo.files import File
from coevo.skill.additions import variables_in, without_additions
from coevo.skill.candidate import Candidate, Card, Command, without_frontmatter
from coevo.skill.installed import Installed
from coevo.skill.rules import faults
from coevo.store import write_tree
from tests.tiny_task import BODY

FILES = {"scripts/a.py": File(b""), "scripts/data": File(b"")}


def candidate(script="", **card):
    fields = {"name": "a-skill", "description": "Does a job.", "body": BODY, "command": None} | card
    return Candidate(Card(**fields), {"scripts/a.py": File(script.encode())})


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


@pytest.mark.parametrize(
    ("workdir", "given", "shown"),
    [
        ("/app", "/app/in.csv --to=/app/out/ /app /app/-x", "in.csv --to=out/ . ./-x"),
        ("/app", "/apple/x sub/app/y /data/z", "/apple/x sub/app/y /data/z"),
        ("/", "/data/z", "/data/z"),
    ],
)
def test_the_example_has_no_path_of_the_sandbox(workdir, given, shown):
    command = Command.parse(f"scripts/a.py {given}", FILES).model_copy(update={"workdir": workdir})
    assert f"\npython3 scripts/a.py {shown}\n" in candidate(command=command).files()["SKILL.md"].text


def test_the_command_of_an_installed_skill_is_right_in_a_folder_with_a_space():
    skill = Installed(candidate(command=Command.parse("scripts/a.py x", FILES)), Path(), parent="/it's here")
    assert shlex.split(skill.command_line) == ["python3", "/it's here/a-skill/scripts/a.py", "x"]


@given(
    st.sampled_from(["", "See scripts/a.py.\n", 'Run "$SKILL_DIR/a.py".\n', "```bash\nls\n```\n"]),
    st.sampled_from(["", '# /// script\n# dependencies = ["a>=1", "b"]\n# ///\n']),
    st.sampled_from([(), ("TOKEN", "HOST")]),
    st.sampled_from([None, (), ("`x`: the input.", "`y`: the output.")]),
)
def test_what_is_added_comes_off_again(more, script, variables, explanation):
    command = None
    if explanation is not None:
        command = Command(interpreter=None, script="run", arguments=("x", "y"), explanation=explanation)
    skill = candidate(script, body=BODY + more, variables=variables, command=command)
    written = without_frontmatter(skill.files()["SKILL.md"].text)
    assert (without_additions(written), variables_in(written)) == (BODY + more, variables)
    assert ("export `$SKILL_DIR`" in written) == ("SKILL_DIR" in more)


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
        ({"body": BODY + "Read /app/in.csv."}, "names /app"),
        ({"command": Command.parse("scripts/a.py /skill/assets/x", FILES)}, "install path"),
        ({"body": BODY + 'Run "${SKILL_DIR}/a.py".'}, "relies on $SKILL_DIR"),
        ({"script": "SKILL_DIR = os.environ['SKILL_DIR']"}, "relies on $SKILL_DIR"),
    ],
)
def test_each_rule_is_enforced(changes, fault):
    (found,) = faults(candidate(**changes), "/app")
    assert fault in found


def test_a_skill_may_go_on_breaking_the_rules_that_it_broke_but_no_others():
    start = candidate(body="Run $SKILL_DIR/a.py.\n" * 700)
    assert faults(start.with_card(body=start.card.body + "And more."), "/app", start) == []
    (found,) = faults(start.with_card(body=start.card.body + "cd /app"), "/app", start)
    assert "names /app" in found


@pytest.mark.parametrize(
    "changes",
    [
        {"script": "ROUTES = ['/app/login', '/skill/list', '.claude/skills/']"},
        {"script": "SKILL_DIR = Path(__file__).parents[1]"},
        {"script": 'SKILL_DIR="$(dirname "$0")/.."; cat "$SKILL_DIR/assets/x"'},
        {"script": "const SKILL_DIR = __dirname; read(`${SKILL_DIR}/x`)"},
        {"body": BODY + "See src/app/x, /apple, /app.js, ~/app and ${CLAUDE_SKILL_DIR}/x."},
    ],
)
def test_a_right_skill_is_neither_accused_nor_given_a_variable(changes):
    skill = candidate(**changes)
    assert (faults(skill, "/app"), Installed(skill, Path()).environment()) == ([], {})


def test_a_reply_in_format_1_meets_the_rules_of_its_time():
    assert faults(candidate(body=BODY + "Run $SKILL_DIR/a.py in /app."), "/app", reply_format=1) == []
    assert len(faults(candidate(script="open('/app/in.csv')"), "/app", reply_format=1)) == 1


@given(st.text("ab :#'\"-[{&*!|%@`é1.\\", min_size=1, max_size=12).map(str.strip))
def test_any_description_that_we_accept_is_read_back_by_the_reference_loader(tmp_path_factory, description):
    skill = candidate(description=description)
    assume(not list(faults(skill, "/app")))
    write_tree(folder := tmp_path_factory.mktemp("skills") / "a-skill", skill.files())
    assert skills_ref.validate(folder) == []
    assert skills_ref.read_properties(folder).description == description
