"""Reading one session's log, for the tests of the readers."""

from pathlib import Path

from coevo.logs.discovery import read_logs
from tests.agent_logs import write


def read(path):
    [episode] = read_logs([Path(path)])
    return episode


def episode_of(records):
    return read(write("log.jsonl", records))


def said(episode):
    return [step.text for step in episode.steps if step.kind != "action"]
