import pytest

from coevo import InputError
from coevo.models.journal import Exchange, Journal
from coevo.models.reply import Cursor, Reply

FIRST = Cursor(role="tester")


def exchange(place, text):
    return Exchange(place=place, prompt="asked", reply=Reply(text=text, model="m"))


@pytest.fixture
def reopen(tmp_path):
    return lambda: Journal(tmp_path / "journal.jsonl", tmp_path / "transcripts")


def test_a_line_torn_by_a_crash_is_dropped_and_the_journal_goes_on(reopen, tmp_path):
    reopen().add(exchange(FIRST, "one\u2028line"))
    with (tmp_path / "journal.jsonl").open("a") as file:
        file.write('{"place": {"ro')
    reopen().add(exchange(FIRST.next_turn(), "two"))
    assert [reply.text for reply in reopen().replies()] == ["one\u2028line", "two"]


def test_a_damaged_line_is_named(reopen, tmp_path):
    (tmp_path / "journal.jsonl").write_text("{}\n")
    with pytest.raises(InputError, match=r"journal\.jsonl, line 1"):
        reopen()
