from pathlib import Path

import pytest

from coevo.agent.actions import Run
from coevo.agent.workspace import Observation
from coevo.evaluation import usage
from coevo.evaluation.aids import SkillAid
from coevo.files import File

STEP = "Add the amounts by hand, to be sure."
SKILL = SkillAid("sums", "For totals.", f"# Steps\n{STEP}\n", {"scripts/add.py": File(b"")}, (), {}, Path())


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        ("python3 /coevo/skills/sums/scripts/add.py a b", True),
        ('export SKILL_DIR=/s\npython3 -u "$SKILL_DIR/scripts/add.py" a', True),
        ("cd /s/scripts && A=1 timeout 9 ./add.py", True),
        ("for f in *; do /usr/bin/python3.11 \\\n  add.py $f; done", True),
        ('S="/s/scripts/add.py"; cat $S\npython3 ${S} a && cat b', True),
        ("S=/s/scripts/add.py; cat $S", False),
        ("cat /coevo/skills/sums/scripts/add.py", False),
        ("S=/coevo/skills/sums/scripts/add.py", False),
        ("python3 my-add.py; grep python3 add.py", False),
    ],
)
def test_starting_a_script_is_told_from_looking_at_it(command, ran):
    assert usage.ran(SKILL, [(Run(command), Observation(True, ""))]) is ran


@pytest.mark.parametrize(
    ("printed", "prompt", "opened"),
    [
        (STEP, "", True),
        ("cat: SKILL.md: No such file", "", False),
        ("# Steps", "", False),
        (STEP, STEP, False),
    ],
)
def test_a_skill_was_opened_if_its_own_words_were_printed(printed, prompt, opened):
    assert usage.opened(SKILL, [(Run("cat SKILL.md"), Observation(True, printed))], prompt) is opened
