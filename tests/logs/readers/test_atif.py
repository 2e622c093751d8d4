import pytest

from tests import agent_logs as logs
from tests.agent_logs import LAST_WORD, REQUEST, write
from tests.harbor_tasks import read_by_harbor
from tests.logs.reading import episode_of, read, said


def test_what_harbor_keeps_of_claude_codes_markup_is_understood():
    [log] = logs.atif(request="<command-name>/ports</command-name>", skill="missing")
    log["steps"][2]["observation"]["results"][0]["content"] = "No file.\n\n[error] tool reported failure"
    episode = episode_of([log])
    assert (episode.request, episode.skills, episode.steps[1].failed) == ("/ports", ("ports",), True)


@pytest.mark.parametrize(
    ("added", "kept"),
    [
        ("\n\n[stdout]\nready", ""),
        ('\n\n<system-reminder>Take care.</system-reminder>\n\n[metadata] {"content": "ready"}', ""),
        ("\n\n[stdout]\nother words", "\n\n[stdout]\nother words"),
    ],
)
def test_what_harbor_adds_to_a_call_of_claude_code_is_left_out(added, kept):
    [log] = logs.atif(commands=logs.COMMANDS[1:])
    log["agent"]["name"] = "claude-code"
    log["steps"][2]["message"] = "Executed bash t"
    log["steps"][2]["observation"]["results"][0]["content"] = f"ready{added}"
    episode = episode_of([log])
    assert (said(episode), episode.steps[1].feedback) == ([REQUEST, LAST_WORD], f"ready{kept}")


def test_a_trajectory_as_harbor_writes_it_is_read():
    file = write("trajectory.json", logs.atif())
    assert read(write("again.json", read_by_harbor(file.absolute()))).steps == read(file).steps
