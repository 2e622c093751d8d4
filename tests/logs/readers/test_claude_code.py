from pathlib import Path

from coevo.logs.discovery import read_logs
from coevo.logs.episodes import PassedOver
from tests import agent_logs as logs
from tests.agent_logs import REQUEST, write
from tests.logs.reading import episode_of


def test_a_subagents_log_does_not_take_the_place_of_its_parents():
    write("logs/s1.jsonl", logs.claude_code())
    delegated = [
        {**record, "isSidechain": True, "agentId": "a1"} for record in logs.claude_code(request="Look.")
    ]
    write("logs/s1/subagents/agent-a1.jsonl", delegated)
    assert [episode.request for episode in read_logs([Path("logs")])] == [REQUEST, "Look."]


def test_what_claude_code_notes_of_its_requests_and_costs_is_known():
    kinds = (
        "api-request",
        "api-request-blob",
        "api-request-route",
        "call-started",
        "cost-state",
        "tools-used",
    )
    notes = [{"type": kind, "sessionId": "s1"} for kind in kinds]
    assert episode_of(notes + logs.claude_code()).passed_over == PassedOver()
