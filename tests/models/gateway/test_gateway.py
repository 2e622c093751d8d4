import base64
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from coevo.models.budget import CapReachedError
from coevo.models.client import Client
from coevo.models.gateway.gateway import Gateway
from coevo.models.reply import Cursor
from coevo.sandbox.masking import Secrets
from coevo.settings import Settings
from tests.scripted_model import Refusal, calls

SECRET = "granted-5d2e81b3"
SCHEMA = {"type": "object", "properties": {"line": {"type": "string"}}}


class Messages:
    path = "/v1/messages?beta=true"
    search = {"type": "web_search_20250305", "name": "web_search"}  # noqa: RUF012

    @staticmethod
    def opening():
        tools = [{"name": "shell", "input_schema": SCHEMA}]
        return {"system": "Be brief.", "tools": tools, "messages": [{"role": "user", "content": "Count."}]}

    @staticmethod
    def following(body, reply, result):
        made = (block for block in reply["content"] if block["type"] == "tool_use")
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": result} for call in made]
        turns = [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results}]
        return {**body, "messages": body["messages"] + turns}

    @staticmethod
    def image(data):
        return {"type": "image", "source": {"type": "base64", "data": data} if data else {"url": "elsewhere"}}


class Responses:
    path = "/v1/responses"
    search = {"type": "web_search"}  # noqa: RUF012

    @staticmethod
    def opening():
        said = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Count."}]
        return {"tools": [{"type": "function", "name": "shell", "parameters": SCHEMA}], "input": said}

    @staticmethod
    def following(body, reply, result):
        made = (item["call_id"] for item in reply["output"] if "call_id" in item)
        results = [{"type": "function_call_output", "call_id": call, "output": result} for call in made]
        return {**body, "input": body["input"] + reply["output"] + results}

    @staticmethod
    def image(data):
        return {"type": "input_image", "image_url": f"data:image/png;base64,{data}" if data else "elsewhere"}


@pytest.fixture(params=[Messages, Responses])
def api(request):
    return request.param


@pytest.fixture
def start(model, tmp_path):
    model.script(fresh_agent=[calls("Counting.", shell={"line": "wc"})])

    def gateway(max_turns=5, **settings):
        client = Client(Settings(**model.settings, **settings), tmp_path)
        return Gateway(client, Cursor(role="fresh_agent"), max_turns, Secrets([SECRET]).mask_text)

    return gateway


def send(gateway, api, body):
    return gateway.serve(api.path, json.dumps({"model": "the-dearest", **body}).encode())


def two_turns(gateway, api, result="7 lines"):
    first = json.loads(send(gateway, api, api.opening()).body)
    return send(gateway, api, api.following(api.opening(), first, result))


def test_the_roles_model_gets_the_conversation_masked(start, api, model, tmp_path):
    two_turns(start(), api, f"7 lines, {SECRET}")
    request = model.asked("fresh_agent")[1]
    assert request.texts == ["Be brief.", "Count.", "Counting.", "7 lines, [hidden]"]
    assert request.messages[3]["tool_call_id"] == request.messages[2]["tool_calls"][0]["id"]
    assert request.body["tools"][0]["function"]["parameters"] == SCHEMA
    assert "7 lines, [hidden]" in (tmp_path / "fresh_agent-1.md").read_text()


def test_side_requests_cost_nothing_and_a_new_gateway_repeats_the_journal(start, api, model):
    expected, again = two_turns(start(), api), start()
    refused = [
        again.serve("/v1/messages/count_tokens", b"{}"),
        send(again, api, {**api.opening(), "tools": []}),
        send(again, api, {**api.opening(), "tools": [api.search]}),
    ]
    assert [response.status for response in refused] == [404, 400, 400]
    assert "web_search" in refused[2].body
    assert (two_turns(again, api), len(model.requests)) == (expected, 2)


def test_a_second_conversation_stops_the_agent(start, api, model):
    send(gateway := start(), api, api.opening())
    assert send(gateway, api, api.opening()) is None
    assert ("one conversation" in str(gateway.error), len(model.requests)) == (True, 1)


def test_a_cap_stops_the_agent(start, api):
    assert two_turns(gateway := start(max_tokens_total=1), api) is None
    assert isinstance(gateway.error, CapReachedError)


def test_out_of_turns_the_agent_is_told_to_end(start, api, model):
    assert "no replies are left" in two_turns(gateway := start(max_turns=1), api).body
    assert (gateway.ran_out, gateway.last_seen, len(model.requests)) == (True, "7 lines", 1)


def test_the_client_retries_and_the_agent_sees_none_of_it(start, model):
    gateway = start()
    model.script(fresh_agent=[Refusal(429, headers={"Retry-After": "0"}), "Seven."])
    assert json.loads(send(gateway, Messages, Messages.opening()).body)["content"][0]["text"] == "Seven."


def test_an_image_is_passed_on_but_no_address_is(start, api, model):
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    images = [base64.b64encode(png.getvalue()).decode(), "bm90IG9uZQ==", None]
    two_turns(start(vision=True), api, list(map(api.image, images)))
    assert model.requests[1].images == [png.getvalue()]
    assert "elsewhere" not in json.dumps(model.requests[1].body)
    assert model.seen_by("fresh_agent").count("[Not shown") == 2


_KEYS = st.sampled_from(["type", "role", "content", "messages", "input", "system", "text", "source"])
_JSON = st.recursive(
    st.none() | st.integers() | _KEYS, lambda v: st.lists(v) | st.dictionaries(_KEYS, v), max_leaves=6
)


@given(st.sampled_from([Messages, Responses]), _JSON.map(lambda v: json.dumps(v).encode()) | st.binary())
def test_any_other_body_is_refused_before_the_client_is_needed(api, body):
    assert Gateway(None, Cursor(role="fresh_agent"), 1, str).serve(api.path, body).status == 400
