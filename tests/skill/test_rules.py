from pathlib import Path

import pytest
import skills_ref
from hypothesis import assume, given
from hypothesis import strategies as st

from coevo.skill.candidate import Command, Installed
from coevo.skill.rules import faults
from coevo.store import write_tree
from tests.skill.candidates import FILES, candidate
from tests.tiny_task import BODY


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
