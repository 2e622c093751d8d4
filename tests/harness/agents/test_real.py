"""The makers' own programs, in both sandboxes, on the scripted model."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from coevo.errors import InputError, UnavailableError
from coevo.files import File
from coevo.harness.agents.codex import CodexAgent
from coevo.logs.readers.claude_code import ClaudeCode
from coevo.models.budget import CapReachedError
from coevo.settings import Settings
from coevo.skill.candidate import Installed
from coevo_verifiers.suite import REPLY
from tests.real_agents import USES_THE_SKILL, follow_it, installed, load_what_fits, roll_out, shell
from tests.scripted_model import TOKENS_PER_REPLY, Silence

pytestmark = pytest.mark.thorough

ROOT = Path(__file__).parents[3]
each_agent = pytest.mark.parametrize("name", ["claude-code", "codex"])
each_sandbox = pytest.mark.parametrize("settings", ["bubblewrap", "docker"], indirect=True)


@pytest.fixture
def settings(request, model):
    if getattr(request, "param", None) == "docker":
        return Settings(**model.settings, sandbox="docker", base_image=request.getfixturevalue("base_image"))
    request.getfixturevalue("needs_bubblewrap")
    return Settings(**model.settings, sandbox="bubblewrap")


@pytest.fixture
def skill(tmp_path):
    return installed(tmp_path / "skills")


def made(rollout):
    return rollout.snapshot.read(rollout.snapshot.sizes().keys() - {REPLY})


@each_agent
@each_sandbox
def test_it_loads_the_skill_passes_and_leaves_nothing_of_its_own(name, settings, model, tmp_path, skill):
    model.script(fresh_agent=USES_THE_SKILL)
    other = installed(tmp_path / "skills", "draw-maps", "Draws maps of rivers.")
    rollout = roll_out(name, settings, tmp_path, skill, [other])
    trace = rollout.trace
    assert made(rollout) == {"/app/total.txt": b"30\n"}
    assert {change.path for change in rollout.snapshot.changes()} <= {"/app", "/app/total.txt", REPLY}
    assert rollout.snapshot.read({REPLY}) == {REPLY: b"The total is written.\n"}
    assert (trace.loaded, trace.ran, trace.done) == (True, True, "The total is written.")
    assert trace.steps[-1][0].command.startswith("python3 ~/")
    assert (trace.usage.calls, len(model.requests)) == (3, 3)
    assert rollout.agent.cursor.conversation == 2
    assert "Draws maps of rivers." in model.seen_by("fresh_agent")
    trajectory = trace.trajectory("one")
    assert (trajectory.agent.name, trajectory.agent.model_name) == (name, "openai/fresh_agent")
    assert trajectory.agent.version in rollout.agent.label
    assert [len(step.tool_calls or ()) for step in trajectory.steps if step.source == "agent"] == [1, 1, 0]


@each_sandbox
def test_the_packages_of_a_skill_are_found_by_an_isolated_python(settings, model, tmp_path, skill):
    files = {**skill.candidate.resources, "requirements.txt": File(b"iniconfig\n")}
    skill = Installed.write(replace(skill.candidate, resources=files), skill.folder)
    model.script(fresh_agent=[shell("python3 -I -c 'import iniconfig; print(6 * 7)' > found"), "Done."])
    assert made(roll_out("claude-code", settings, tmp_path, skill))["/app/found"] == b"42\n"


@each_agent
@each_sandbox
def test_a_skill_whose_description_does_not_fit_is_never_loaded(name, settings, model, tmp_path):
    model.script(fresh_agent=USES_THE_SKILL)
    rollout = roll_out(name, settings, tmp_path, installed(tmp_path / "skills", description="Tunes pianos."))
    assert (rollout.trace.loaded, rollout.trace.ran) == (False, False)
    assert made(rollout) == {"/app/total.txt": b"47\n"}


@each_agent
@each_sandbox
def test_its_sandbox_has_no_key_and_no_network(name, settings, model, tmp_path, monkeypatch):
    key, token = "sk-host-4f1c9a77e2", "granted-5d2e81b3"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("SHOP_TOKEN", token)
    port = model.address.split(":")[2].removesuffix("/v1")
    search = f"""
        grep -rlsE 'sk-host-[0-9a-f]{{10}}|granted-[0-9a-f]{{8}}' /proc/self/environ | sed 's/^/control: /'
        grep -rlsE 'sk-host-[0-9a-f]{{10}}' /proc/[0-9]*/{{environ,cmdline}} ~ /app /tmp /root /etc
        (: < /dev/tcp/127.0.0.1/{port}) 2>/dev/null || echo 'no model'
        echo "routes: $(tail -n +2 /proc/net/route | wc -l), token: $SHOP_TOKEN"
        touch ~/../coevo/agent/* 2>/dev/null || echo 'read-only'"""
    model.script(fresh_agent=[shell(search), "Looked."])
    rollout = roll_out(name, settings.updated({"secrets": "SHOP_TOKEN", "network": "all"}), tmp_path, None)
    ((_, seen),) = rollout.trace.steps
    expected = ["control: /proc/self/environ", "no model", "routes: 0, token: [hidden]", "read-only"]
    assert seen.text.strip().splitlines() == expected
    assert model.requests[0].key == f"Bearer {key}"
    assert token not in model.seen_by("fresh_agent") + (tmp_path / "journal.jsonl").read_text()


@each_agent
@each_sandbox
def test_a_cap_stops_it(name, settings, model, tmp_path, skill):
    model.script(fresh_agent=[shell("true")])
    with pytest.raises(CapReachedError, match="--max-tokens-total"):
        roll_out(name, settings.updated({"max_tokens_total": 2 * TOKENS_PER_REPLY}), tmp_path, skill)
    assert len(model.requests) == 2


@each_agent
@each_sandbox
def test_after_a_kill_no_call_is_paid_for_twice(name, settings, model, tmp_path, skill):
    waiting = threading.Event()
    model.script(fresh_agent=[load_what_fits, follow_it, lambda _: waiting.set() or Silence(), "Resumed."])
    code = (
        "import sys; from tests.real_agents import *; from coevo import Settings\n"
        "_, name, settings, at = sys.argv\n"
        "roll_out(name, Settings.model_validate_json(settings), at, installed(at + '/skills'))"
    )
    arguments = [sys.executable, "-c", code, name, settings.model_dump_json(), tmp_path]
    with subprocess.Popen(arguments, cwd=ROOT) as first:
        reached = waiting.wait(180)
        first.kill()
    assert reached
    rollout = roll_out(name, settings, tmp_path, skill)
    assert (made(rollout), rollout.trace.done) == ({"/app/total.txt": b"30\n"}, "Resumed.")
    assert (rollout.trace.usage.calls, len(model.requests)) == (3, 4)  # the fourth got no reply


@each_agent
def test_out_of_turns_it_leaves_its_work_and_replays_with_no_model(name, settings, model, tmp_path, skill):
    model.script(fresh_agent=[shell("echo 1 | tee -a total.txt")])
    settings = settings.updated({"max_turns": 2})
    first = roll_out(name, settings, tmp_path / "first", skill)
    again = roll_out(name, settings.updated({"replay": tmp_path / "first"}), tmp_path / "again", skill)
    for rollout in (first, again):
        assert (made(rollout), rollout.trace.done) == ({"/app/total.txt": b"1\n1\n"}, None)
    assert len(model.requests) == 2


def test_it_works_in_an_image_with_no_python(model, tmp_path, base_image, bare_image):
    model.script(fresh_agent=[shell("command -v python3 || echo none > total.txt"), "Done."])
    (environment := tmp_path / "task" / "environment").mkdir(parents=True)
    (environment / "Dockerfile").write_text(f"FROM {bare_image}\nWORKDIR /root\n")
    settings = Settings(**model.settings, sandbox="docker", base_image=base_image)
    assert made(roll_out("codex", settings, tmp_path, None)) == {"/root/total.txt": b"none\n"}


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 600", "hung: it did nothing for"),
        ("echo 'no such flag' >&2; exit 2", r"failed \(exit status 2\). It said: no such flag"),
        ("kill -SEGV $$", r"failed \(exit status 139\)"),
        ("""echo '{"type": "turn.over"}'""", "no final event"),
        ("""echo '{"type": "turn.failed", "error": "worn out"}'""", "worn out"),
        ("""echo '{"type": "turn.completed"}'""", "without asking the model"),
    ],
)
def test_a_broken_program_is_an_error_and_no_verdict(settings, tmp_path, monkeypatch, script, cause):
    shutil.copy("/bin/bash", program := tmp_path / "codex")
    monkeypatch.setenv("COEVO_CODEX_PROGRAM", str(program))
    monkeypatch.setattr(CodexAgent, "arguments", lambda *_: ["-c", script])
    monkeypatch.setattr(CodexAgent, "_patience", 1 if "sleep" in script else 60)
    with pytest.raises(UnavailableError, match=cause):
        roll_out("codex", settings, tmp_path, None)


def test_events_that_cannot_be_read_are_an_error(settings, model, tmp_path, monkeypatch):
    model.script(fresh_agent=["Done."])
    monkeypatch.setattr(CodexAgent, "reader", ClaudeCode)
    with pytest.raises(UnavailableError, match="events that coevo cannot read"):
        roll_out("codex", settings, tmp_path, None)


def test_a_launcher_script_is_refused(settings, tmp_path, monkeypatch):
    (program := tmp_path / "claude").write_text("#!/usr/bin/env node\n")
    program.chmod(0o755)
    monkeypatch.setenv("COEVO_CLAUDE_CODE_PROGRAM", str(program))
    with pytest.raises(UnavailableError, match=r"is a script.*coevo\[claude-code\]"):
        roll_out("claude-code", settings, tmp_path, None)


def test_it_does_not_run_unconfined(settings, tmp_path):
    with pytest.raises(InputError, match="only in bubblewrap or Docker"):
        roll_out("codex", settings.updated({"sandbox": "none"}), tmp_path, None)
