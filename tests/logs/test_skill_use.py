import pytest

from coevo.logs.skill_use import skills_loaded
from tests.agent_logs import claude_call
from tests.logs.reading import episode_of


@pytest.mark.parametrize(
    ("tool", "arguments", "skills"),
    [
        ("Read", {"file_path": r"C:\work\skills\pdf\SKILL.md"}, ["pdf"]),
        ("exec_command", {"cmd": "sed -n '1,200p' .agents/skills/pdf/SKILL.md"}, ["pdf"]),
        ("shell", {"command": ["bash", "-lc", "cat a/SKILL.md 'b/SKILL.md' | head"]}, ["a", "b"]),
        ("bash", {"command": "cd skills/pdf && cat SKILL.md"}, ["pdf"]),
        ("shell", {"command": ["cat", "SKILL.md"], "workdir": "/skills/pdf"}, ["pdf"]),
        ("bash", {"command": "cat > skills/pdf/SKILL.md <<E\nnew\nE"}, []),
        ("bash", {"command": "sed -i s/a/b/ pdf/SKILL.md; ls pdf/SKILL.md; head */SKILL.md"}, []),
        ("bash", {"command": "cat notes.txt; find . -name SKILL.md"}, []),
        ("Write", {"file_path": "skills/pdf/SKILL.md", "content": "cat a/SKILL.md"}, []),
    ],
)
def test_only_reading_a_skill_is_using_it(tool, arguments, skills):
    assert skills_loaded(tool, arguments) == skills


def test_a_skill_that_could_not_be_loaded_was_not_used():
    calls = [
        *claude_call("Skill", {"skill": "missing"}, "Unknown skill", failed=True),
        *claude_call("Bash", {"command": "cat pdf/SKILL.md; false"}, "description: For PDFs", failed=True),
        *claude_call("Skill", {"skill": "office:xlsx"}),
    ]
    assert episode_of(calls).skills == ("pdf", "xlsx")
