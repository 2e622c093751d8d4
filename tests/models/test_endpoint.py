"""Each role's server, key and headers, and what the user is told of them."""

import json
import re
from pathlib import Path

import pytest

import coevo
from coevo import Settings, UnavailableError
from coevo.models.client import require_models
from coevo.models.library import litellm
from coevo.models.prices import price_warnings
from coevo.models.reply import Cursor
from tests.evaluation.test_driver import make_skill
from tests.scripted_model import Refusal, ScriptedModel

ROOT = Path(coevo.__file__).parents[1]
SECRET = "made-up-header-value"


def test_a_role_with_a_table_is_sent_to_its_own_server_with_its_own_key(client, model, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "made-up-key")
    monkeypatch.setenv("TEAM", f"{SECRET}\r\n")
    table = {"api_key_env": "OWN_KEY", "headers": {"X-Team": "Token ${TEAM}"}, "reasoning_effort": "high"}
    with ScriptedModel() as other:
        other.script(own=["hi"])
        asking = client(temperature=0, tester={**table, "model": "openai/own", "api_base": other.address})
        for role in ("tester", "generator"):
            asking.ask(Cursor(role=role), "system", "hello")
    sent = [
        (each.key, each.headers.get("x-team"), each.body.get("reasoning_effort"), each.body["temperature"])
        for each in (*other.requests, *model.requests)
    ]
    assert sent == [("Bearer made-up-key", f"Token {SECRET}", "high", 0), ("Bearer not-set", None, None, 0)]


@pytest.mark.parametrize("setting", [{"api_key_env": "TEAM"}, {"headers": {"X-Team": "${TEAM}"}}])
@pytest.mark.parametrize(("value", "advice"), [("", "Set TEAM"), ("two\nlines", "TEAM cannot be sent")])
def test_a_variable_that_cannot_be_used_is_named_before_any_call(model, monkeypatch, setting, value, advice):
    monkeypatch.setenv("TEAM", value)
    with pytest.raises(UnavailableError, match=advice):
        require_models(Settings(**model.settings, referee=setting))


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_table_is_changed_on_resume_and_a_headers_value_is_kept_nowhere(cli, model, task, monkeypatch):
    monkeypatch.setenv("TEAM", SECRET)
    Path("coevo.toml").write_text('[tester]\ntemperature = 1\nheaders = {X-Team = "${TEAM}"}\n')
    model.script(other=model._scripts["tester"], tester=[Refusal(403, f"{SECRET} is not allowed")])
    first = cli("evolve", task, "--run-dir=out")
    changes = "tester.model=openai/other", "tester.reasoning_effort=low", "tester.temperature"
    second = cli("resume", "out", *(f"--set={change}" for change in changes))
    assert (first.exit_code, second.exit_code) == (3, 0)
    assert "No price is known" in first.stderr
    asked = model.asked("other")[0]
    assert (asked.body["reasoning_effort"], asked.headers["x-team"]) == ("low", SECRET)
    assert "temperature" not in asked.body
    stored = b"".join(file.read_bytes() for file in Path("out").rglob("*") if file.is_file())
    assert SECRET not in first.output + second.output + stored.decode(errors="replace")


def test_a_headers_value_is_masked_in_an_error(client, model, monkeypatch):
    monkeypatch.setenv("TEAM", SECRET)
    model.script(tester=[Refusal(400, f"{SECRET} is no team")])
    with pytest.raises(UnavailableError, match=r"- \[key\] is no team"):
        client(headers={"X-Team": "${TEAM}"}).ask(Cursor(role="tester"), "system", "hello")


def test_a_dry_run_names_each_roles_recipient(cli, model, task, monkeypatch):
    monkeypatch.delenv("COEVO_REFEREE_MODEL")
    monkeypatch.setenv("GEMINI_API_BASE", "http://127.0.0.1:2")
    tables = '[tester]\napi_base = "http://127.0.0.1:1"\n[referee]\nmodel = "gemini/new"\napi_base = ""\n'
    Path("coevo.toml").write_text(tables)
    forecast = json.loads(cli("evolve", task, "--dry-run", "--json").stdout)
    assert {flow["to"]: flow["what"].partition(":")[0] for flow in forecast["leaves"][:3]} == {
        model.address: "for the generator, researcher, judge, fresh agent",
        "http://127.0.0.1:1": "for the tester",
        "http://127.0.0.1:2": "for the referee",
    }
    assert any("No price is known for gemini/new" in warning for warning in forecast["warnings"])


def test_only_a_paid_model_with_no_price_is_warned_of():
    priced = (
        "anthropic/claude-opus-4-6",
        "openai/responses/gpt-5.5",
        "gpt-4o",
        "ollama_chat/a",
        "openai/given",
    )
    settings = Settings(prices={"openai/given": {"input": 0, "output": 0}})
    (warning,) = price_warnings(settings, [*priced, "anthropic/next", "hosted_vllm/gpt-4o"])
    assert "known for anthropic/next, hosted_vllm/gpt-4o, so" in warning


def test_every_hosted_model_that_is_recommended_is_known_and_has_no_date_of_deprecation():
    patterns = "*.md", "docs/**/*.md", "configs/*.toml", "coevo/**/*.py"
    text = "\n".join(file.read_text() for pattern in patterns for file in ROOT.glob(pattern))
    named = set(re.findall(r"\b(?:anthropic|openai|gemini)/((?:claude|gpt|gemini|o\d)[\w.-]*\w)", text))
    prices = litellm().model_cost
    assert named
    assert not [name for name in named if name not in prices or prices[name].get("deprecation_date")]


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
def test_an_evaluation_labels_on_the_agents_server_when_it_borrows_the_agents_model(model, task):
    with ScriptedModel() as other:
        other.script(own=["```done\n```"])
        table = {"model": "openai/own", "api_base": other.address}
        settings = Settings(api_base=model.address, fresh_agent=table, sandbox="bubblewrap", max_turns=1)
        coevo.evaluate(task, settings, skills=[make_skill("sums-skill")], repeats=1)
    system_prompts = {request.texts[0] for request in other.requests}  # of two arms, and of the labeller
    assert (len(system_prompts), model.requests) == (3, [])
