"""A whole run whose skill reads from a host."""

import json

import pytest

from tests import tiny_task
from tests.loopback_host import host
from tests.tiny_task import bash, block, done

pytestmark = pytest.mark.thorough

FETCH = "import sys, urllib.request as web\nlines = web.urlopen({}).read().decode().split()\n"


def test_the_host_is_asked_once_and_the_exported_skill_is_tested_without_it(model, cli, tmp_path):
    with host() as server:
        address = f"http://{(name := f'localhost:{server.server_port}')}/amounts"
        files = {"instruction.md": f"Add up the amounts at {address}, and write the total to total.txt."}
        task = tiny_task.make_task(tmp_path / "task", {**files, "environment/numbers.txt": None})
        script = FETCH.format("sys.argv[1]") + f"print({tiny_task.RIGHT}, file=open('total.txt', 'w'))"
        test = (
            FETCH.format(repr(address)) + 'def test_total():\n    """Basis: computation: added up anew"""\n'
        )
        test += f"    assert int(open('total.txt').read()) == {tiny_task.RIGHT}\n"
        skill = block("SKILL.md", tiny_task.BODY) + block("scripts/add.py", script)
        model.script(
            generator=[skill + tiny_task.hand_in(f"scripts/add.py {address}")],
            tester=[block("test_sum.py", test) + done(summary="checks the total")],
            fresh_agent=[bash(f"python3 /coevo/skills/*/scripts/add.py {address}") + done(reply="Done.")],
        )
        ran = cli("evolve", task, "--allow-host", name, "--run-dir", "run")
    assert (ran.exit_code, server.asked) == (0, ["GET /amounts"]), ran.output
    assert f"host     {name}: 1 passed on, " in ran.stdout
    assert (
        f"You can reach these, by HTTP or HTTPS, through the proxy in `https_proxy`: {name}."
        in model.seen_by("generator")
    )
    assert cli("report", "run").exit_code == 0
    assert "GET /amounts" in (tmp_path / "run/report.html").read_text()
    assert cli("export", "run", "--to", "out", "--with-inputs").exit_code == 0
    (tmp_path / "run").rename(tmp_path / "moved")
    tested = cli("test", "out", "--no-model", "--json")
    assert (tested.exit_code, json.loads(tested.stdout)["by_code"]["count"]) == (0, 1), tested.output
