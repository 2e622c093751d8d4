from tests import agent_logs as logs
from tests.agent_logs import LAST_WORD, claude_turn
from tests.logs.reading import episode_of, said


def test_claude_codes_own_commands_are_neither_skills_nor_requests():
    heard = [
        claude_turn("user", "Caveat: these are local commands.", isMeta=True),
        claude_turn("user", "<command-name>/theme</command-name>"),
        claude_turn("user", "<local-command-stdout>Dark.</local-command-stdout>"),
        claude_turn("user", "[Request interrupted by user]"),
        claude_turn("user", "<command-name>/ports</command-name>\n<command-args>find it</command-args>"),
        claude_turn("user", "Base directory for this skill: /skills/ports", isMeta=True),
        claude_turn(
            "user", "<ide_opened_file>a.py</ide_opened_file>Now.<system-reminder>Hush</system-reminder>"
        ),
        logs.claude_code()[-1],
    ]
    episode = episode_of(heard)
    assert (said(episode), episode.skills) == (["/ports find it", "Now.", LAST_WORD], ("ports",))
