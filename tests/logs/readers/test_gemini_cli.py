import json
from pathlib import Path

from tests import agent_logs as logs
from tests.agent_logs import LAST_WORD, REQUEST, gemini_message
from tests.logs.reading import episode_of, read, said


def test_gemini_replaces_an_earlier_message_in_its_place_and_takes_back_what_is_rewound():
    wrong = gemini_message("m5", "gemini", calls=[("activate_skill", {"name": "wrong"}, "", 0)])
    later = [gemini_message("m4", "user", "Oops."), wrong, {"$rewindTo": "m4"}]
    episode = episode_of([*logs.gemini_cli(), *later, gemini_message("m2", "gemini", "Looking.")])
    assert [(step.text, step.after_gap) for step in episode.steps] == [
        (REQUEST, 0),
        ("Looking.", 0),
        (LAST_WORD, 0),
    ]
    assert episode.skills == ()


def test_a_history_that_gemini_compresses_is_kept():
    history = [gemini_message("m0", "user", "Summary."), gemini_message("m9", "user", "Thanks.", time="2027")]
    episode = episode_of([*logs.gemini_cli(), {"$set": {"messages": history}}])
    assert said(episode) == [REQUEST, LAST_WORD, "Thanks."]


def test_geminis_one_document_reads_as_its_lines_do():
    header, asked, _, acted, _, last = logs.gemini_cli()
    Path("session.json").write_text(json.dumps({**header, "messages": [asked, acted, last]}, indent=2))
    whole, lines = read("session.json"), episode_of(logs.gemini_cli())
    assert (whole.id, whole.steps) == (lines.id, lines.steps)
