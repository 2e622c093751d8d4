"""Tasks with a service: a list of rows, behind HTTP, that is kept in memory or in a volume."""

from coevo.harness.harness import Harness
from coevo.harness.rollout import Trace
from coevo.settings import Settings
from coevo.task.load import load_task
from tests.tiny_task import make_task

SERVER = """\
import json, os, sys, uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from signal import SIGTERM, signal

signal(SIGTERM, lambda *_: os._exit(0))
file = "/data/rows" if os.path.isdir("/data") else os.devnull
rows = dict(map(str.split, open(file))) if os.path.exists(file) else {}

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers(), self.wfile.write(json.dumps(rows).encode())

    def do_POST(self):
        rows[made := uuid.uuid4().hex] = self.path[1:]
        print(made, rows[made], file=open(file, "a"), flush=True)
        self.send_response(201), self.end_headers(), self.wfile.write(made.encode())

HTTPServer(("", 80), Handler).serve_forever()
"""
COMPOSE = """\
services:
  rows:
    image: python:3.12-slim
    command: python3 /server.py
    volumes: [./server.py:/server.py{volume}]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/80"]
"""
_ASK = """python3 -c 'import sys, urllib.request as u; print(u.urlopen(*sys.argv[1:2]{}).read().decode())'"""
READ = _ASK.format("") + " http://rows/"
ADD = _ASK.format(', b""') + " http://rows/"
HIDDEN_TEST = """\
import json, urllib.request

def test_the_row_is_there_under_its_id():
    assert json.load(urllib.request.urlopen("http://rows/")) == {open("id").read().strip(): "ash"}
"""


def task_with_rows(folder, kept_in="memory", files=()):
    own = {
        "instruction.md": "Add the row ash, by a POST to http://rows/ash, and write its id to the file id.",
        "task.toml": "environment.network_mode = 'no-network'",
        "environment/numbers.txt": None,
        "environment/server.py": SERVER,
        "environment/docker-compose.yaml": COMPOSE.format(volume=", /data" if kept_in == "volume" else ""),
        "tests/test_rows.py": HIDDEN_TEST,
    }
    return make_task(folder, own | dict(files), hidden=False)


def harness_for(task, settings):
    return Harness(load_task(task, settings.get("allow_env", ())), Settings(**settings), _scratch(task))


def _scratch(task):
    (folder := task.with_name("scratch")).mkdir(exist_ok=True)
    return folder


class Shell:
    """An agent that runs a command: the same for each request, or the one that goes with its step."""

    def __init__(self, command="", **by_step):
        self.command, self.by_step, self.requests = command, by_step, []

    def needs(self, skill):
        return {}

    def run(self, case, sandbox, skill):
        self.requests.append(case.request)
        return Trace(sandbox.run(self.by_step[case.step.name] if self.by_step else self.command))
