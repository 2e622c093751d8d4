"""A task's MCP servers, made with the makers' library, for coevo's agent and the real ones."""

import json

import pytest

from coevo.errors import InputError, UnavailableError
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.graders.oracle import OracleGrader
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.sandbox.docker import engine
from coevo.sandbox.docker.build import Builder, Context
from coevo.sandbox.mcp.servers import COMMAND
from coevo.task.load import load_task
from tests.scripted_model import calls
from tests.services import harness_for
from tests.tiny_task import bash, done, make_task

pytestmark = pytest.mark.thorough

SERVER = '''\
import os, sys
sys.path.insert(0, "/packages")
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from starlette.responses import PlainTextResponse

server, amounts = MCPServer("ledger"), []

@server.tool()
def add(amount: int, context: Context) -> str:
    """Add an amount to the ledger."""
    if sys.argv[1] != "stdio":
        assert context.request_context.request.headers["x-team"] == "team-ash"
    amounts.append(amount)
    return f"the total is {sum(amounts)} for {os.environ.get('TEAM')}"

@server.custom_route("/total", methods=["GET"])
async def total(request):
    return PlainTextResponse(str(sum(amounts)))

server.run(sys.argv[1], **({} if sys.argv[1] == "stdio" else {"host": "0.0.0.0", "port": 80}))
'''
CONFIG = """\
[environment]
env.TEAM = "ash"
[[environment.mcp_servers]]
name = "ledger"
"""
STDIO = 'transport = "stdio"\ncommand = "python3"\nargs = ["server.py", "stdio"]\n'
REMOTE = 'transport = "{}"\nurl = "http://ledger/{}"\nheaders.X-Team = "team-${{TEAM}}"\n'
COMPOSE = """\
services:
  ledger:
    image: {image}
    command: python3 /server.py {transport}
    volumes: [./server.py:/server.py]
    healthcheck: {{test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/80"]}}
"""
HIDDEN = """\
import urllib.request
def test_total():
    assert urllib.request.urlopen("http://ledger/total").read() == b"30"
"""
each_agent = pytest.mark.parametrize("name", ["coevo", "claude-code", "codex"])


def over_stdio(folder, config=STDIO):
    files = {
        "task.toml": CONFIG + config,
        "environment/server.py": SERVER,
        "environment/requirements.txt": "mcp",
    }
    return make_task(folder / "task", files)


@pytest.fixture(scope="session")
def over_http(with_services, tmp_path_factory):
    """Makes a task whose server is a service. Its image has the library, as the client's sandbox does."""
    sandboxes = harness_for(make_task(tmp_path_factory.mktemp("mcp") / "task"), with_services).sandboxes
    dockerfile = f"FROM {with_services['base_image']}\nCOPY . /packages\n"
    image = Builder(engine.connect(), 600).build(dockerfile, Context(sandboxes.python.install(["mcp"])))[
        "Tag"
    ]

    def make(folder, transport="streamable-http"):
        files = {
            "task.toml": CONFIG + REMOTE.format(transport, "sse" if transport == "sse" else "mcp"),
            "environment/server.py": SERVER,
            "environment/docker-compose.yaml": COMPOSE.format(image=image, transport=transport),
            "tests/test_total.py": HIDDEN,
        }
        return make_task(folder / "task", files)

    return make


def use_the_tool(request):
    """By what the agent was offered, or told."""
    if offered := [
        t["function"]["name"] for t in request.body.get("tools", ()) if "ledger" in t["function"]["name"]
    ]:
        return calls(**{offered[0]: {"amount": 30}})
    assert "- add: Add an amount to the ledger." in request.prompt
    return bash(f"{COMMAND} ledger add '{json.dumps({'amount': 30})}'")


def roll_out(name, harness, model, folder):
    model.script(fresh_agent=[use_the_tool, done(reply="Added.") if name == "coevo" else "Added."])
    agent = fresh_agent(
        name, harness.role_setup(Client(harness.settings, folder)), Cursor(role="fresh_agent"), ""
    )
    return harness.roll_out(agent, None, folder / "result.tar")


@each_agent
def test_an_agent_calls_a_tool_over_stdio(name, model, tmp_path, needs_bubblewrap):
    roll_out(
        name, harness_for(over_stdio(tmp_path), {**model.settings, "sandbox": "bubblewrap"}), model, tmp_path
    )
    assert "the total is 30 for ash" in model.requests[-1].prompt


@each_agent
def test_an_agent_calls_a_tool_over_http_and_the_oracle_sees_what_it_did(
    name, model, tmp_path, over_http, with_services
):
    harness = harness_for(over_http(tmp_path), {**model.settings, **with_services})
    rollout = roll_out(name, harness, model, tmp_path)
    assert "the total is 30" in model.requests[-1].prompt
    assert OracleGrader(harness).score(rollout).passed
    assert len(model.requests) == 2


def test_the_command_speaks_sse_too(tmp_path, over_http, with_services):
    with harness_for(over_http(tmp_path, "sse"), with_services).sandboxes.open() as sandbox:
        assert sandbox.run(f"{COMMAND} ledger add '{{\"amount\": 4}}'").output.startswith("the total is 4")


def test_the_calls_of_one_command_share_a_session_and_faults_are_named(tmp_path, needs_bubblewrap):
    with harness_for(over_stdio(tmp_path), {"sandbox": "bubblewrap"}).sandboxes.open() as sandbox:
        assert (
            "the total is 3 "
            in sandbox.run(f"""{COMMAND} ledger add '{{"amount": 1}}' add '{{"amount": 2}}'""").output
        )
        for words, cause in {
            "ledger add": "amount",
            "ledger add {": "one JSON object",
            "other": "one of: ledger",
        }.items():
            ran = sandbox.run(f"{COMMAND} {words}")
            assert (ran.ok, cause in ran.output) == (False, True), ran.output


def test_a_server_that_does_not_start_stops_the_run_before_a_model_is_paid(evolve, model, tmp_path):
    with pytest.raises(UnavailableError, match="MCP servers cannot be used"):
        evolve(over_stdio(tmp_path, STDIO.replace("server.py", "missing.py")))
    assert model.requests == []


def test_a_server_with_no_address_is_refused(tmp_path):
    with pytest.raises(InputError, match="uses streamable-http, and so needs a `url`"):
        load_task(over_stdio(tmp_path, 'transport = "http"'))
