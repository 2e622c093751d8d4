import pytest

from coevo import UnavailableError
from coevo.models.budget import CapReachedError
from coevo.models.client import MAX_EMPTY
from coevo.models.reply import Cursor
from tests.scripted_model import TOKENS_PER_REPLY, CutOff, Said
from tests.tiny_task import make_task, skill

PLACE = Cursor(role="tester")
CALL = {"id": "1", "type": "function", "function": {"name": "shell", "arguments": "{}"}}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (" \n", "sent no text"),
        (Said({"reasoning_content": "Hm."}), "reasoning_content"),
        ("<think>Hm.</think>\n", "was reasoning"),
        ("Hm.\n</think>\n", "was reasoning"),
        ("<think>Hm.", "was reasoning"),
        (CutOff("<think>Hm, and"), "max_reply_tokens"),
        (Said({"reasoning_content": "Hm, and"}, "length"), "max_reply_tokens"),
        (Said({"refusal": "I will not."}), "refused.*I will not"),
        (Said({}, "content_filter"), "content filter"),
        (Said({"tool_calls": [CALL]}, "tool_calls"), "called a tool"),
    ],
)
def test_replies_that_are_all_empty_are_an_error_that_names_the_cause(client, model, answer, cause):
    model.script(tester=[answer])
    with pytest.raises(UnavailableError, match=f"openai/tester gave 4 empty replies.*{cause}"):
        client().ask(PLACE, "system", "hello")


def test_empty_replies_are_paid_for_but_neither_shown_again_nor_replayed(client, model, tmp_path):
    model.script(tester=[""], other=["hi"])
    with pytest.raises(UnavailableError):
        client().ask(PLACE, "system", "hello")
    resumed = client(tester_model="openai/other")
    assert resumed.ask(PLACE, "system", "hello").text == "hi"
    assert model.asked("other")[0].texts == ["system", "hello"]
    assert resumed.usage.tokens == (MAX_EMPTY + 1) * TOKENS_PER_REPLY
    assert resumed.models() == {"tester": ["openai/other"]}
    assert client("again", replay=tmp_path / "run").ask(PLACE, "system", "hello").text == "hi"


def test_a_model_is_told_of_an_empty_reply_and_the_caps_hold_meanwhile(client, model):
    model.script(tester=[""])
    with pytest.raises(CapReachedError):
        client(max_tokens_total=2 * TOKENS_PER_REPLY).ask(PLACE, "system", "hello")
    assert ["was empty" in request.prompt for request in model.requests] == [False, True]


@pytest.mark.thorough
@pytest.mark.usefixtures("needs_bubblewrap")
@pytest.mark.parametrize("command", ["evolve", "batch", "solve"])
def test_a_command_ends_with_status_3_and_goes_on_with_another_model(cli, model, command, monkeypatch):
    monkeypatch.setenv("COEVO_ONE_PASS", "true")
    model.script(generator=[Said({"reasoning_content": skill()})], other=[skill()])
    first = (command, make_task("sums"), "--run-dir=out", *(["--bank=bank"] if command == "solve" else []))
    ran = cli(*first)
    assert ran.exit_code == 3
    assert "empty replies" in " ".join(ran.output.split())
    monkeypatch.setenv("COEVO_GENERATOR_MODEL", "openai/other")
    ran = cli("resume", "out", "--generator-model=openai/other") if command == "evolve" else cli(*first)
    assert [len(request.messages) for request in model.asked("other")] == [2], ran.output


@pytest.mark.usefixtures("needs_bubblewrap")
def test_a_solve_that_stopped_is_not_taken_up_live_under_replay(cli, model):
    model.script(generator=[""])
    command = ("solve", make_task("sums"), "--bank=bank", "--run-dir=out")
    assert cli(*command).exit_code == 3
    model.requests.clear()
    assert (cli(*command, "--replay=earlier").exit_code, model.requests) == (2, [])
