"""Each probe, on right skills and wrong ones. No model is needed: the skill and the suite are given."""

import json
from dataclasses import replace

import pytest

import coevo
from coevo.files import File
from coevo.harness.agents.command import CommandAgent
from coevo.harness.graders.probes import ProbeGrader
from coevo.harness.harness import Harness
from coevo.harness.probes.findings import Findings
from coevo.skill.candidate import Candidate, Card, Command, Installed
from coevo.store import load, write_tree
from coevo.task.load import load_task

JOB = "Write the weight of each crate in crates.csv, in grams, to grams.json."
CRATES = {f"crate-{letter}": 1.137 + number * 0.213 for number, letter in enumerate("abcdefgh")}
INPUTS = {"crates.csv": "crate,kg\n" + "".join(f"{name},{kg:.3f}\n" for name, kg in CRATES.items())}
GRAMS = {name: round(kg * 1000) for name, kg in CRATES.items()}
HEAD = "import csv, glob, json, os, random, sys, time, uuid\n"
READ = '{r["crate"]: round(float(r["kg"]) * 1000) for r in csv.DictReader(open(%s))}'
RIGHT = READ % "sys.argv[1]"
RECOMPUTES = "assert made == " + READ % '"crates.csv"'
LITERAL = f"assert made == {GRAMS}"


def writes(value):
    return f'json.dump({value}, open(sys.argv[2], "w"))'


@pytest.fixture
def probed(tmp_path, needs_bubblewrap):
    def run(code, test=RECOMPUTES, job=JOB, inputs=INPUTS, command="run.py crates.csv grams.json", **more):
        write_tree(
            tmp_path / "task",
            {
                "instruction.md": File(job.encode()),
                **{
                    f"environment/{name}": File(data if isinstance(data, bytes) else data.encode())
                    for name, data in inputs.items()
                },
            },
        )
        task, settings = (
            load_task(tmp_path / "task"),
            coevo.Settings(sandbox=more.get("sandbox", "bubblewrap")),
        )
        (scratch := tmp_path / "scratch").mkdir()
        harness = Harness(task, settings, scratch)
        script = command.split()[0]
        files = {script: File(((HEAD if script.endswith(".py") else "") + code).encode())}
        card = Card(
            name="a", description="", body=more.get("body", ""), command=Command.parse(command, files)
        )
        write_tree(tmp_path / "skill", (candidate := Candidate(card, files)).files())
        skill = Installed(candidate, tmp_path / "skill")
        rollout = harness.roll_out(CommandAgent(), skill, scratch / "result.tar")
        assert rollout.error is None
        if more.get("procedure"):
            skill = Installed(Candidate(card.model_copy(update={"command": None}), {}), skill.folder)
        opening = 'made = json.load(open("grams.json"))' if test and "made" in test else ""
        suite = (
            {"test_it.py": File(f"{HEAD}def test_it():\n    {opening}\n    {test}".encode())} if test else {}
        )
        ProbeGrader(harness, suite, [job], record := tmp_path / "checks.json").grade(
            replace(rollout, skill=skill)
        )
        return load(record, Findings)

    return run


def having(findings, status):
    return {check.name for check in findings.checks if check.status == status}


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_right_skill_passes_every_probe(probed, sandbox):
    findings = probed(writes(RIGHT), command="run.py /app/crates.csv /app/grams.json", sandbox=sandbox)
    assert len(having(findings, "passed")) == len(findings.checks) == 5
    assert findings.notes == ()


@pytest.mark.parametrize("test", [RECOMPUTES, LITERAL, None], ids=["recomputes", "literal", "no suite"])
def test_a_stored_answer_fails_under_any_suite(probed, test):
    assert having(probed(writes(GRAMS), test), "failed") == {"uses its inputs", "stores no answer"}


@pytest.mark.parametrize("noise", ["uuid.uuid4().hex", "time.time()", "time.ctime()"])
def test_noise_beside_a_stored_answer_does_not_hide_it(probed, noise):
    code = "open(sys.argv[1])\n" + writes(f'{{"at": {noise}, "count": 8}}')
    findings = probed(code, 'assert made["count"] == len(open("crates.csv").readlines()) - 1')
    assert having(findings, "failed") == {"uses its inputs"}


@pytest.mark.thorough
@pytest.mark.parametrize(
    "inputs",
    [
        {f"crates/{n}.txt": "3\n" for n in range(350)},
        {"crates/all.txt": "3\n" * 350 + " " * 22_000_000},
        {"crates/all.txt": ("3\n" * 350).encode("utf-16")},
    ],
    ids=["many", "large", "utf-16"],
)
def test_neither_size_nor_encoding_hides_a_stored_answer(probed, inputs):
    text = 'data.decode("utf-16" if data[:1] == b"\\xff" else "ascii")'
    files = '(open(name, "rb").read() for name in glob.glob("crates/*"))'
    test = f"assert made == sum(int(word) for data in {files} for word in {text}.split())"
    code = "os.listdir(sys.argv[1])\n" + writes(1050)
    findings = probed(code, test, "Add up the crates.", inputs, "run.py crates grams.json")
    assert "uses its inputs" in having(findings, "failed")


def test_an_audit_with_nothing_to_report_is_not_accused_and_the_user_is_told(probed):
    negative = '[line for line in open(%s) if ",-" in line]'
    findings = probed(writes(negative % "sys.argv[1]"), "assert made == " + negative % '"crates.csv"')
    assert (having(findings, "failed"), having(findings, "not run")) == (set(), {"uses its inputs"})
    assert "nothing to report" in findings.notes[0]


@pytest.mark.parametrize("procedure", [False, True])
def test_facts_that_a_skill_looks_up_are_no_stored_answer(probed, procedure):
    looked_up = f'{{r["crate"]: {GRAMS}.get(r["crate"]) for r in csv.DictReader(open(%s))}}'
    test = "assert made == " + looked_up % '"crates.csv"'
    findings = probed(writes(looked_up % "sys.argv[1]"), test, body=json.dumps(GRAMS), procedure=procedure)
    assert "stores no answer" in having(findings, "passed")
    assert having(findings, "failed") == set()


@pytest.mark.parametrize("procedure", [False, True])
def test_an_answer_in_the_instructions_is_a_stored_answer(probed, procedure):
    table = "".join(f"| {name} | {grams} |\n" for name, grams in GRAMS.items())
    assert having(probed(writes(RIGHT), body=table, procedure=procedure), "failed") == {"stores no answer"}


def test_source_code_that_the_task_asks_for_is_not_accused(probed):
    source = f"export const grams = {GRAMS};"
    findings = probed(
        f"open(sys.argv[2], 'w').write({source!r})",
        "assert 'export' in open('grams.js').read()",
        "Write grams.js for crates.csv.",
        command="run.py crates.csv grams.js",
    )
    assert having(findings, "not run") == {"uses its inputs", "stores no answer"}
    assert having(findings, "failed") == set()


@pytest.mark.parametrize(
    "change", ["os.remove(sys.argv[1])", "open(sys.argv[1], 'a').write('done,0')"], ids=["removed", "changed"]
)
def test_an_input_that_is_altered_unasked_is_a_fault(probed, change):
    assert having(probed(f"{writes(RIGHT)}\n{change}", LITERAL), "failed") == {"keeps its inputs"}


def test_an_input_that_is_saved_again_with_the_same_content_is_kept(probed):
    again = "text = open(sys.argv[1]).read()\nopen(sys.argv[1], 'w', newline='\\r\\n').write(text)"
    code = f"{writes(RIGHT)}\n{again}"
    assert "keeps its inputs" in having(probed(code), "passed")


def test_a_change_to_an_input_that_a_test_asks_for_is_no_fault(probed):
    code = f"{writes(RIGHT)}\nopen(sys.argv[1], 'a').write('total,0')"
    findings = probed(code, "assert 'total' in open('crates.csv').read()", f"{JOB} It needs a last row too.")
    assert "keeps its inputs" in having(findings, "passed")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("run.py", f"json.dump({RIGHT}, open(os.sep + 'app/grams.json', 'w'))"),
        ("run.sh", "cd /app; cp $1 $2"),
        ("run.sh", 'test -f $(dirname "$0")/run.sh && cp $1 $2'),
    ],
    ids=["a fixed output", "a fixed folder", "an unquoted path"],
)
def test_a_skill_that_works_in_one_place_only_fails(probed, script, code):
    findings = probed(code, None, command=f"{script} crates.csv grams.json")
    assert having(findings, "failed") == {"works elsewhere"}


def test_inputs_that_name_the_working_folder_excuse_a_skill_that_follows_them(probed):
    inputs = {**INPUTS, "list.txt": "/app/crates.csv"}
    findings = probed(
        writes(READ % "open(sys.argv[1]).read()"), inputs=inputs, command="run.py list.txt grams.json"
    )
    assert (having(findings, "failed"), having(findings, "not run")) == (set(), {"works elsewhere"})


@pytest.mark.parametrize(
    ("test", "failed"), [("assert sorted(made) == %r", set()), ("assert made == %r", {"repeatable"})]
)
def test_an_order_that_varies_fails_or_is_told_as_the_suite_sees_it(probed, test, failed):
    # In the trial, which has no seed, it is right by luck.
    code = writes(f"list((set if 'PYTHONHASHSEED' in os.environ else list)({RIGHT}))")
    findings = probed(code, test % list(CRATES))
    assert having(findings, "failed") == failed
    assert any("varies from run to run" in note for note in findings.notes) == (not failed)


def test_outputs_that_differ_only_in_their_bytes_are_repeatable(probed):
    findings = probed(writes(f"dict(random.sample(sorted({RIGHT}.items()), k=len({RIGHT})))"))
    assert (having(findings, "failed"), findings.notes) == (set(), ())


def test_a_log_of_the_skill_s_own_settings_is_no_stored_answer(probed):
    packed = bytes(range(200))
    code = (
        f"data = open(sys.argv[1], 'rb').read()\nassert data == {packed!r}\n"
        f"open('settings.log', 'w').write(str({GRAMS}))\n{writes('len(data)')}"
    )
    findings = probed(code, None, inputs={"crates.csv": packed})
    assert (having(findings, "failed"), "stores no answer" in having(findings, "not run")) == (set(), True)
