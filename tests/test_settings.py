from pathlib import Path

import pytest

from coevo import InputError, Settings


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("coevo.toml").write_text('model = "a/file"\nmax_cost = 1\nmax_revisions = 1')
    monkeypatch.setenv("COEVO_MAX_COST", "2")
    monkeypatch.setenv("COEVO_MAX_REVISIONS", "2")
    settings = Settings.load(max_revisions=3, tester_model="a/flag")
    assert (settings.max_cost, settings.max_revisions) == (2, 3)
    assert (settings.model_for("generator"), settings.model_for("tester")) == ("a/file", "a/flag")


def test_an_unknown_key_is_an_error():
    Path("coevo.toml").write_text('modle = "a/b"')
    with pytest.raises(InputError, match=r"coevo\.toml: modle: unknown key"):
        Settings.load()


@pytest.mark.parametrize("value", ["ten", "-1", "nan", "inf"])
def test_a_bad_variable_is_named(monkeypatch, value):
    monkeypatch.setenv("COEVO_MAX_COST", value)
    with pytest.raises(InputError, match="COEVO_MAX_COST: max_cost"):
        Settings.load()


def test_a_roles_table_beats_what_is_set_for_all_and_a_later_one_changes_only_its_own_keys():
    Path("coevo.toml").write_text(
        'model = "a/all"\ntemperature = 1\nreasoning_effort = "low"\n'
        '[tester]\nmodel = "a/own"\ntemperature = 0\n'
    )
    settings = Settings.load(tester={"reasoning_effort": "high"})
    found = {
        role: (settings.model_for(role), its.temperature, its.reasoning_effort)
        for role in ("generator", "tester", "rebuilder")
        for its in [settings.for_role(role)]
    }
    own = ("a/own", 0, "high")
    assert found == {"generator": ("a/all", 1, "low"), "tester": own, "rebuilder": own}
    assert Settings.load(tester_model="a/flag").model_for("tester") == "a/flag"


@pytest.mark.parametrize(("address", "used"), [("http://127.0.0.1:2", "http://127.0.0.1:2"), ("", None)])
def test_a_role_with_another_server_is_not_given_the_key_or_headers_of_the_first(address, used):
    shared = {"api_base": "http://127.0.0.1:1", "api_key_env": "TEAM_KEY", "headers": {"X-Team": "${TEAM}"}}
    settings = Settings(**shared, tester={"api_base": address}, referee={"temperature": 0})
    tester = settings.for_role("tester")
    assert (tester.api_base, tester.api_key_env, tester.headers) == (used, None, {})
    assert settings.for_role("referee").model_dump(include=set(shared)) == shared


@pytest.mark.parametrize("role", [None, "tester"])
@pytest.mark.parametrize(
    "pasted",
    [
        {"headers": {"X-Key": "hunter2"}},
        {"headers": {"X-Key": "hunter2 ${A}"}},
        {"api_key_env": "gsk_hunter2"},
    ],
)
def test_a_secret_in_place_of_a_variables_name_is_refused_and_not_shown(pasted, role):
    with pytest.raises(InputError, match="export") as refusal:
        Settings.load(**({role: pasted} if role else pasted))
    assert "hunter2" not in f"{refusal.value} {refusal.value.__cause__}"
