"""`coevo eval`, with a scripted agent that does as its skill says, and otherwise errs every other time."""

import json
import re
import shutil
from itertools import count
from pathlib import Path

import pytest

from tests.harbor_tasks import read_by_harbor
from tests.scripted_model import TOKENS_PER_REPLY, Refusal
from tests.tiny_task import HIDDEN_TEST, IGNORES_BOTH, RIGHT, bash, done, make_task, script

pytestmark = pytest.mark.usefixtures("needs_bubblewrap")

FINISHED = done(summary="wrote the total")
ONE_AT_A_TIME = ("--jobs", 1, "--no-labels")


def make_skill(name, total=None, note=""):
    (folder := Path(name)).mkdir()
    step = (
        f"Run: python3 /coevo/skills/{name}/add.py numbers.txt total.txt" if total else "Take care over sums."
    )
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: For totals.\n---\n{step}\n{note}")
    if total:
        (folder / "add.py").write_text(script(total))
    return folder


def agent(unaided=("30", "40")):
    tries = {}

    def reply(request):
        offered = re.search(r"/coevo/skills/\S+/SKILL.md", request.messages[1]["content"])
        if offered and len(request.messages) == 2:
            return bash(f"cat {offered[0]}")
        if told := re.search(r"Run: (.*)", request.prompt):
            return bash(told[1]) + FINISHED
        attempt = next(tries.setdefault(offered and offered[0], count()))
        return bash(f"echo {unaided[attempt % len(unaided)]} > total.txt") + FINISHED

    return reply


def scores_of(ran):
    return {score["arm"]: score for score in json.loads(ran.stdout)["scores"]}


@pytest.mark.thorough
def test_a_helpful_a_useless_and_a_harmful_skill_are_told_apart(cli, model, task):
    model.script(fresh_agent=[agent()])
    skills = [make_skill("helpful", RIGHT), make_skill("useless"), make_skill("harmful", IGNORES_BOTH)]
    ran = cli(
        "eval", task, *(f"--skill={skill}" for skill in skills), "--repeats=12", *ONE_AT_A_TIME, "--json"
    )
    found = {
        arm: (score["passed"]["count"], score["opened"]["count"], score["ran"]["rate"], score["difference"])
        for arm, score in scores_of(ran).items()
    }
    assert (ran.exit_code, found.pop("none")) == (0, (6, 0, None, None))
    assert {arm: (*rest, d["mean"], d["verdict"], d["worse"]) for arm, (*rest, d) in found.items()} == {
        "helpful": (12, 12, 1, 0.5, "helps", []),
        "useless": (6, 12, None, 0, "no clear difference", []),
        "harmful": (0, 12, 1, -0.5, "harms", ["task"]),
    }
    strict = ("eval", task, *(f"--skill={skill}" for skill in skills), *ONE_AT_A_TIME, "--fail-on", "harms")
    harmed, unclear = cli(*strict, "--repeats=12"), cli(*strict, "--repeats=2")
    assert (harmed.exit_code, unclear.exit_code) == (1, 0)
    assert "Failed, by --fail-on harms: harmful." in harmed.stderr


def test_an_agent_that_opens_nothing_can_copy_the_command_of_a_preloaded_skill(cli, model, finished, task):
    def copies(request):
        shown = re.search(r"## Tested command.*```bash\n(.*)\n```", request.prompt, re.DOTALL)
        if not shown:
            return bash("echo 47 > total.txt") + FINISHED
        folder = re.search(r"^Base directory for this skill: (.*)", request.prompt, re.MULTILINE)[1]
        return bash(shown[1].replace("scripts/", f"{folder}/scripts/")) + FINISHED

    model.script(fresh_agent=[copies])
    ran = cli("eval", task, "--skill", finished.skill, "--preload", "--repeats=1", "--no-labels", "--json")
    found = {arm: (s["passed"]["count"], s["opened"]["count"]) for arm, s in scores_of(ran).items()}
    assert found == {"none": (0, 0), "add-amounts": (0, 0), "add-amounts-preloaded": (1, 1)}


def test_an_arm_sees_only_its_own_files_even_if_it_searches_the_disk(cli, model, finished, tmp_path):
    task = make_task(tmp_path / "marked", {"docs/notes.md": "MARK-docs", "tests/data.txt": "MARK-tests"})
    step = {
        "step_id": 1,
        "source": "agent",
        "message": [{"type": "text", "text": "MARK-memory, as I recall it"}],
    }
    Path("past.json").write_text(json.dumps({"agent": {"name": "a", "version": "1"}, "steps": [step]}))
    arms = [f"--skill={make_skill(name, note=f'MARK-{name}')}" for name in ("one", "two")]
    shutil.copytree(finished.skill.with_suffix(".evidence"), "one.evidence")
    Path("one.evidence/suite/test_more.py").write_text("# MARK-suite")
    skip = " ".join(f"--exclude-dir={name}" for name in ("proc", "sys", "usr", "dev"))
    search = (
        f"grep -rhoIs {skip} 'MARK-[a-z]*' / | sort -u; echo MARK-$(echo left) | tee /tmp/left left >&-; true"
    )
    model.script(fresh_agent=[bash(search) + FINISHED])
    cli("eval", task, *arms, "--memory=past.json", "--repeats=1", "--no-labels", "--run-dir=out")
    seen = {
        file.parts[-3]: re.findall(
            r"MARK-\w+", json.dumps(json.loads(file.read_text())["steps"][2]["observation"])
        )
        for file in Path("out").rglob("trajectory.json")
    }
    assert seen == {"none": [], "one": ["MARK-one"], "two": ["MARK-two"], "memory": ["MARK-memory"]}


@pytest.mark.thorough
def test_models_and_instances_get_their_own_pairs_and_harbor_reads_the_trajectories(cli, model, tmp_path):
    other = {"environment/numbers.txt": "1\n2\n", "tests/test_total.py": HIDDEN_TEST.replace("30", "3")}
    task = make_task(tmp_path / "sums", {f"instances/other/{name}": text for name, text in other.items()})
    model.script(large=[agent(["30"])], small=[done(summary="did nothing")])
    flags = ["--model=openai/large", "--model=openai/small", "--repeats=1", "--no-labels", "--run-dir=out"]
    ran = cli("eval", task, "--skill", make_skill("sums-skill", RIGHT), *flags)
    results = json.loads(Path("out/results.json").read_text())
    assert [
        (s["passed"]["count"], s["passed_on_instances"]["count"], s["opened"]["count"])
        for s in results["scores"]
    ] == [
        (1, 0, 0),
        (2, 1, 2),
        (0, 0, 0),
        (0, 0, 0),
    ]
    assert re.findall(r"Agent: coevo's fresh agent. Model: (\S+)\.", ran.stdout) == [
        "openai/large",
        "openai/small",
    ]
    read = read_by_harbor(
        *sorted(Path("out").resolve().glob("trials/sums/task/*/sums-skill/1/trajectory.json"))
    )
    assert [step["source"] for step in read[0]["steps"]] == ["system", "user", "agent", "agent"]
    assert read[0]["steps"][2]["tool_calls"][0]["arguments"] == {
        "command": "cat /coevo/skills/sums-skill/SKILL.md\n"
    }
    assert "Run: python3" in read[0]["steps"][2]["observation"]["results"][0]["content"]


def test_harbor_reads_the_trajectories_of_a_run(finished):
    read = read_by_harbor(*sorted((finished.run_dir / "trajectories").iterdir()))
    assert {each["agent"]["name"] for each in read} >= {
        "coevo-generator",
        "coevo-tester",
        "coevo-fresh_agent",
    }


def test_with_no_oracle_the_frozen_suite_judges_and_a_runs_memory_holds_no_test(
    cli, model, finished, tmp_path
):
    task = make_task(tmp_path / "open", hidden=False)
    model.script(
        fresh_agent=[
            bash("cat /coevo/memory/*; python3 /coevo/skills/*/scripts/add.py numbers.txt total.txt; true"),
            FINISHED,
        ]
        * 3
    )
    flags = [
        "--skill",
        finished.run_dir,
        "--memory",
        finished.run_dir,
        "--repeats=1",
        *ONE_AT_A_TIME,
        "--json",
    ]
    ran = cli("eval", task, *flags)
    assert {arm: s["passed"]["count"] for arm, s in scores_of(ran).items()} == {
        "none": 0,
        "add-amounts": 1,
        "memory": 0,
    }
    assert scores_of(ran)["memory"]["opened"]["count"] == 1
    assert "the frozen suite of add-amounts judges every arm" in ran.stdout
    assert "def test_" not in model.seen_by("fresh_agent")


def test_a_label_must_fit_the_verdict_and_quote_its_step_and_stays_text_on_the_page(cli, model, task):
    def label(**changes):
        said = {"mode": "logic", "effect": "none", "step": 3, "quote": "echo 40", "reason": "<b>brackets</b>"}
        return done(**said | {"quote": "echo 40 > total.txt"} | changes)

    model.script(
        fresh_agent=[bash("echo 40 > total.txt") + FINISHED],
        referee=[
            label(mode="unaided"),
            label(mode="ignored"),
            label(quote="never said this"),
            label(),
            label(mode="ignored"),
        ],
    )
    ran = cli("eval", task, "--skill", make_skill("sums"), "--repeats=1", "--jobs=1", "--run-dir=out")
    assert "none, model-labelled: 1 logic\nsums, model-labelled: 1 ignored; effect: 1 none" in ran.stdout
    assert "test_total" not in model.seen_by("referee")
    page = Path(cli("report", "out").stdout.strip()).read_text()
    assert "&lt;b&gt;brackets" in page
    assert "step 3: echo 40 &gt; total.txt" in page
    assert page.count("<table>") == page.count("Model: openai/fresh_agent.") == 3


def test_errors_are_counted_apart_and_only_they_are_tried_again(cli, model, task):
    right = bash("echo 30 > total.txt") + FINISHED
    model.script(fresh_agent=[right, Refusal(400), right])
    command = ("eval", task, "--skill", make_skill("sums"), "--repeats=1", *ONE_AT_A_TIME, "--json")
    score = scores_of(ran := cli(*command))["sums"]
    assert (ran.exit_code, score["errors"], score["passed"]["of"], score["difference"]) == (3, 1, 0, None)
    assert scores_of(cli(*command))["sums"]["difference"]["pairs"] == 1
    assert len(model.requests) == 3


@pytest.mark.parametrize(("status", "said", "calls"), [(400, "HTTP 400", 4), (401, "OPENAI_API_KEY", 1)])
def test_no_judged_trial_is_an_error_and_no_difference(cli, model, task, status, said, calls):
    model.script(fresh_agent=[Refusal(status)])
    ran = cli("eval", task, "--skill", make_skill("sums"), "--repeats=2", *ONE_AT_A_TIME)
    assert (ran.exit_code, ran.stdout, len(model.requests)) == (3, "", calls)
    assert re.search(f"No rollout was judged.*{said}", ran.stderr)


def test_a_cap_stops_it_and_a_higher_one_goes_on_but_a_changed_skill_does_not(cli, model, task):
    model.script(fresh_agent=[FINISHED])
    command = ("eval", task, "--skill", make_skill("sums"), "--repeats=2", *ONE_AT_A_TIME, "--run-dir=out")
    capped = cli(*command, "--max-tokens-total", 2 * TOKENS_PER_REPLY)
    assert (capped.exit_code, len(model.requests)) == (1, 2)
    assert "Rollouts done: 2 of 4" in capped.stdout
    assert (cli(*command).exit_code, len(model.requests)) == (0, 4)
    Path("sums/more.txt").write_text("new")
    assert "holds an evaluation of other tasks, skills or settings" in cli(*command).stderr


def test_each_task_of_a_suite_gets_its_own_skill(cli, model, tmp_path):
    for name in ("ash", "elm"):
        make_task(tmp_path / "suite" / name)
    make_skill("elm", RIGHT)
    model.script(fresh_agent=[agent(["40"])])
    results = json.loads(
        cli("eval", "suite", "--skill={task}", "--repeats=1", "--no-labels", "--json").stdout
    )
    assert [(t["task"], t["arm"]) for t in results["trials"] if t["outcome"] == "passed"] == [("elm", "elm")]
    assert results["design"]["notes"] == ["elm has nothing for ash, so its agent works unaided there."]


@pytest.mark.parametrize(
    ("files", "flags", "said"),
    [
        ({"tests/test_total.py": None}, [], "Nothing can judge bad"),
        ({"tests/test_total.py": "def test_nothing(): pass"}, [], "pass with no work done"),
        ({}, ["--skill=missing"], "missing: no such file"),
        ({"solution/SKILL.md": "---\ndescription: a\n---\n"}, ["--skill=bad/solution"], "hidden files"),
        ({}, ["--memory=sums"], "has no trajectory"),
        ({}, ["--memory=sums/SKILL.md"], "SKILL.md: damaged"),
        ({}, ["--run-dir=bad/environment/out"], "a task or a skill"),
        ({}, ["--run-dir=sums/out"], "a task or a skill"),
    ],
)
def test_bad_input_is_refused_before_any_model_call(cli, model, files, flags, said):
    ran = cli("eval", make_task("bad", files), "--skill", make_skill("sums"), *flags)
    assert (ran.exit_code, model.requests) == (2, [])
    assert said in ran.stderr


def test_an_agent_whose_replies_are_all_empty_gets_no_score(cli, model, task):
    model.script(fresh_agent=[""])
    ran = cli("eval", task, "--skill", make_skill("sums"), "--repeats=1", *ONE_AT_A_TIME)
    assert (ran.exit_code, ran.stdout) == (3, "")
    assert "empty replies" in ran.stderr


def test_a_cap_that_is_reached_before_any_trial_ends_gives_status_1(cli, model, task):
    model.script(fresh_agent=[bash("ls")])
    ran = cli(
        "eval", task, "--skill", make_skill("sums"), *ONE_AT_A_TIME, "--max-tokens-total=1", "--run-dir=out"
    )
    assert (ran.exit_code, len(model.requests)) == (1, 1)
    assert "A cap was reached" in ran.stdout
    assert cli("report", "out").exit_code == 0


def test_a_secret_is_named_to_the_agent_and_a_replay_calls_no_model(cli, model, task, monkeypatch):
    monkeypatch.setenv("LEDGER_KEY", "a-long-private-value")
    label = done(mode="unaided", effect="none", step=3, quote="echo 30 > total.txt", reason="It added.")
    model.script(fresh_agent=[bash("echo 30 > total.txt") + FINISHED], referee=[label])
    command = ("eval", task, "--skill", make_skill("sums"), "--repeats=1", "--secret=LEDGER_KEY", "--json")
    cli(*command, "--run-dir=first")
    assert "LEDGER_KEY" in model.seen_by("fresh_agent")
    model.requests.clear()
    trials = json.loads(cli(*command, "--run-dir=second", "--replay=first").stdout)["trials"]
    assert [(trial["outcome"], trial["label"]["mode"]) for trial in trials] == [("passed", "unaided")] * 2
    assert "is no evaluation" in cli(*command, "--replay=sums").stderr
    assert model.requests == []
