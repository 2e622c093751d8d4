"""`--agent`, as far as it goes without a real program."""

import json

import pytest

import coevo
from coevo.batch.folder import conditions
from coevo.engine import routes
from coevo.engine.state import Attempt, State
from coevo.evaluation.records import EvaluationFolder, Key
from coevo.runs.records import Rehearsal
from tests.bank.skills import add
from tests.evaluation.test_driver import make_skill

COMMANDS = {
    "evolve": ("evolve", "task"),
    "batch": ("batch", "task"),
    "eval": ("eval", "task", "--skill", "careful"),
    "solve": ("solve", "task", "--bank", "bank"),
    "learn": ("learn", "--bank", "bank"),
}


@pytest.fixture(params=COMMANDS)
def command(request, task, needs_bubblewrap):
    make_skill("careful")
    if "--bank" in COMMANDS[request.param]:
        add("bank", "careful", "Take care.")
    return (*COMMANDS[request.param], "--agent", "codex")


def test_a_missing_program_or_a_subscription_is_refused_before_any_call(
    cli, model, command, monkeypatch, tmp_path
):
    monkeypatch.setenv("COEVO_CODEX_PROGRAM", str(tmp_path / "gone"))
    missing = cli(*command)
    monkeypatch.setenv("COEVO_FRESH_AGENT_MODEL", "claude-code/opus")
    subscribed = cli(*command)
    assert (missing.exit_code, "not a program" in missing.stderr) == (3, True)
    assert (subscribed.exit_code, "cannot use claude-code/opus" in subscribed.stderr) == (2, True)
    assert (model.requests, (tmp_path / "coevo-runs").exists()) == ([], False)


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize("subscribed", ["claude-code/sonnet", "codex/any"])
def test_a_subscription_for_all_roles_is_refused_for_either_agent(task, needs_bubblewrap, agent, subscribed):
    settings = coevo.Settings(model=subscribed, agent=agent, search=False)
    with pytest.raises(coevo.InputError, match=f"--agent {agent} cannot use {subscribed}: no login enters"):
        coevo.evolve(task, settings)


def test_a_real_agent_is_not_run_without_a_sandbox(cli, model, command):
    ran = cli(*command, "--sandbox", "none")
    assert (ran.exit_code, "only in bubblewrap or Docker" in ran.stderr, model.requests) == (2, True, [])


def test_a_dry_run_names_the_agent_or_warns_that_it_is_missing(cli, task, monkeypatch, tmp_path):
    assert "agent      Codex 0." in cli("evolve", task, "--agent", "codex", "--dry-run").stdout
    monkeypatch.setenv("COEVO_CODEX_PROGRAM", str(tmp_path / "gone"))
    forecast = json.loads(cli("evolve", task, "--agent", "codex", "--dry-run", "--json").stdout)
    assert (forecast["agent"], "not a program" in forecast["warnings"][-1]) == ("codex", True)


@pytest.mark.parametrize("flags", [("--preload",), ("--memory", "task")])
def test_a_real_agent_takes_no_addition_to_its_prompt(cli, task, flags):
    ran = cli("eval", task, "--skill", make_skill("careful"), "--agent=coevo", "--agent=codex", *flags)
    assert (ran.exit_code, f"{flags[0]} is for coevo's own agent" in ran.stderr) == (2, True)


def test_an_unknown_agent_is_refused_with_the_known_ones(model, task):
    with pytest.raises(coevo.InputError, match="claude-code"):
        coevo.evaluate(task, coevo.Settings(**model.settings), skills=[], agents="claude")


def test_only_a_real_agent_changes_a_batchs_conditions_or_a_rollouts_folder(tmp_path):
    def folder(agent):
        key = Key(task="t", instance=None, model="a/b", arm="none", repeat=1, agent=agent)
        return str(EvaluationFolder(tmp_path).rollout_dir(key).relative_to(tmp_path))

    assert [conditions(coevo.Settings(agent=name)) for name in ("coevo", "codex")] == [{}, {"agent": "codex"}]
    assert folder("coevo") == "trials/t/task/a%2Fb/none/1"
    assert folder("codex") == "trials/t/task/codex+a%2Fb/none/1"


@pytest.mark.parametrize(
    ("loaded", "ran", "said"),
    [
        (False, True, "never loaded the skill"),
        (True, False, "loaded the skill but went its own way"),
        (None, False, "loaded the skill but went its own way"),
        (True, True, "followed the skill"),
        (True, None, "followed the skill"),
    ],
)
def test_a_rehearsal_says_what_the_agent_did_with_the_skill(loaded, ran, said):
    assert str(Rehearsal.of("Codex 1.2.3", "a/b", loaded, ran)) == f"Codex 1.2.3 on a/b {said}"


def test_procedure_that_was_never_loaded_is_neither_passed_nor_failed():
    attempt = Attempt(1, "d", scripted=False, rehearsal=Rehearsal.of("Codex 1.2.3", "a/b", False, None))
    outcome, reason = routes.outcome(State(attempts=(attempt,), suite=1), routes.Rules(3, 5), has_oracle=True)
    assert (outcome, "never loaded" in reason) == ("unverified", True)
