from itertools import permutations
from pathlib import Path

import pytest
from click.testing import CliRunner

from coevo.bank.bank import Bank
from coevo.bank.episodes import store
from coevo.bank.records import USAGE, Use
from coevo.cli.main import main
from coevo.learning.groups import groups
from coevo.logs.discovery import read_logs
from coevo.logs.episodes import FOLDER, Episode, PassedOver, Summary
from tests import agent_logs as logs
from tests.agent_logs import claude_turn, write

SKILL = "report-server"


def claude(session):
    records = logs.claude_code(session, skill=SKILL)
    return [{**record, "uuid": f"{session}-{number}"} for number, record in enumerate(records)]


def going_on(session):
    return [
        claude_turn("user", "Use TLS.", session, uuid=f"{session}-asked"),
        claude_turn("assistant", "It does now.", session, uuid=f"{session}-answered"),
    ]


def claude_fork(session):
    return [{**record, "sessionId": session} for record in claude("parent")] + going_on(session)


def claude_resume(session):
    return claude("parent") + going_on(session)


def codex(session):
    return logs.codex(session, skill=SKILL)


def codex_fork(session):
    return [codex(session)[0], *codex("parent"), logs.codex_message("user", "Use TLS.")]


def imported(records, outcome="failure"):
    log = str(write("log.jsonl", records))
    ran = CliRunner().invoke(main, ["logs", "import", log, "--bank=bank", "--user=ann", "--outcome", outcome])
    assert ran.exit_code == 0, ran.output
    return ran.stdout


def view():
    return Bank.open(Path("bank")).now()


def failures(answered=()):
    return sum(
        len(group.failures) for group in groups(map(Summary.of, view().documents(FOLDER, Episode)), answered)
    )


def uses():
    return [use.passed for use in view().documents(USAGE, Use)]


def store_in_format_1(*sessions, **differences):
    imported(logs.gemini_cli(), "success")
    old = {"format": 1, "history": (), "user": "bo", **differences}
    episodes = read_logs([write(f"{number}.jsonl", records) for number, records in enumerate(sessions)])
    episodes = [episode.model_copy(update=old).with_outcome("failure", "user") for episode in episodes]
    store(Bank.open(Path("bank")), episodes, "Import logs")


@pytest.mark.parametrize(
    ("start", "fork"), [(claude, claude_fork), (claude, claude_resume), (codex, codex_fork)]
)
def test_repeated_history_counts_once_and_a_like_session_counts_apart(start, fork):
    imported(fork("a"))
    assert "not counted again: 1" in imported(fork("b")) + imported(fork("a"))
    imported(start("parent"))
    assert (failures(), uses()) == (1, [False])
    commit = view().commit
    imported(start("parent"))
    assert view().commit == commit
    imported(start("another"))
    assert (failures(), uses()) == (2, [False, False])


@pytest.mark.parametrize(
    "order", list(permutations([(claude("parent"), "failure"), (claude_fork("a"), "success")]))
)
def test_a_fork_that_went_well_does_not_undo_the_failure(order):
    for records, outcome in order:
        imported(records, outcome)
    assert (failures(), uses()) == (1, [False])


def test_a_skill_that_only_the_fork_used_is_counted():
    imported(claude("parent"))
    imported(claude_fork("a") + logs.claude_call("Skill", {"skill": "tls"}, session="a"))
    assert sorted(use.name for use in view().documents(USAGE, Use)) == [SKILL, "tls"]


def test_a_fork_does_not_bring_back_a_failure_that_was_answered():
    imported(claude("parent"))
    [parent] = view().documents(FOLDER, Episode)
    imported(claude_fork("a"))
    assert failures({(SKILL, parent.id)}) == 0


@pytest.mark.parametrize("mark", ["summary", "request"])
def test_a_fork_of_a_compacted_session_is_known_by_what_it_kept(mark):
    summary = claude_turn("user", "So far: a server.", "parent", uuid="summary", isCompactSummary=True)
    imported([*claude("parent"), summary])
    kept = summary if mark == "summary" else {**claude("parent")[-1], "requestSessionId": "parent"}
    imported([{**kept, "sessionId": "a"}, *claude("a")])
    assert failures() == 1


def test_harbors_rendering_of_a_session_is_no_second_use():
    imported(claude("parent"))
    imported([{**logs.atif("parent", skill=SKILL)[0], "agent": {"name": "claude-code"}}])
    assert (failures(), uses()) == (1, [False])


def test_turns_that_a_log_holds_twice_are_read_once():
    [once], [twice] = (read_logs([write("log.jsonl", claude("parent") * times)]) for times in (1, 2))
    assert twice.steps == once.steps


def test_forks_in_format_1_count_once_among_themselves_and_with_new_ones():
    store_in_format_1(claude("parent"), claude_fork("a"))
    assert failures() == 1
    imported(claude_fork("b"))
    assert (failures(), uses()) == (1, [False])


def test_a_second_import_mends_what_format_1_missed_and_keeps_its_user():
    rollout = logs.codex_scripted(skill=SKILL)
    store_in_format_1(rollout, skills=(), passed_over=PassedOver(unknown=3))
    imported(rollout)
    [episode] = (each for each in view().documents(FOLDER, Episode) if each.agent == "codex")
    assert (episode.skills, episode.user, uses()) == ((SKILL,), "bo", [False])


def test_an_episode_in_format_1_that_missed_nothing_is_left_alone():
    store_in_format_1(codex("parent"))
    assert "1 unchanged" in imported(codex("parent"))
