"""The agent loop, with a model that calls tools."""

import json
from functools import partial
from types import SimpleNamespace

import pytest
from PIL import Image

from coevo import Settings
from coevo.agent.blocks import fields
from coevo.agent.loop import AgentLoop
from coevo.agent.trajectory import Trajectory
from coevo.agent.workspace import Observation
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.roles.templates import render
from coevo.sandbox.base import Limits
from tests import tiny_task
from tests.scripted_model import Said, calls

FINISH = calls(done={"entries": "summary: brewed"})
SANDBOXES = SimpleNamespace(workdir="/work", network=False, hosts=None, services=(), limits=Limits())


def searches(*queries):
    made = [calls(search={"query": query}).message["tool_calls"][0] for query in queries]
    return Said({"tool_calls": made}, "tool_calls")


def find(query):
    """`tea 3` finds three words."""
    word, count = query.split()
    return Observation(True, " ".join([word] * int(count)))


@pytest.fixture
def agent(model, tmp_path):
    """A new one on the same journal, as after a resume."""

    def opened(folder="run", max_turns=30, **changes):
        settings = Settings(**{**model.settings, "tool_calls": "native", **changes})
        values = {
            "sandboxes": SANDBOXES,
            "folder": "/work",
            "max_turns": max_turns,
            "search": None,
            "sees": True,
        }
        system = partial(render, "fresh_agent/system.md", **values)
        client = Client(settings, tmp_path / folder)
        return AgentLoop(client, Cursor(role="fresh_agent"), system, "Brew tea.", max_turns, find)

    return opened


def work(agent, prompt="Begin."):
    return agent.work(None, prompt, lambda done: fields(done, ["summary"])["summary"])


def assert_paired(request):
    """As providers demand: each call is answered at once, and nothing else is."""
    waiting = []
    for message in request.messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
            assert message["content"]
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


def test_each_call_is_answered_by_its_own_result(agent, model):
    model.script(fresh_agent=[searches("oolong 1", "assam 2"), FINISH])
    assert work(agent()) == "brewed"
    last = model.requests[-1]
    assert [message["role"] for message in last.messages] == ["system", "user", "assistant", "tool", "tool"]
    assert last.texts[-2:] == ["oolong", "assam assam"]
    assert_paired(last)


def test_the_model_is_told_only_of_the_encoding_in_use(agent, model):
    model.script(fresh_agent=[tiny_task.done(summary="brewed")])
    prompt = render("solver/choose.md", descriptions={})
    for encoding in ("native", "text"):
        assert work(agent(encoding, tool_calls=encoding), prompt) == "brewed"
    native, text = ("\n".join(request.texts) for request in model.requests)
    assert not any(word in native for word in ("```", "block", "fence"))
    assert "`entries` are:\n    skill: its name, or none" in native
    assert "```done\nskill:" in text
    assert not any(word in text for word in ("tool", "call", "entries"))
    assert ["tools" in request.body for request in model.requests] == [True, False]


def test_broken_arguments_are_refused_and_not_sent_to_the_provider_again(agent, model):
    broken = searches("oolong 1", "assam 1")
    broken.message["tool_calls"][1]["function"]["arguments"] = '{"query": "ass'
    model.script(fresh_agent=[broken, "Hm.", FINISH])
    assert work(loop := agent()) == "brewed"
    assert not loop.log
    _, second, third = model.requests
    assert second.prompt.startswith("[not accepted] Nothing was done: `search` takes `query`")
    assert second.messages[2]["tool_calls"][1]["function"]["arguments"] == "{}"
    assert "called no tool" in third.prompt
    assert_paired(third)


def test_new_work_follows_an_accepted_call_of_done(agent, model):
    model.script(fresh_agent=[FINISH])
    work(loop := agent())
    work(loop, "Another cup.")
    assert model.requests[1].messages[-1] == {"role": "user", "content": "Another cup."}
    assert_paired(model.requests[1])


def test_a_conversation_goes_on_in_another_encoding_and_replays_with_no_model(agent, model, tmp_path):
    model.script(
        fresh_agent=[tiny_task.search("oolong 1"), searches("assam 1"), tiny_task.search("mate 1"), FINISH]
    )
    for turns, encoding in enumerate(("text", "native", "text", "native"), start=1):
        said = work(loop := agent(max_turns=turns, tool_calls=encoding))
        request = model.requests[-1]
        assert ("calling tools" in request.texts[0]) == ("tools" in request.body) == (encoding == "native")
        assert_paired(request)
    assert (said, len(model.requests)) == ("brewed", 4)
    as_text = model.requests[2]
    assert [message["role"] for message in as_text.messages[-2:]] == ["assistant", "user"]
    assert as_text.texts[-2] == "[called search]\nquery: assam 1"
    assert as_text.prompt.startswith("assam")

    again = agent("again", replay=tmp_path / "run", fresh_agent_model=None, tool_calls="text")
    assert (work(again), again.log, len(model.requests)) == ("brewed", loop.log, 4)


def test_summaries_and_cuts_leave_every_call_its_result(agent, model):
    model.window = 3000
    asked = [searches(f"tea {9000 if n % 4 == 0 else 150}", f"cup{n} 1") for n in range(12)]
    model.script(fresh_agent=[*asked, FINISH])
    assert work(agent(context_tokens=3000)) == "brewed"
    summaries = [request for request in model.requests if request.is_for_a_summary]
    turns = [request for request in model.requests if not request.is_for_a_summary]
    assert any("[called search]" in request.prompt for request in summaries)
    assert not any("tools" in request.body for request in summaries)
    assert [request.prompt for request in turns[1:]] == [f"cup{n}" for n in range(12)]
    assert "characters left out" in turns[1].texts[-2]
    assert not model.too_long
    for request in turns:
        assert_paired(request)


def test_the_transcript_and_the_trajectory_hold_calls_and_results(agent, model, tmp_path):
    model.script(fresh_agent=[searches("oolong 1", "assam 2"), FINISH])
    work(loop := agent())
    transcript = (tmp_path / "run/fresh_agent-1.md").read_text()
    assert "[called search]\nquery: assam 2\n\n# ===== prompt 2 =====\n\noolong\n\nassam assam" in transcript
    *_, searched, finished = Trajectory.of(loop.client.journal.exchanges(), "tea").steps
    assert [(call.tool_call_id, call.arguments) for call in searched.tool_calls] == [
        ("1.1", {"query": "oolong 1"}),
        ("1.2", {"query": "assam 2"}),
    ]
    results = [(result.source_call_id, result.content) for result in searched.observation.results]
    assert results == [("1.1", "oolong"), ("1.2", "assam assam")]
    assert finished.text == "[done] entries: summary: brewed"


@pytest.mark.thorough
def test_a_whole_run_is_made_of_calls_and_replays(evolve, model, task, tmp_path):
    def entries(block):
        return {"entries": block.split("\n", 1)[1].removesuffix("````\n")}

    Image.new("RGB", (8, 8)).save(task / "environment/scan.png")
    tests = tiny_task.pytest_file(total=f"total == {tiny_task.RIGHT}, 'the total is wrong'")
    model.script(
        generator=[
            calls(look={"path": "scan.png"}, write={"path": ".", "content": "a folder"}),
            calls(write={"path": "SKILL.md", "content": tiny_task.BODY}),
            calls(
                write={"path": "scripts/add.py", "content": tiny_task.script()},
                done=entries(tiny_task.hand_in()),
            ),
        ],
        tester=[
            calls(write={"path": "test_sum.py", "content": tests}, done={"entries": "summary: one doubt"})
        ],
        fresh_agent=[
            calls(bash={"command": "python3 /coevo/skills/*/scripts/add.py numbers.txt total.txt"}),
            FINISH,
        ],
    )
    result = evolve(tool_calls="native", vision=True, max_mutants=0)
    assert result.outcome == "verified"
    assert "The tester said: one doubt" in json.dumps(result.model_dump(mode="json"))
    looked = model.asked("generator")[1]
    assert len(looked.images) == 1
    assert looked.texts[-2].startswith("[failed]")
    for request in model.requests:
        assert_paired(request)
        assert "```done" not in "".join(request.texts)
    asked = len(model.requests)
    assert evolve(run_dir=tmp_path / "again", replay=tmp_path / "run", max_mutants=0).outcome == "verified"
    assert len(model.requests) == asked
