import pytest

from coevo.logs import session
from coevo.logs.episodes import Episode
from tests import agent_logs as logs
from tests.agent_logs import FORMATS, LAST_WORD, REQUEST, claude_call, claude_turn
from tests.logs.reading import episode_of, said

every_format = pytest.mark.parametrize("log", FORMATS)


@every_format
def test_half_of_a_surrogate_pair_can_be_stored(log):
    episode = episode_of(log("s\ud83d", "Hello \ud83d", [("ls \ud83d", "\ud83d", 0)], "a\ud83d"))
    assert Episode.model_validate_json(episode.model_dump_json()).request == "Hello ?"


def test_a_long_session_keeps_its_ends_its_corrections_and_its_skills():
    dull = claude_call("Bash", {"command": "ls"}, "word " * 2000) * 300
    middle = [*claude_call("Skill", {"skill": "ports"}), claude_turn("user", "No, port 9090!")]
    episode = episode_of([claude_turn("user", REQUEST), *dull, *middle, *dull, logs.claude_code()[-1]])
    assert (said(episode), episode.skills) == ([REQUEST, "No, port 9090!", LAST_WORD], ("ports",))
    assert sum(1 + step.after_gap for step in episode.steps) == 604
    assert len(episode.as_text()) < 1.2 * session.ALL_TEXTS
    assert len(episode.as_text(10_000)) < 18_000
    assert "No, port 9090!" in episode.as_text(10_000)
