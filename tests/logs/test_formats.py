import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from coevo.errors import InputError
from coevo.logs import Unread, read_logs, records, scan, session
from coevo.logs.episodes import Episode, PassedOver
from coevo.logs.usage import skills_loaded
from tests import agent_logs as logs
from tests.agent_logs import FORMATS, LAST_WORD, REQUEST, claude_call, claude_turn, gemini_message, write
from tests.harbor_tasks import read_by_harbor

every_format = pytest.mark.parametrize("log", FORMATS)


def read(path):
    [episode] = read_logs([Path(path)])
    return episode


def episode_of(records):
    return read(write("log.jsonl", records))


def said(episode):
    return [step.text for step in episode.steps if step.kind != "action"]


@every_format
def test_the_chain_is_kept_without_boilerplate(log):
    episode = episode_of(log())
    asked, refused, ready, last = episode.steps
    assert (episode.request, asked.kind, last.kind, last.text) == (REQUEST, "prompt", "reply", LAST_WORD)
    assert ("8080" in refused.text, refused.feedback.endswith("refused"), refused.failed) == (True,) * 3
    assert ("9090" in ready.text, ready.feedback.endswith("ready"), ready.failed) == (True, True, False)
    assert episode.started == datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
    assert (episode.skills, episode.outcome, episode.passed_over) == ((), "unknown", PassedOver())


@every_format
def test_a_skill_is_named_by_its_slug(log):
    assert episode_of(log(skill="Report_Server")).skills == ("report-server",)


@every_format
def test_a_session_keeps_its_id_as_it_grows_and_moves(log):
    early, late = read(write("a.jsonl", log(commands=logs.COMMANDS[:1]))), read(write("b/c.json", log()))
    assert early.id == late.id != episode_of(log(session="../s2")).id
    assert early.records < late.records
    assert early.digest != late.digest != late.judged("success", "user").digest


@pytest.mark.parametrize("log", FORMATS[:3])
def test_damage_and_unknown_records_are_counted_and_passed_over(log):
    first, *rest = log()
    file = write("log.jsonl", [first, {"type": "hologram"}, [1], *rest])
    file.write_bytes(file.read_bytes() + b"[" * 100_000 + b'\n{"type": "user", "mess\xc3')
    assert read(file).passed_over == PassedOver(unreadable=3, unknown=1)
    assert read(file).steps == read(write("clean.jsonl", log())).steps


@every_format
def test_a_byte_order_mark_windows_line_ends_and_blank_lines_change_nothing(log):
    clean = write("log.jsonl", log(request="Démarre ça."))
    Path("saved.jsonl").write_bytes(b"\xef\xbb\xbf\r\n" + clean.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read("saved.jsonl") == read(clean)


@every_format
def test_half_of_a_surrogate_pair_can_be_stored(log):
    episode = episode_of(log("s\ud83d", "Hello \ud83d", [("ls \ud83d", "\ud83d", 0)], "a\ud83d"))
    assert Episode.model_validate_json(episode.model_dump_json()).request == "Hello ?"


def test_a_document_that_is_cut_off_gives_the_steps_that_it_has():
    text = json.dumps(logs.atif()[0], indent=2)
    Path("log.json").write_text(text[: text.index("curl localhost:9090")])
    assert read("log.json").steps[:2] == episode_of(logs.atif()).steps[:2]
    assert read("log.json").passed_over.unreadable


def test_a_damaged_document_is_refused_with_its_line():
    Path("log.json").write_text(json.dumps(logs.atif()[0], indent=2).replace('"s1",', '"s1",,'))
    with pytest.raises(InputError, match=r"not valid JSON.*line 3"):
        read("log.json")


def test_a_line_over_the_limit_is_passed_over_and_a_document_refused(monkeypatch):
    monkeypatch.setattr(records, "LONGEST", 1000)
    monkeypatch.setattr(records, "_PIECE", 100)
    episode = episode_of(logs.claude_code(commands=[("cat big", "x" * 5000, 0)]))
    assert (episode.passed_over.unreadable, episode.steps[-1].text) == (1, LAST_WORD)
    Path("log.json").write_text(json.dumps(logs.atif()[0], indent=2))
    with pytest.raises(InputError, match=r"log\.json: over"):
        read("log.json")


def test_a_long_session_keeps_its_ends_its_corrections_and_its_skills():
    dull = claude_call("Bash", {"command": "ls"}, "word " * 2000) * 300
    middle = [*claude_call("Skill", {"skill": "ports"}), claude_turn("user", "No, port 9090!")]
    episode = episode_of([claude_turn("user", REQUEST), *dull, *middle, *dull, logs.claude_code()[-1]])
    assert (said(episode), episode.skills) == ([REQUEST, "No, port 9090!", LAST_WORD], ("ports",))
    assert sum(1 + step.after_gap for step in episode.steps) == 604
    assert len(episode.as_text()) < 1.2 * session.ALL_TEXTS
    assert len(episode.as_text(10_000)) < 18_000
    assert "No, port 9090!" in episode.as_text(10_000)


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


def test_each_command_of_a_codex_script_is_a_step_with_its_own_status():
    read_it = logs.codex_ran("a", "cat SKILL.md", "Do it so.", 0, "file:///app/my%20skills/tides")
    script = logs.codex_script(
        "c", "for (c of cs) tools.exec_command(c)", read_it, logs.codex_ran("b", "x", "", 127)
    )
    episode = episode_of(logs.codex(commands=()) + script)
    assert [step.failed for step in episode.steps if step.kind == "action"] == [False, True]
    assert episode.skills == ("tides",)


@pytest.mark.parametrize(
    ("code", "ending"), [("tools.apply_patch(p)", "completed"), ("tools.exec_command(c); nil()", "failed")]
)
def test_a_codex_script_that_does_more_than_run_commands_is_a_step_too(code, ending):
    script = logs.codex_script("c", code, logs.codex_ran("a", "ls", "", 0), ending=ending)
    kept, _ = episode_of(logs.codex(commands=()) + script).steps[-2:]
    assert (kept.text, kept.failed) == (f"input: {code}", ending == "failed")


def test_a_codex_command_that_fails_after_its_call_has_returned_is_one_failed_step():
    call = logs.codex_item("function_call", name="exec_command", arguments='{"cmd": "make"}', call_id="c")
    running = logs.codex_item("function_call_output", call_id="c", output="Process running with session ID 4")
    episode = episode_of([*logs.codex(commands=()), call, running, logs.codex_ran("c", "make", "No rule", 2)])
    assert [(step.feedback, step.failed) for step in episode.steps if step.tool] == [("No rule", True)]


def test_a_compressed_codex_log_reads_as_the_plain_one():
    plain, packed = write("log.jsonl", logs.codex()), Path("rollout.jsonl.zst")
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    assert read(packed) == read(plain)
    packed.write_bytes(b"not compressed")
    with pytest.raises(InputError, match="not a log"):
        read(packed)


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


def test_a_trajectory_as_harbor_writes_it_is_read():
    file = write("trajectory.json", logs.atif())
    assert read(write("again.json", read_by_harbor(file.absolute()))).steps == read(file).steps


_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "type"]), inner),
    max_leaves=3,
)


def _places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("log", [*FORMATS, logs.codex_printed])
@given(data=st.data())
def test_a_value_of_the_wrong_kind_anywhere_is_no_crash(log, data, tmp_path_factory):
    damaged = log()
    holder, key = data.draw(st.sampled_from(list(_places(damaged))))
    holder[key] = data.draw(_JSON)
    folder = tmp_path_factory.mktemp("logs")
    write(folder / "good.jsonl", logs.claude_code("good"))
    write(folder / "log.jsonl", damaged)
    good, *other = scan([folder])
    assert good.request == REQUEST
    assert all(isinstance(each, Unread) or each.steps for each in other)
