"""Reasoning goes back to the model that gave it, in each provider's documented shape."""

import json
from dataclasses import replace

import pytest

from coevo import Settings
from coevo.agent.tools import offered
from coevo.models import completion
from coevo.models.client import Client
from coevo.models.reply import Cursor
from tests.models.provider_shapes import events, openai

SIGNATURE, THOUGHT, ARGUMENTS = "c2lnbmVk", "The kettle first.", {"command": "boil"}
THINKING = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
REDACTED = {"type": "redacted_thinking", "data": "aGlkZGVu"}
USE = {"type": "tool_use", "id": "toolu_1", "name": "bash", "input": ARGUMENTS}
ITEM = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
TEXT, ENCRYPTED = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0}
DETAILS = [{**TEXT, "text": THOUGHT, "signature": SIGNATURE}, *({**ENCRYPTED, "data": d} for d in "ab")]
PIECES = [{**TEXT, "text": THOUGHT[:4], "signature": ""}, {**TEXT, "text": THOUGHT[4:]}]
PIECES += [{**TEXT, "signature": SIGNATURE}, *DETAILS[1:]]


def claude():
    usage = {"input_tokens": 5, "output_tokens": 1}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    thinking = [{"type": "thinking_delta", "thinking": half} for half in (THOUGHT[:4], THOUGHT[4:])]
    blocks = [
        (
            {"type": "thinking", "thinking": ""},
            [*thinking, {"type": "signature_delta", "signature": SIGNATURE}],
        ),
        (REDACTED, []),
        ({**USE, "input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}]),
    ]
    sent = [{"type": "message_start", "message": message}]
    for index, (block, deltas) in enumerate(blocks):
        sent.append({"type": "content_block_start", "index": index, "content_block": block})
        sent += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        sent.append({"type": "content_block_stop", "index": index})
    sent.append(
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}}
    )
    whole = {**message, "content": [THINKING, REDACTED, USE], "stop_reason": "tool_use"}
    return events(*sent, {"type": "message_stop"}, named=True, whole=whole)


def gemini():
    part = {"functionCall": {"name": "bash", "args": ARGUMENTS}, "thoughtSignature": SIGNATURE}
    candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, "finishReason": "STOP"}
    usage = {"promptTokenCount": 7, "candidatesTokenCount": 4, "totalTokenCount": 11}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return events(whole, whole=whole)


def responses():
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_a1", "name": "bash"}
    output = [ITEM, {**call, "arguments": json.dumps(ARGUMENTS), "status": "completed"}]
    usage = {"input_tokens": 30, "output_tokens": 9, "total_tokens": 39}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    sent = [{"type": "response.created", "response": {**head, "output": []}}]
    for index, item in enumerate(output):
        is_call, place = "arguments" in item, {"output_index": index, "item_id": item["id"]}
        begun = {**item, "arguments": ""} if is_call else {**item, "encrypted_content": None}
        sent.append({"type": "response.output_item.added", **place, "item": begun})
        if is_call:
            sent.append(
                {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
            )
        sent.append({"type": "response.output_item.done", **place, "item": item})
    whole = {**head, "output": output, "usage": usage}
    return events(*sent, {"type": "response.completed", "response": whole}, named=True, whole=whole)


def chat(*pieces, **reasoning):
    """A stream has the `pieces`, if there are any, in place of the reasoning."""
    function = {"name": "bash", "arguments": json.dumps(ARGUMENTS)}
    calls = [{"id": "call_a1", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls, **reasoning}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    usage = {"prompt_tokens": 8, "completion_tokens": 2, "total_tokens": 10}
    whole = {"id": "1", "model": "m", "choices": [choice], "usage": usage, "service_tier": "auto"}
    deltas = {"role": "assistant"}, *(pieces or [reasoning]), {"tool_calls": [{"index": 0, **calls[0]}]}
    return replace(openai(*deltas, finish="tool_calls", usage=usage), whole=whole)


PROVIDERS = {
    "anthropic/claude-opus-4-6": claude(),
    "gemini/gemini-3-flash-preview": gemini(),
    "openai/responses/gpt-5.2": responses(),
    "deepseek/deepseek-reasoner": chat(reasoning_content=THOUGHT),
    "openrouter/anthropic/claude-opus-4.6": chat(
        *({"reasoning_details": [piece]} for piece in PIECES), reasoning_details=DETAILS
    ),
    "groq/openai/gpt-oss-120b": chat(reasoning=THOUGHT),
}
CLAUDE, GEMINI, RESPONSES, DEEPSEEK, OPENROUTER, GROQ = PROVIDERS


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def second_request(request, server, tmp_path, monkeypatch):
    """Each turn has a new client, so all that goes back comes from the journal."""
    monkeypatch.setattr(completion, "_cannot_stream", set())

    def body(first, second=None):
        for turn, model in enumerate((first, second or first), start=1):
            server.answers = [PROVIDERS[model]]
            settings = Settings(model=model, api_base=server.address, model_attempts=1, stream=request.param)
            client = Client(settings, tmp_path)
            prompt, results = ("Make tea.", []) if turn == 1 else ("", ["boiled"])
            place, tools = Cursor(role="tester", turn=turn), offered(sandbox=True, search=False)
            reply = client.ask(place, "system", prompt, tools=tools, results=results)
            assert [(call.name, call.parsed) for call in reply.calls] == [("bash", ARGUMENTS)]
        assert len(server.bodies) == 2  # neither turn was asked for again without a stream
        return server.bodies[-1]

    return body


def test_claude_gets_its_thinking_blocks_back_unchanged_ahead_of_its_call(second_request):
    _, said, (result,) = (message["content"] for message in second_request(CLAUDE)["messages"])
    assert said == [THINKING, REDACTED, USE]
    assert (result["type"], result["tool_use_id"]) == ("tool_result", "toolu_1")


def test_gemini_gets_its_signature_back_on_its_call(second_request):
    _, (said,), (result,) = (content["parts"] for content in second_request(GEMINI)["contents"])
    assert (said["thoughtSignature"], said["function_call"]["args"]) == (SIGNATURE, ARGUMENTS)
    assert result["function_response"]["response"] == {"content": "boiled"}


def test_a_reasoning_item_goes_back_ahead_of_its_call(second_request):
    _, _, item, call, result = second_request(RESPONSES)["input"]
    assert item == ITEM
    assert (call["type"], result["type"]) == ("function_call", "function_call_output")
    assert call["call_id"] == result["call_id"] == "call_a1"


@pytest.mark.parametrize(
    ("name", "back"),
    [(DEEPSEEK, {"reasoning_content": THOUGHT}), (OPENROUTER, {"reasoning_details": DETAILS}), (GROQ, {})],
)
def test_a_chat_server_gets_back_the_field_that_it_takes(second_request, name, back):
    said = second_request(name)["messages"][2]
    assert {key: value for key, value in said.items() if key not in ("role", "content", "tool_calls")} == back


@pytest.mark.parametrize(
    ("first", "second"), [(CLAUDE, GEMINI), (GEMINI, RESPONSES), (RESPONSES, DEEPSEEK), (DEEPSEEK, CLAUDE)]
)
def test_another_model_is_told_of_the_call_and_its_result_but_no_reasoning(second_request, first, second):
    sent = json.dumps(second_request(first, second))
    assert all(text in sent for text in (r"[called bash]\ncommand: boil", "boiled"))
    assert not any(text in sent for text in (SIGNATURE, THOUGHT, REDACTED["data"]))


@pytest.mark.parametrize(
    ("name", "setting", "native"),
    [
        (CLAUDE, "auto", True),
        (GEMINI, "auto", True),
        (RESPONSES, "auto", True),
        ("openai/my-own", "auto", False),
        ("openai/my-own", "native", True),
        (CLAUDE, "text", False),
    ],
)
def test_tools_are_offered_to_a_model_that_is_known_or_said_to_call_them(client, name, setting, native):
    assert client(tester_model=name, tool_calls=setting).calls_tools(Cursor(role="tester")) is native
