from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.logs.discovery import Unread, scan
from coevo.logs.episodes import PassedOver
from tests import agent_logs as logs
from tests.agent_logs import FORMATS, LAST_WORD, REQUEST, write
from tests.logs.reading import episode_of, read

every_format = pytest.mark.parametrize("log", FORMATS)


@every_format
def test_the_chain_is_kept_without_boilerplate(log):
    episode = episode_of(log())
    asked, refused, ready, last = episode.steps
    assert (episode.request, asked.kind, last.kind, last.text) == (REQUEST, "prompt", "reply", LAST_WORD)
    assert ("8080" in refused.text, refused.feedback.endswith("refused"), refused.failed) == (True,) * 3
    assert ("9090" in ready.text, ready.feedback.endswith("ready"), ready.failed) == (True, True, False)
    assert episode.started == datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
    assert (episode.skills, episode.outcome, episode.passed_over) == ((), "unknown", PassedOver())


@every_format
def test_a_skill_is_named_by_its_slug(log):
    assert episode_of(log(skill="Report_Server")).skills == ("report-server",)


@every_format
def test_a_session_keeps_its_id_as_it_grows_and_moves(log):
    early, late = read(write("a.jsonl", log(commands=logs.COMMANDS[:1]))), read(write("b/c.json", log()))
    assert early.id == late.id != episode_of(log(session="../s2")).id
    assert early.records < late.records
    assert early.digest != late.digest != late.with_outcome("success", "user").digest


@pytest.mark.parametrize("log", FORMATS[:3])
def test_damage_and_unknown_records_are_counted_and_passed_over(log):
    first, *rest = log()
    file = write("log.jsonl", [first, {"type": "hologram"}, [1], *rest])
    file.write_bytes(file.read_bytes() + b"[" * 100_000 + b'\n{"type": "user", "mess\xc3')
    assert read(file).passed_over == PassedOver(unreadable=3, unknown=1)
    assert read(file).steps == read(write("clean.jsonl", log())).steps


_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "type"]), inner),
    max_leaves=3,
)


def _places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("log", [*FORMATS, logs.codex_printed])
@given(data=st.data())
def test_a_value_of_the_wrong_kind_anywhere_is_no_crash(log, data, tmp_path_factory):
    damaged = log()
    holder, key = data.draw(st.sampled_from(list(_places(damaged))))
    holder[key] = data.draw(_JSON)
    folder = tmp_path_factory.mktemp("logs")
    write(folder / "good.jsonl", logs.claude_code("good"))
    write(folder / "log.jsonl", damaged)
    good, *other = scan([folder])
    assert good.request == REQUEST
    assert all(isinstance(each, Unread) or each.steps for each in other)
