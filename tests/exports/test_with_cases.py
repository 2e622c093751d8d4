import json
import shutil

import pytest

import coevo
from coevo.errors import InputError
from coevo.files import read_tree
from coevo.runs.frozen import examine, load_frozen
from coevo.skill.load import load_skill
from coevo.task.evals import FILE, examine_evals, read_evals
from tests import prose_task as prose
from tests.bank.skills import as_json
from tests.prose_task import THANKS, TRUE
from tests.scripted_model import ScriptedModel
from tests.tiny_task import block

POLITE = "The reply is polite."
TRIGGER = {"query": "Write a poem.", "should_trigger": False}
TASK = {
    "environment/orders/all.txt": "ALL",
    "environment/note.txt": "THE TASK'S",
    "environment/vendor/SKILL.md": "not ours",
    "expectations.md": TRUE,
    "examples/sofa/instruction.md": prose.request("sofa"),
    "examples/sofa/input/sofa.txt": "SOFA",
    "instances/rug/instruction.md": prose.request("rug"),
}
TEST = 'def test_desk(reply):\n    """Basis: invariant: it names the desk"""\n    assert "desk" in reply\n'


@pytest.fixture(scope="module")
def judged(tmp_path_factory, needs_bubblewrap):
    """A run with cases from every source."""
    folder = tmp_path_factory.mktemp("judged")
    own = [
        {"name": "bed", "prompt": prose.request("bed"), "assertions": [POLITE], "files": ["bed.txt"]},
        TRIGGER,
    ]
    start = prose.skill_folder(folder / "answer-customers", "THANK", "DELAY", evals=own)
    (start / "evals/bed.txt").write_text("BED")
    blocks = block("cases/desk/input/note.txt", "THE DESK'S") + block("cases/desk/test_desk.py", TEST)
    with ScriptedModel() as model:
        prose.script(model, first=prose.suite(THANKS, things=["desk", "clock"], blocks=blocks))
        settings = coevo.Settings(**model.settings, sandbox="bubblewrap", rollouts=1, try_description=False)
        result = coevo.evolve(
            prose.make(folder / "late", TASK), settings, skill=start, run_dir=folder / "run"
        )
    assert result.outcome == "surrogate-only"
    return result


@pytest.mark.thorough
@pytest.mark.parametrize("form", ["folder", "zip"])
def test_each_case_is_read_back_whole_and_the_evidence_holds(cli, judged, form):
    printed = as_json(
        cli("export", judged.run_dir, "--to", "out", "--format", form, "--with-cases", "--json")
    )
    found = examine_evals(files := load_skill(printed["skill"]).files, "out")
    cases = {case.name: case for case in found.cases}
    shared = {"orders/all.txt": "ALL", "note.txt": "THE TASK'S"}
    assert {name: {p: f.text.strip() for p, f in case.inputs.items()} for name, case in cases.items()} == {
        "late": shared,
        "sofa": {"sofa.txt": "SOFA"},
        "bed": {**shared, "bed.txt": "BED"},
        "clock": shared,
        "desk": {**shared, "note.txt": "THE DESK'S"},
    }
    assert (cases["late"].request, cases["desk"].request) == (prose.INSTRUCTION, prose.request("desk"))
    assert cases["bed"].request == f"{prose.request('bed')}\n\nAttached: bed.txt"
    assert (cases["late"].expectations, cases["bed"].expectations) == ((TRUE, THANKS), (TRUE, THANKS, POLITE))
    assert (
        sum(cases[name].held_out for name in ("clock", "desk")) == sum(c.held_out for c in found.cases) == 1
    )
    assert (found.triggers, [file.text for file in files.values()].count("ALL")) == ((TRIGGER,), 1)
    assert "evals/inputs/bed/bed.txt" not in files
    assert not any("my rug" in file.text for file in files.values())
    left_out = ["the hidden instances rug", "the pytest files of desk", "the inputs vendor/SKILL.md"]
    assert [entry.partition(",")[0] for entry in printed["left_out"]] == left_out
    assert json.loads(files[FILE].text)["left_out"] == printed["left_out"]
    assert "(frozen: surrogate-only; cases: 5; expectations: 11)" in cli("check", printed["skill"]).stdout


@pytest.mark.thorough
def test_the_evidence_covers_the_cases_and_outlasts_a_new_name(judged):
    exported = coevo.export(judged.run_dir, "out", with_cases=True)
    frozen = load_frozen(exported)
    assert frozen.tested == frozen.amended("other").tested == read_tree(judged.skill)
    assert frozen.amended("other").files[FILE] == frozen.files[FILE]
    assert read_tree(coevo.export(exported, "again", with_cases=True)) == read_tree(exported)
    (exported / FILE).write_text("[]")
    assert examine(exported)[1] == [f"{exported / FILE}: changed since it was frozen."]


@pytest.mark.thorough
def test_an_agent_finds_the_inputs_where_the_run_had_them(cli, judged, model):
    exported = coevo.export(judged.run_dir, "out", with_cases=True)
    prose.script(model)
    assert as_json(cli("bank", "add", exported, "--bank", "bank", "--run-cases", "--json"))[0]["tested"]
    assert not model.requests  # its run has measured it
    shutil.rmtree(exported.with_suffix(".evidence"))
    (added,) = as_json(
        cli("bank", "add", exported, "--bank", "other", "--run-cases", "--rollouts", 1, "--json")
    )
    assert "5 of 5 cases pass" in added["reason"]
    on_desk = next(asked.texts[1] for asked in model.asked("judge") if "my desk" in asked.texts[1])
    assert all(text in on_desk for text in ("orders/all.txt", "THE DESK'S"))
    assert "evals/" not in model.seen_by("fresh_agent")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"environment/Dockerfile": "FROM base:1\n"}, "built by a Dockerfile"),
        ({"environment/large.bin": bytes(21 << 20)}, "over 20 MiB"),
        ({"environment/key.txt": "a-secret-of-this-machine"}, r"holds the value of \$SHOP_TOKEN"),
        ({"instances/rug/instruction.md": None}, "lacks cases that the run had: rug"),
    ],
)
def test_inputs_that_cannot_go_along_stop_the_export(judged, tmp_path, monkeypatch, files, message):
    monkeypatch.setenv("SHOP_TOKEN", "a-secret-of-this-machine")
    with pytest.raises(InputError, match=message):
        coevo.export(judged.run_dir, "out", with_cases=True, task=prose.make(tmp_path / "late", TASK | files))
    assert not (tmp_path / "out").exists()


@pytest.mark.thorough
def test_harbor_gets_no_cases_in_its_image_and_is_refused_a_job_that_only_a_judge_can_check(
    cli, judged, tmp_path
):
    harbor = ("export", judged.run_dir, "--to", "out", "--format", "harbor", "--with-cases")
    assert "Use another --format, and --with-cases" in cli(*harbor).stderr
    task = prose.make(tmp_path / "late", TASK | {"tests/test_it.py": "def test_it(): open('answer.md')"})
    ran = cli(*harbor, "--task", task)
    assert "Left out: the expectations of late, since Harbor has no judge" in ran.stderr
    assert list(read_tree(tmp_path / "out/late/environment/skills/answer-customers")) == ["SKILL.md"]
    assert len(read_evals(read_tree(tmp_path / "out/late/frozen/answer-customers"), "out")) == 5


@pytest.mark.thorough
def test_a_repository_goes_along_without_its_history(cli, judged, tmp_path):
    files = {"environment/.git/HEAD": "ref: refs/heads/main", "environment/.gitignore": "*.txt"}
    task = prose.make(tmp_path / "late", TASK | files)
    ran = cli("export", judged.run_dir, "--to", "out", "--with-cases", "--task", task)
    assert "Left out: the repository's history" in ran.stderr
    own, *_ = read_evals(load_frozen(tmp_path / "out/answer-customers").files, "out")
    assert sorted(own.inputs) == [".gitignore", "note.txt", "orders/all.txt"]


def test_a_run_that_had_no_cases_says_so(cli, finished):
    ran = cli("export", finished.run_dir, "--to", "out", "--with-cases")
    assert (ran.exit_code, "since its run had none" in ran.stderr) == (0, True)
