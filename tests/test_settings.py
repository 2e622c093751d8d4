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
