import litellm
import pytest

from coevo.models.available import HOSTED, how_to_set_a_model


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))


def test_what_this_machine_has_is_named_with_the_line_to_type(tmp_path, monkeypatch):
    assert how_to_set_a_model().startswith("Nothing on this machine")
    monkeypatch.setenv("GEMINI_API_KEY", "not-to-be-shown")
    (tmp_path / "codex").touch(0o755)
    (tmp_path / "manifests/registry/library/qwen3/8b").mkdir(parents=True)
    said = how_to_set_a_model()
    assert [line.split()[1] for line in said.splitlines() if line.startswith("  export")] == [
        f"COEVO_MODEL={model}"
        for model in (HOSTED["GEMINI_API_KEY"], "codex/gpt-5.4", "ollama_chat/qwen3:8b")
    ]
    assert "not-to-be-shown" not in said


@pytest.mark.parametrize("model", HOSTED.values())
def test_a_model_that_is_suggested_has_a_price(model):
    assert litellm.get_model_info(model)["input_cost_per_token"] > 0
