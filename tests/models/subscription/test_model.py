"""With scripts in the programs' place, for what the real ones cannot be made to do."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coevo
from coevo.errors import InputError, UnavailableError
from coevo.models.budget import ANY_PROVIDER, Budget, Caps
from coevo.models.client import Client, require_models
from coevo.models.reply import Cursor
from coevo.models.subscription import codex
from coevo.models.subscription.request import ProgramError, Request, ToolUseError
from coevo.models.usage import Usage

FIRST = Cursor(role="generator")
SETTINGS = coevo.Settings(model="claude-code/sonnet")


@pytest.fixture
def claude(tmp_path, monkeypatch):
    def install(body="exit 1", version="2.1.300"):
        (path := tmp_path / "claude").write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        (tmp_path / "claude.version").write_text(version)
        monkeypatch.setenv("COEVO_CLAUDE_CODE_PROGRAM", str(path))

    return install


def prints(event):
    return f"echo {shlex.quote(json.dumps(event))}"


@pytest.mark.parametrize(
    "body",
    [
        "echo Hello there",
        "echo '[]'",
        prints({"type": "finished", "text": "Hello"}),
        prints({"type": "result", "is_error": False, "usage": {"tokens": 3}}),
    ],
)
def test_a_changed_format_is_an_error_that_names_the_version(claude, tmp_path, body):
    claude(body)
    with pytest.raises(UnavailableError, match=r"Claude Code 2\.1\.300 gave no reply that coevo can read"):
        Client(SETTINGS, tmp_path).ask(FIRST, "system", "Hello")


def test_a_crash_is_quoted(claude, tmp_path):
    claude("echo 'unknown option --safe-mode' >&2; exit 1")
    with pytest.raises(UnavailableError, match="unknown option --safe-mode"):
        Client(SETTINGS, tmp_path).ask(FIRST, "system", "Hello")


def test_a_program_that_offers_a_tool_is_stopped_at_once(claude, tmp_path):
    claude(prints({"type": "system", "subtype": "init", "tools": ["Read"]}) + "; sleep 600")
    with pytest.raises(UnavailableError, match=r"offered or called a tool \(Read\)"):
        Client(SETTINGS, tmp_path).ask(FIRST, "system", "Hello")


def test_it_is_never_offered_coevos_tools_either(claude, tmp_path):
    claude()
    assert not Client(SETTINGS.updated({"tool_calls": "native"}), tmp_path).calls_tools(FIRST)


def test_asking_what_it_can_do_takes_no_turn_of_a_rate_limit(claude, tmp_path):
    claude()
    shared = Budget(file := tmp_path / "budget.json").open(Caps(rate_limit={ANY_PROVIDER: 1}), Usage())
    before = file.read_text()
    assert Client(SETTINGS, tmp_path, shared).window("generator") == 200_000
    assert file.read_text() == before


def test_an_effort_that_the_program_lacks_is_refused():
    with pytest.raises(InputError, match="does not take the `reasoning_effort` 'minimal'"):
        require_models(SETTINGS.updated({"reasoning_effort": "minimal"}))


def test_a_version_that_would_expand_a_prompt_is_refused(claude):
    claude(version="2.1.99")
    with pytest.raises(UnavailableError, match=r"needs Claude Code 2\.1\.248 or later, not 2\.1\.99"):
        require_models(SETTINGS)


@pytest.mark.parametrize("model", ["codex", "codex/"])
def test_a_program_with_no_model_is_refused(model):
    with pytest.raises(InputError, match="Write it as codex/NAME"):
        require_models(coevo.Settings(model=model))


def test_a_dry_run_says_who_gets_the_prompts_whatever_the_api_base(claude, cli, task, monkeypatch):
    claude()
    monkeypatch.setenv("COEVO_TESTER_MODEL", "claude-code/sonnet")
    said = cli("evolve", task, "--dry-run").output
    assert "the provider that claude-code is logged in to" in said
    assert "No price is known for claude-code" not in said


@pytest.mark.parametrize("kind", ["command_execution", "file_change", "mcp_tool_call", "not_yet_invented"])
def test_any_item_of_codex_but_words_is_a_tool(kind):
    with pytest.raises(ToolUseError, match=kind):
        codex.read([{"type": "item.started", "item": {"type": kind}}])


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Codex ran out of room in the model's context window. Start a new thread", 413),
        ('{"detail": "The \'x\' model is not supported when using Codex with a ChatGPT account."}', 404),
        ("unexpected status 503 Service Unavailable: busy", 503),
        ("stream disconnected before completion", 500),
    ],
)
def test_codexs_words_are_given_a_status(said, status):
    with pytest.raises(ProgramError) as raised:
        codex.read([{"type": "turn.failed", "error": {"message": said}}])
    assert raised.value.status_code == status


@given(st.lists(st.sampled_from(["\n", "=turn0=", "=turn1=", " assistant", "x"])).map("".join))
def test_no_text_passes_for_another_message(text):
    turns = [("user", text), ("assistant", "Yes."), ("user", text)]
    prompt = Request.of([{"role": role, "content": said} for role, said in turns]).prompt
    mark = prompt.splitlines()[2].split()[0]
    assert prompt.split(f"\n{mark} ")[1:] == [f"{role}\n{said}\n" for role, said in turns]
