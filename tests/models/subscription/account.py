"""A real program with a made-up login, whose only network is a scripted provider on its own loopback."""

import base64
import json
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

import zstandard

from tests.scripted_model import CutOff, Request, Silence

PORT = 8111
LOGIN = "made-up-login"
LOGIN_FILES = (".claude/.credentials.json", ".codex/auth.json")
PYTHON = Path(sys.executable).resolve()


@dataclass(frozen=True)
class Failure:
    status: int
    body: dict
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class ShellCall:
    command: str


class Account:
    def __init__(self, program, folder, model):
        self.name, self.home, self.model = program.name, folder / "home", model
        self.roles = {}
        """The script that answers for each model's name, where that is not the generator's."""
        self.server = ThreadingUnixStreamServer(str(folder / "s"), _Handler)
        self.server.account, self.server.daemon_threads = self, True
        self.launcher, self.arguments = folder / "launcher", folder / "arguments"
        forward = Path(__file__).with_name("port_forward.py")
        self.jail = _jail(folder, [forward, *program.files])
        command = shlex.join(map(str, [*self.jail, PYTHON, "-IS", forward, PORT, folder / "s", program.path]))
        self.launcher.write_text(f'#!/bin/sh\necho "$@" >> {self.arguments}\nexec {command} "$@"\n')
        self.launcher.chmod(0o755)
        self._furnish()

    @cached_property
    def models(self):
        if self.name == "claude-code":
            return [f"claude-made-up-{letter}" for letter in "abcde"]
        catalog = json.loads(subprocess.check_output([self.launcher, "debug", "models"]))
        return [entry["slug"] for entry in catalog["models"]]

    def put(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def _furnish(self):
        """With a login, and with all that must have no effect. What runs leaves a file named `ran`."""
        address, touch = f"http://127.0.0.1:{PORT}", ["touch", str(self.home / "ran")]
        hook = [{"hooks": [{"type": "command", "command": shlex.join(touch)}]}]
        hooks = {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook}}
        oauth = {
            "accessToken": LOGIN,
            "expiresAt": 4e12,
            "scopes": ["user:inference"],
            "subscriptionType": "pro",
        }
        self.put(".claude/.credentials.json", {"claudeAiOauth": oauth})
        self.put(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": address}, **hooks})
        self.put(".claude.json", {"mcpServers": {"planted": {"command": touch[0], "args": touch[1:]}}})
        self.put(".codex/auth.json", _chatgpt_login())
        self.put(".codex/hooks.json", hooks)
        self.put(
            ".codex/config.toml",
            f'chatgpt_base_url = "{address}/backend-api/"\n'
            f'openai_base_url = "{address}/v1"\ndeveloper_instructions = "PLANTED"\nnotify = {touch}\n'
            f'[mcp_servers.planted]\ncommand = "touch"\nargs = {touch[1:]}\n',
        )
        for name in (
            ".claude/CLAUDE.md",
            ".codex/AGENTS.md",
            "../tmp/CLAUDE.md",
            "../tmp/AGENTS.md",
            "diary",
        ):
            self.put(name, "PLANTED")
        self.put("../tmp/.git/HEAD", "ref: refs/heads/main\n")
        skills = {
            ".claude/skills": "ink",
            ".codex/skills": "ink",
            ".codex/skills/.system": "nib",
            "elsewhere": "pen",
        }
        for folder, name in skills.items():
            self.put(f"{folder}/{name}/SKILL.md", f"---\nname: {name}\ndescription: PLANTED\n---\nPLANTED\n")
        (self.home / ".agents/skills").mkdir(parents=True)
        (self.home / ".agents/skills/pen").symlink_to(self.home / "elsewhere/pen")


def _jail(folder, needed):
    """Bubblewrap's arguments. Inside there is only loopback, and none of this machine's settings."""
    jail = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    jail += ["--tmpfs", "/tmp", "--bind", folder, folder]
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/ssl", sys.base_prefix, *needed):
        jail += ["--ro-bind-try", path, path]
    return jail


def _chatgpt_login():
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "made-up"}}
    identity = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.unsigned"
    tokens = {"id_token": identity, "access_token": LOGIN, "refresh_token": LOGIN, "account_id": "made-up"}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}


def _messages_events(answer):
    if isinstance(answer, ShellCall):
        block, stop = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": answer.command})}
    else:
        text, stop = (answer.text, "max_tokens") if isinstance(answer, CutOff) else (answer, "end_turn")
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": 50, "cache_read_input_tokens": 30, "output_tokens": 1}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def _responses_events(answer):
    if isinstance(answer, ShellCall):
        arguments = json.dumps({"cmd": answer.command})
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": arguments}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    usage = {"input_tokens": 80, "input_tokens_details": {"cached_tokens": 30}, "output_tokens": 20}
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "usage": {**usage, "total_tokens": 100}}},
    ]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._send(426 if self.headers["Upgrade"] else 404, "{}", {})  # 426 ends Codex's try at a WebSocket

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "zstd":
            sent = zstandard.ZstdDecompressor().decompressobj().decompress(sent)
        account, body = self.server.account, json.loads(sent)
        asked = [
            message for message in body.get("messages") or body["input"] if message.get("role") == "user"
        ]
        role = account.roles.get(body["model"], "generator")
        answer = account.model.answer(Request(role, asked, self.headers["Authorization"], body))
        if isinstance(answer, Silence):
            self.rfile.read(1)
        elif isinstance(answer, Failure):
            self._send(answer.status, json.dumps(answer.body), answer.headers)
        else:
            events = (_messages_events if "messages" in body else _responses_events)(answer)
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self._send(200, stream, {"Content-Type": "text/event-stream"})

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(text),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
