"""Whole commands with the real Claude Code and Codex, whose model is scripted."""

import json
import re
import threading
from pathlib import Path

import pytest

import coevo
from coevo.bank.bank import Bank
from coevo.logs import episodes
from coevo.runs.frozen import load_frozen
from tests import tiny_task as tiny
from tests.engine.test_description import listed
from tests.real_agents import installed
from tests.scripted_model import Silence, calls

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("needs_bubblewrap")]

FITS, MISFITS = "Adds up a list of amounts: use it for totals.", "Draws maps."
FOLLOWS = "python3 {folder}/scripts/add.py numbers.txt total.txt"
TITLES = {"claude-code": "Claude Code", "codex": "Codex"}


def works(with_skill=FOLLOWS, unaided="echo 47 > total.txt"):
    """It loads the skill if it was shown a description that fits, and the request is for a sum."""

    def reply(request):
        is_claude = any(tool["function"]["name"] == "Skill" for tool in request.body["tools"])
        folder = f"$HOME/{'.claude' if is_claude else '.agents'}/skills/add-amounts"

        def shell(command):
            return calls(Bash={"command": command}) if is_claude else calls(exec_command={"cmd": command})

        shown = "\n".join(request.texts)
        if FITS in shown and "Add up the" in shown:
            load = calls(Skill={"skill": "add-amounts"}) if is_claude else shell(f"cat {folder}/SKILL.md")
            script = [load, shell(with_skill.format(folder=folder))]
        else:
            script = [shell(unaided)]
        turn = sum(message["role"] == "assistant" for message in request.messages)
        return script[turn] if turn < len(script) else "The total is written."

    return reply


def check_of(result):
    (check,) = (check for check in result.checks if check.name == "fresh agent")
    return check.status, re.sub(r" \d\S* on openai/fresh_agent", "", check.detail)


def imported(cli, *paths):
    assert cli("logs", "import", *paths, "--bank", "bank", "--no-labels").exit_code == 0
    found = Bank.open(Path("bank")).now().documents(episodes.FOLDER, episodes.Episode)
    return [episode for episode in found if episode.agent in TITLES]


@pytest.mark.parametrize("agent", TITLES)
def test_a_description_that_does_not_fit_is_sent_back_and_the_evidence_names_the_agent(
    evolve, model, cli, agent
):
    model.script(generator=[tiny.skill().replace(FITS, MISFITS), tiny.hand_in()], fresh_agent=[works()])
    result = evolve(agent=agent, max_mutants=0)
    told = model.asked("generator")[1].prompt
    assert all(words in told for words in ("never loaded", MISFITS, "$ echo 47", "The total is written."))
    assert (result.outcome, result.revisions, result.oracle_calls) == ("verified", 1, 1)
    assert check_of(result) == ("passed", f"{TITLES[agent]} followed the skill, and passed the suite")
    assert load_frozen(result.skill).manifest.summary.rehearsal == result.rehearsal
    assert result.rehearsal.agent in Path(cli("report", "run").stdout.strip()).read_text()
    read = {(each.skills, each.outcome, each.request) for each in imported(cli, "run")}
    request = tiny.INSTRUCTION.strip()
    assert read == {((), "unknown", request), (("add-amounts",), "success", request)}


def test_a_pass_without_the_skill_is_reported_as_never_loaded_after_one_revision(evolve, model):
    drafts = [tiny.skill().replace(FITS, misfit) for misfit in (MISFITS, "Draws charts.")]
    model.script(generator=drafts, fresh_agent=[works(unaided="echo 30 > total.txt")])
    result = evolve(agent="codex", max_mutants=0)
    assert (result.outcome, result.revisions, result.rehearsed) == ("verified", 1, False)
    assert check_of(result) == (
        "failed",
        "Codex never loaded the skill, so its work shows nothing of the skill",
    )


@pytest.mark.parametrize(("description", "outcome"), [(FITS, "verified"), (MISFITS, "unverified")])
def test_procedure_alone_counts_only_if_it_was_loaded(evolve, model, description, outcome):
    draft = tiny.block("SKILL.md", tiny.BODY) + tiny.hand_in("none").replace(FITS, description)
    model.script(generator=[draft], fresh_agent=[works(*["echo 30 > total.txt"] * 2)])
    assert evolve(agent="codex", max_mutants=0, max_revisions=0).outcome == outcome


def test_the_real_agent_tries_the_description_among_look_alikes(evolve, model):
    wanted, unwanted = ([f"{words} {n}" for n in range(4)] for words in ("Add up the bills of", "Plot week"))
    requests = tiny.done(
        should=listed(wanted), should_not=listed(unwanted), skills=listed(["plot: Draws bars."])
    )
    model.script(tester=[tiny.STRONG_SUITE, requests], fresh_agent=[works()])
    rate = evolve(agent="codex", max_mutants=0, try_description=True).triggering
    assert (rate.loaded, rate.wanted, rate.misloaded, rate.unwanted) == (2, 2, 0, 2)
    assert re.search(r"\(Codex \S+, stopped after 3 calls on each\)", str(rate))
    assert "Draws bars." in model.seen_by("fresh_agent")


def test_a_killed_evaluation_of_an_exported_skill_goes_on_and_pays_for_no_call_twice(
    cli, spawn, model, finished, task, tmp_path
):
    def hangs_once_after_loading(request):
        if "Run the script." in "".join(request.texts) and not hung.is_set():
            hung.set()
            return Silence()
        return works()(request)

    hung = threading.Event()
    model.script(fresh_agent=[hangs_once_after_loading])
    skill = coevo.export(finished.run_dir, tmp_path / "skills")
    command = ("eval", task, "--skill", skill, "--agent=claude-code", "--agent=codex", "--run-dir=eval")
    command += ("--repeats=1", "--jobs=1", "--no-labels")
    process = spawn(*command)
    assert hung.wait(180)
    process.kill()
    process.wait()

    shown = cli(*command).stdout
    assert len(model.requests) == 2 * (2 + 3) + 1  # the one that was cut off had no answer
    scores = json.loads(Path("eval/results.json").read_text())["scores"]
    assert [(s["agent"], *(s[name]["count"] for name in ("passed", "opened", "ran"))) for s in scores] == [
        (agent, *[has_skill] * 3) for agent in TITLES for has_skill in (0, 1)
    ]
    page = Path(cli("report", "eval").stdout.strip()).read_text()
    assert all(re.search(rf"Agent: {title} \d", text) for title in TITLES.values() for text in (shown, page))
    assert sorted(
        (each.agent, each.skills, each.outcome, each.history) for each in imported(cli, "eval")
    ) == [(agent, *arm, ()) for agent in TITLES for arm in (((), "failure"), (("add-amounts",), "success"))]


def test_in_docker_an_exported_skill_passes_and_a_misfit_is_reported_as_never_loaded(
    cli, model, finished, task, tmp_path, base_image
):
    model.script(fresh_agent=[works()])
    skill = coevo.export(finished.run_dir, tmp_path / "skills")
    installed(tmp_path / "skills", "draw-maps", MISFITS)
    command = ("eval", task, "--skill", skill, "--skill=skills/draw-maps", "--run-dir=eval", "--no-labels")
    command += ("--agent=claude-code", "--agent=codex", "--sandbox=docker", f"--base-image={base_image}")
    shown = " ".join(cli(*command, "--repeats=1", "--jobs=2").stdout.split())
    scores = json.loads(Path("eval/results.json").read_text())["scores"]
    assert [(s["agent"], *(s[name]["count"] for name in ("passed", "opened", "ran"))) for s in scores] == [
        (agent, *[fits] * 3) for agent in TITLES for fits in (0, 1, 0)
    ]
    reported = re.findall(r"(\S+) on openai/fresh_agent never loaded (\S+),", shown)
    assert reported == [(agent, "draw-maps") for agent in TITLES]
