import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.agent.actions import Actions, Look, Run, Search, Write
from coevo.agent.blocks import RefusedError
from coevo.agent.tools import actions_of, is_final_answer, offered, results_of
from coevo.models.reply import Call, Reply
from tests.tiny_task import bash, block, done


def reply(*made, text="", **fields):
    calls = [
        Call(id=str(n), name=name, arguments=given if isinstance(given, str) else json.dumps(given))
        for n, (name, given) in enumerate(made)
    ]
    return Reply(text=text, model="m", native=True, calls=calls, **fields)


def test_calls_and_blocks_are_two_encodings_of_the_same_actions():
    called = reply(
        ("write", {"path": "a/b.txt", "content": "tea\n"}),
        ("bash", {"command": "wc a/b.txt\n"}),
        ("done", {"entries": "summary: counted\n"}),
        ("look", {"path": "menu.pdf", "page": "2"}),
        ("search", {"query": "oolong"}),
    )
    blocks = block("a/b.txt", "tea") + bash("wc a/b.txt") + done(summary="counted")
    blocks += block("look", "menu.pdf page 2") + block("search", "oolong")
    steps = (Write("a/b.txt", "tea\n"), Run("wc a/b.txt\n"), Look("menu.pdf", 2), Search("oolong"))
    assert actions_of(called) == Actions(steps, "summary: counted\n")
    assert actions_of(reply(text=blocks)) == actions_of(Reply(text=blocks, model="m")) == actions_of(called)


@given(st.text())
def test_a_file_is_written_as_it_was_given(content):
    assert actions_of(reply(("write", {"path": "x", "content": content}))).steps == (Write("x", content),)


def test_a_command_that_is_quoted_beside_a_call_is_not_run():
    assert actions_of(reply(("bash", {"command": "ls"}), text=bash("rm menu.pdf"))).steps == (Run("ls"),)


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (reply(text="I shall think about it."), "called no tool"),
        (reply(("bash", {"command": "ls"}), ("python", {})), "there is no tool 'python'"),
        (reply(("bash", '{"command": "ls')), "`bash` takes `command` in a JSON object .Invalid JSON"),
        (reply(("bash", '["ls"]')), "should be an object"),
        (reply(("bash", {"command": ["ls"]})), "command: Input should be a valid string"),
        (reply(("bash", {"command": "ls", "cwd": "docs"})), "cwd: "),
        (reply(("bash", {"command": "echo \0"})), "command: "),
        (reply(("bash", {"command": "echo \ud83d"})), "Invalid JSON"),
        (reply(("write", {"path": "a.txt"})), "takes `path` and `content`.*content: Field required"),
        (reply(("write", {"path": "", "content": ""})), "path: "),
        (reply(("done", {"summary": "all is well"})), "`done` takes `entries`"),
        (reply(("done", {"entries": "a: 1"}), ("done", {"entries": "a: 2"})), "twice"),
        (reply(("done", {"entries": ""}), text=block("notes.md", "tea")), "notes.md is in a block"),
        (reply(("bash", {"command": "ls"}), ending="cut_off"), "cut off"),
    ],
)
def test_a_reply_that_cannot_be_carried_out_is_refused_with_the_cause(bad, said):
    with pytest.raises(RefusedError, match=said):
        actions_of(bad)


def test_a_role_is_offered_only_what_it_has():
    def names(**has):
        return [tool["function"]["name"] for tool in offered(**has)]

    assert names(sandbox=False, search=False) == ["done"]
    assert names(sandbox=True, search=True) == ["bash", "write", "look", "search", "done"]


def test_each_call_gets_its_own_result_and_the_last_gets_the_notes():
    calls = reply(("bash", {}), ("done", {}), ("write", {})).calls
    assert results_of(calls, ["ran", "wrote"], ["note"]) == ["ran", "[see the last result]", "wrote\n\nnote"]


def test_plain_text_is_a_final_answer_and_so_are_blocks_once_a_tool_has_been_called():
    shown = reply(text=f"Run this:\n{bash('ls')}")
    assert is_final_answer(reply(text="The total is 30."), has_called=False)
    assert (is_final_answer(shown, has_called=False), is_final_answer(shown, has_called=True)) == (
        False,
        True,
    )
    assert not is_final_answer(reply(text="```done\nreply: 30\n```"), has_called=True)
    assert not is_final_answer(reply(("bash", {"command": "ls"}), text="Let me look."), has_called=True)
