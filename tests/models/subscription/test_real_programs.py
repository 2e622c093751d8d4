import base64
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from PIL import Image

import coevo
from coevo.errors import UnavailableError
from coevo.models.budget import Budget, HaltedError
from coevo.models.client import Client
from coevo.models.pictures import Picture
from coevo.models.reply import Cursor
from coevo.programs import find_program
from tests import tiny_task as tiny
from tests.finished_run import looks_up_brackets
from tests.models.subscription.account import LOGIN, LOGIN_FILES, PYTHON, Account, Failure, ShellCall
from tests.scripted_model import CutOff, Silence

pytestmark = pytest.mark.thorough

FIRST = Cursor(role="generator")
only_claude_code = pytest.mark.parametrize("account", ["claude-code"], indirect=True)
only_codex = pytest.mark.parametrize("account", ["codex"], indirect=True)


@pytest.fixture(params=["claude-code", "codex"])
def account(request, model, monkeypatch, needs_bubblewrap):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        account = Account(find_program(request.param), Path(folder), model)
        for name in os.environ:
            if not name.startswith(("PATH", "XDG_CACHE", "XDG_STATE", "COEVO_", "LITELLM_", "PYTEST_")):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(account.home))
        monkeypatch.setenv("TZ", "UTC")
        monkeypatch.setenv(f"COEVO_{account.name.replace('-', '_').upper()}_PROGRAM", str(account.launcher))
        monkeypatch.setattr(tempfile, "tempdir", f"{folder}/tmp")
        threading.Thread(target=account.server.serve_forever, args=(0.01,), daemon=True).start()
        yield account
        account.server.shutdown()
        account.server.server_close()


def client(account, name=None, shared=None, **settings):
    model = f"{account.name}/{name or account.models[0]}"
    return Client(coevo.Settings(model=model, **settings), Path(tempfile.mkdtemp()), shared)


def error(status, kind, message, **more):
    return Failure(status, {"type": "error", "error": {"type": kind, "message": message, **more}})


def usage_limit(account):
    """The provider's refusal, and the time of the reset as a clock shows it."""
    resets = int(time.time()) // 3600 * 3600 + 2 * 3600 + 17 * 60
    clock = f"{datetime.fromtimestamp(resets, UTC):%-I:%M}"
    if account.name == "codex":
        said = "The usage limit has been reached"
        return error(429, "usage_limit_reached", said, plan_type="plus", resets_at=resets), clock
    limits = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    body = error(429, "rate_limit_error", "This request would exceed your account's rate limit.").body
    return Failure(429, body, {f"anthropic-ratelimit-unified-{k}": v for k, v in limits.items()}), clock


@contextmanager
def files_opened():
    """By this process. An audit hook cannot be removed, so it is left with nothing to do."""
    opened, watching = [], True

    def note(event, arguments):
        if watching and event == "open" and not isinstance(arguments[0], int):
            opened.append(Path(os.fsdecode(arguments[0])))

    sys.addaudithook(note)
    try:
        yield opened
    finally:
        watching = False


def offers_a_tool(request):
    """Codex may also offer them as an item of the input."""
    return any(part.get("tools") for part in (request.body, *request.body.get("input", ())))


def test_the_program_has_no_network_but_its_own_loopback(account):
    ask = [*account.jail, PYTHON, "-c", "import socket; print(socket.if_nameindex())"]
    assert subprocess.check_output(ask, text=True).strip() == "[(1, 'lo')]"


def test_it_serves_the_roles_and_a_run_resumes_after_the_usage_limit(account, model, task, tmp_path):
    roles = ("generator", "tester", "researcher", "referee", "fresh_agent")
    account.roles = dict(zip(account.models[: len(roles)], roles, strict=True))
    models = {f"{role}_model": f"{account.name}/{name}" for name, role in account.roles.items()}
    models["model"] = models["generator_model"]
    (docs := tmp_path / "library").mkdir()
    (docs / "brackets.md").write_text("# Brackets\n\nAmounts in brackets are negative.")
    settings = coevo.Settings(
        **models, sandbox="bubblewrap", search=False, docs=docs, max_mutants=0, max_cost=1e-9
    )
    refusal, clock = usage_limit(account)
    appeal = tiny.done(appeal="test_sum.py::test_total", argument="Brackets mean nothing.")
    body = f"{tiny.BODY}\n## Sources\nlibrary/brackets.md\n"
    model.script(
        researcher=[looks_up_brackets],
        generator=[tiny.skill(tiny.IGNORES_BRACKETS, body=body), appeal, tiny.skill(body=body)],
        referee=[tiny.done(ruling="right", reason="The task says that brackets are negative.")],
        fresh_agent=[refusal, tiny.USES_THE_SKILL],
    )
    with pytest.raises(UnavailableError, match=f"reached its usage limit.*{clock}"):
        coevo.evolve(task, settings, run_dir=tmp_path / "run")
    before = len(model.requests)
    assert len(model.asked("fresh_agent")) == 1

    result = coevo.resume(tmp_path / "run")
    assert (result.outcome, result.revisions, result.rehearsed) == ("verified", 2, True)
    assert [request.role for request in model.requests[before:]] == ["fresh_agent"]
    assert all(map(model.asked, roles))
    assert not any(map(offers_a_tool, model.requests))
    stored = filter(Path.is_file, (tmp_path / "run").rglob("*"))
    assert [path for path in stored if LOGIN.encode() in path.read_bytes()] == []


def test_only_the_program_opens_its_login(account, model):
    with files_opened() as opened:
        client(account).ask(FIRST, "system", "Hello")
    assert model.requests[0].key == f"Bearer {LOGIN}"
    own = {".codex/config.toml"} if account.name == "codex" else set()
    assert {str(p.relative_to(account.home)) for p in opened if p.is_relative_to(account.home)} == own
    assert any(path.name == "journal.jsonl" for path in opened)
    assert LOGIN not in account.arguments.read_text()


def test_nothing_of_the_users_reaches_the_model_or_runs_and_a_prompt_stays_text(account, model, monkeypatch):
    for key in ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(key, "billed-by-the-token")
    monkeypatch.setenv("CLAUDECODE", "1")  # as when coevo is started from Claude Code
    diary, asking = account.home / "diary", client(account)
    prompts = [f"/ink @{diary} $ink $nib $pen [$pen]({diary}) quokka é", f"!touch {account.home}/ran"]
    model.script(generator=["Noted."])
    for number, prompt in enumerate(prompts, 1):
        reply = asking.ask(Cursor(role="generator", conversation=number), "Be a numbat.", prompt)
        assert (reply.text, reply.tokens, reply.cached, reply.cost) == ("Noted.", 100, 30, None)

    assert [request.texts for request in model.requests] == [[prompt] for prompt in prompts]
    assert {request.key for request in model.requests} == {f"Bearer {LOGIN}"}
    sent = json.dumps([request.body for request in model.requests])
    assert "Be a numbat." in sent
    assert "PLANTED" not in sent
    assert not any(map(offers_a_tool, model.requests))
    assert not (account.home / "ran").exists()
    kept = [account.arguments, *filter(Path.is_file, account.home.rglob("*"))]
    assert [path for path in kept for word in (b"quokka", b"numbat") if word in path.read_bytes()] == []


@only_codex
def test_no_model_in_the_catalog_is_offered_a_tool(account, model):
    for name in account.models:
        client(account, name).ask(FIRST, "system", "Hello")
    assert [request.body["model"] for request in model.requests] == account.models
    assert not any(map(offers_a_tool, model.requests))


def test_a_call_of_a_tool_runs_nothing_and_is_an_error(account, model):
    model.script(generator=[ShellCall(f"touch {account.home}/ran; cat {account.home}/diary"), "Done."])
    with pytest.raises(UnavailableError, match=r"called a tool \((Bash|exec_command)\)"):
        client(account).ask(FIRST, "system", "Hello")
    assert not (account.home / "ran").exists()
    assert "PLANTED" not in json.dumps([request.body for request in model.requests])


def test_earlier_turns_and_pictures_reach_the_model(account, model):
    Image.new("RGB", (40, 30), "teal").save(png := io.BytesIO(), "png")
    model.script(generator=["A heron.", "Teal."])
    asking = client(account, reasoning_effort="high")
    asking.ask(FIRST, "system", "Name a bird.")
    asking.ask(FIRST.next_turn(), "system", "And this?", [Picture("a.png", png.getvalue(), "png", 1200)])
    last = model.requests[-1]
    assert last.prompt.index("Name a bird.") < last.prompt.index("A heron.") < last.prompt.index("And this?")
    assert base64.b64encode(png.getvalue()).decode() in json.dumps(last.body)
    assert '"effort": "high"' in json.dumps(last.body)


def test_a_usage_limit_stops_all_who_share_the_budget(account, model):
    refusal, clock = usage_limit(account)
    model.script(generator=[refusal])
    with pytest.raises(HaltedError):
        client(account, shared=(shared := Budget())).ask(FIRST, "system", "Hello")
    assert clock in shared.stopped


def test_a_passing_rate_limit_is_tried_again(account, model):
    model.script(generator=[error(429, "rate_limit_error", "Slow down."), "Here."])
    assert client(account).ask(FIRST, "system", "Hello").text == "Here."


def test_a_missing_login_names_the_command_that_mends_it(account, model):
    for name in LOGIN_FILES:
        (account.home / name).unlink()
    model.script(generator=[error(401, "invalid_request_error", "Missing bearer authentication in header")])
    with pytest.raises(UnavailableError, match=r"is not logged in. Run `(claude auth|codex) login`"):
        client(account).ask(FIRST, "system", "Hello")


def test_an_unknown_model_is_named(account, model):
    model.script(generator=[error(404, "not_found_error", "model: sonata")])
    with pytest.raises(UnavailableError, match="has no model 'sonata'"):
        client(account, "sonata").ask(FIRST, "system", "Hello")


@only_claude_code
def test_a_reply_that_it_continues_by_itself_is_whole(account, model):
    model.script(generator=[CutOff("One, "), "two."])
    reply = client(account).ask(FIRST, "system", "Count.")
    assert (reply.text, reply.ending, reply.tokens) == ("One, two.", "complete", 200)


@only_claude_code
def test_a_hang_is_named_and_leaves_no_process(account, model):
    model.script(generator=[Silence()])
    before = psutil.Process().children(recursive=True)
    with pytest.raises(UnavailableError, match="hung for 2 seconds"):
        client(account, model_timeout=2, model_attempts=1).ask(FIRST, "system", "Hello")
    assert psutil.Process().children(recursive=True) == before
