import pytest

from coevo.agent.actions import Run
from coevo.agent.workspace import Observation
from coevo.evaluation import skill_use
from coevo.evaluation.treatments import Treatment
from coevo.files import File
from coevo.skill.candidate import Candidate, Card
from coevo.skill.script_use import ran_a_script

STEP = "Add the amounts by hand, to be sure."
CARD = Card(name="sums", description="For totals.", body=f"# Steps\n{STEP}\n", command=None)
SUMS = Candidate(CARD, {"scripts/add.py": File(b"")})
SKILL = Treatment(SUMS.files(), SUMS)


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
    assert skill_use.ran(SKILL, [(Run(command), Observation(True, ""))]) is ran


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
    assert skill_use.opened(SKILL, [(Run("cat SKILL.md"), Observation(True, printed))], prompt) is opened


@pytest.mark.parametrize(
    "printed",
    [
        "python3: can't open file '/app/scripts/add.py': [Errno 2] No such file or directory",
        "bash: line 1: scripts/add.py: No such file or directory",
    ],
)
def test_a_script_that_was_not_found_did_not_run(printed):
    files = {"scripts/add.py": File(b"")}
    assert ran_a_script(files, [("python3 scripts/add.py", printed)]) is False
    assert ran_a_script(files, [("python3 scripts/add.py", "numbers.txt: No such file or directory")])
