import os
from pathlib import Path

import pytest

from coevo.errors import InputError
from coevo.logs.discovery import Unread, read_logs, scan
from tests import agent_logs as logs
from tests.agent_logs import harbor_trial, write


def read(*paths):
    return read_logs(map(Path, paths))


def test_a_folder_is_read_at_any_depth_and_no_link_leads_out_of_it():
    write("mine/a/b/log.jsonl", logs.claude_code(request="Mine."))
    write("mine/settings.json", [{"theme": "dark"}])
    write("mine/idle.jsonl", logs.claude_code("idle")[:2])
    write("other/log.jsonl", logs.claude_code("s2"))
    Path("mine/folder").symlink_to("../other")
    Path("mine/file.jsonl").symlink_to("../other/log.jsonl")
    os.mkfifo("mine/pipe.jsonl")
    assert [episode.request for episode in read("mine")] == ["Mine."]
    assert len(read("mine/folder")) == 1


def test_copies_of_a_session_give_the_fullest():
    for name, count in (("a", 1), ("b", 2), ("c", 0)):
        write(f"logs/{name}.jsonl", logs.codex(commands=logs.COMMANDS[:count]))
    assert read("logs") == read("logs/b.jsonl")


@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "gone: no such file"), ("notes.md", "not a log of"), (".", "No session of")]
)
def test_paths_with_no_session_are_refused(path, cause):
    Path("notes.md").write_text("# Notes\n")
    with pytest.raises(InputError, match=cause):
        scan([Path(path)])


def test_a_damaged_trial_keeps_no_other_from_being_read():
    (harbor_trial("job/a", 1, {"trajectory.json": logs.atif()}) / "result.json").write_text("{")
    harbor_trial("job/b", 1, {"trajectory.json": logs.atif("s2")})
    damaged, whole = scan([Path("job")])
    assert isinstance(damaged, Unread)
    assert "job/a/result.json: damaged" in damaged
    assert whole.outcome == "success"
