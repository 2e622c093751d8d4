import pytest

from coevo.skill import lint
from coevo.skill.load import load_skill
from tests.bank.skills import write_skill

FILES = {"scripts/run.py": "", "my notes.md": "", ".gitignore": "*.csv", "assets/rates.csv": ""}


def warnings(body):
    folder = write_skill(".", "maps", body, files=FILES)
    return list(lint.warnings(load_skill(folder), folder))


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("See [the forms](forms.md#tax).", "forms.md, which does not exist"),
        ("See [its peer](../peer/SKILL.md).", "../peer/SKILL.md, which does not exist"),
        ("Read references/api.md.", "references/api.md, which does not exist"),
        ('```sh\npython "${CLAUDE_SKILL_DIR}/scripts/gone.py"\n```', "scripts/gone.py, which does not exist"),
        ("Load `assets/rates.csv`.", "assets/rates.csv, which is ignored"),
        ("Branch: !`git branch`", "when it loads the skill: git branch"),
        ("```!\ndate\n```", "when it loads the skill: date"),
    ],
)
def test_a_dead_reference_or_a_command_that_runs_at_load_is_told(body, told):
    (warning,) = warnings(body)
    assert told in warning


@pytest.mark.parametrize(
    "body",
    [
        "Run `./scripts/run.py`, and read [these](my%20notes.md), [this](#top) and [that](https://a.example/b.md).",
        "Fix each `#REF!` and `#NUM!` in `src/scripts/app.js` or `scripts/<name>.py`.",
        "```md\n[a template](other.md)\n```",
        "**Example**: `scripts/rotate.py` turns pages.",
    ],
)
def test_what_only_looks_like_one_is_not(body):
    assert warnings(body) == []
