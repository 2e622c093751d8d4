import json
from pathlib import Path

import pytest
import zstandard

from coevo.errors import InputError
from coevo.logs.readers import base
from tests import agent_logs as logs
from tests.agent_logs import FORMATS, LAST_WORD, claude_turn, write
from tests.logs.reading import episode_of, read, said

every_format = pytest.mark.parametrize("log", FORMATS)


@every_format
def test_a_byte_order_mark_windows_line_ends_and_blank_lines_change_nothing(log):
    clean = write("log.jsonl", log(request="Démarre ça."))
    Path("saved.jsonl").write_bytes(b"\xef\xbb\xbf\r\n" + clean.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read("saved.jsonl") == read(clean)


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
    monkeypatch.setattr(base, "LONGEST", 1000)
    monkeypatch.setattr(base, "_PIECE", 100)
    episode = episode_of(logs.claude_code(commands=[("cat big", "x" * 5000, 0)]))
    assert (episode.passed_over.unreadable, episode.steps[-1].text) == (1, LAST_WORD)
    Path("log.json").write_text(json.dumps(logs.atif()[0], indent=2))
    with pytest.raises(InputError, match=r"log\.json: over"):
        read("log.json")


def test_a_compressed_codex_log_reads_as_the_plain_one():
    plain, packed = write("log.jsonl", logs.codex()), Path("rollout.jsonl.zst")
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    assert read(packed) == read(plain)
    packed.write_bytes(b"not compressed")
    with pytest.raises(InputError, match="not a log"):
        read(packed)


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
