"""The time that the gateway adds to a real agent's call, beside a direct call to the same server.

python -m benchmarks.gateway_cost bubblewrap|docker [--base-image IMAGE] [--turns 30]

A script stands in for the agent, in a real sandbox and behind the real bridge. It holds one conversation in
the Messages API, which opens with 45 kB as a real agent's does, and grows by 2 kB a turn. The model is the
tests' scripted server, which answers at once. Each request that reached it is then sent again as it was, by
plain HTTP from the host. So the difference holds the bridge, the gateway, litellm and the journal. The clock
is the wall clock. The first call, which imports litellm, is left out.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

from coevo.files import File
from coevo.harness.agents import bridge
from coevo.harness.harness import Harness
from coevo.models.client import Client
from coevo.models.gateway.gateway import Gateway
from coevo.models.reply import Cursor
from coevo.sandbox.base import HOST_SOCKET, MOUNTS
from coevo.settings import Settings
from coevo.task.model import Task
from tests.scripted_model import ScriptedModel, calls

AGENT = """
import json, sys, time
from urllib.request import urlopen
tool = {"description": "It works. " * 300, "input_schema": {"type": "object"}}
tools = [{"name": f"tool{n}", **tool} for n in range(8)]
messages = [{"role": "user", "content": "Begin."}]
for turn in range(int(sys.argv[2])):
    body = json.dumps({"system": "Be brief. " * 2100, "tools": tools, "messages": messages}).encode()
    began = time.perf_counter()
    content = json.load(urlopen(sys.argv[1] + "/v1/messages", body))["content"]
    print(time.perf_counter() - began)
    result = {"type": "tool_result", "tool_use_id": content[0]["id"], "content": f"Line {turn:4}\\n" * 200}
    messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
"""


def through_the_gateway(settings: Settings, turns: int, folder: Path) -> list[float]:
    gateway = Gateway(Client(settings, folder), Cursor(role="fresh_agent"), turns, str)
    arguments = ["python3", "-c", AGENT, bridge.ADDRESS, str(turns)]
    job = {"arguments": arguments, "env": {}, "request": "", "socket": HOST_SOCKET, "patience": 60}
    sandboxes = Harness(Task.blank(folder), settings, folder / "scratch").sandboxes
    with sandboxes.open(
        mounts={f"{MOUNTS}/bridge.py": Path(bridge.__file__)}, answer=gateway.answer
    ) as sandbox:
        sandbox.write("/tmp", {"job.json": File(json.dumps(job).encode())})
        ran = sandbox.run(f"python3 -I {MOUNTS}/bridge.py /tmp/job.json")
    if not ran.ok:
        sys.exit(str(gateway.error or ran.output))
    return list(map(float, ran.output.partition("\0")[0].split()))


def directly(address: str, body: dict) -> float:
    request = Request(f"{address}/chat/completions", json.dumps(body).encode())
    began = time.perf_counter()
    with urlopen(request) as response:
        response.read()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sandbox", choices=["bubblewrap", "docker"])
    parser.add_argument("--base-image", default=Settings().base_image)
    parser.add_argument("--turns", type=int, default=30)
    options = parser.parse_args()
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        model.script(fresh_agent=[lambda _: calls(tool0={})])
        settings = Settings(**model.settings, sandbox=options.sandbox, base_image=options.base_image)
        ours = through_the_gateway(settings, options.turns, Path(folder))[1:]
        direct = [directly(model.address, request.body) for request in model.requests[1:]]
    low, added, high = statistics.quantiles((1000 * (a - b) for a, b in zip(ours, direct, strict=True)), n=4)
    print(
        f"gateway {statistics.median(ours) * 1000:.0f} ms, direct {statistics.median(direct) * 1000:.0f} ms"
    )
    print(f"median added in {len(ours)} calls: {added:.0f} ms (quartiles {low:.0f} and {high:.0f})")


if __name__ == "__main__":
    main()
