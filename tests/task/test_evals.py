import json
import posixpath
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.errors import InputError
from coevo.files import File
from coevo.skill.files import without_cases
from coevo.task.evals import FILE, examine_evals, read_evals
from coevo.task.evals_entry import Entry
from tests import prose_task as prose

ASKED, KIND, SHORT = "Answer Zoë.", "It is kind.", "It is short."
PLAIN = {"id": 1, "prompt": ASKED, "expectations": [KIND, SHORT]}
STORED = {"SKILL.md": "skill", "references/tone.md": "tone", "assets/a.csv": "a", "evals/files/in/b.csv": "b"}


def tree(document, name=FILE, stored=STORED):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return {**{path: File(text.encode()) for path, text in stored.items()}, name: File(data)}


def one(**entry):
    (case,) = read_evals(tree({"evals": [{"prompt": ASKED, **entry}]}), "skill")
    return case


@pytest.mark.parametrize(
    "document",
    [
        {"skill_name": "answers", "evals": [PLAIN]},
        {"cases": [PLAIN]},
        [{**PLAIN, "id": 1.0}],
        PLAIN,
        [{"id": "1", "prompt": ASKED, "assertions": [KIND, SHORT], "files": None, "expected_output": None}],
        [{"query": ASKED, "expected_behavior": [KIND], "success_criteria": [SHORT, KIND]}],
        [{"question": ASKED, "expected_skill": "answers", "should_trigger": True, "expected": [KIND, SHORT]}],
        [{"input": ASKED, "assertions": [{"id": "1.1", "text": KIND}, {"name": "a", "description": SHORT}]}],
        [
            {
                "task": ASKED,
                "expectations": KIND,
                "assertions": [{"text": SHORT, "type": "judged", "passed": False}],
            }
        ],
        *(
            json.dumps([PLAIN], indent=1, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16")
        ),
    ],
)
def test_each_spelling_gives_the_same_case(document):
    found = examine_evals(tree(document), "skill")
    assert [(c.name, c.request, c.expectations) for c in found.cases] == [("eval-1", ASKED, (KIND, SHORT))]
    assert found.warnings == ()


def test_a_description_is_the_expectation_only_if_there_is_no_other():
    alone, beside = one(ground_truth=KIND), one(expected_output=KIND, assertions=[SHORT])
    assert (alone.expectations, alone.description) == ((KIND,), "")
    assert (beside.expectations, beside.description) == ((SHORT,), KIND)


def test_patterns_prohibitions_and_context_are_kept():
    case = one(
        assertions=[{"text": KIND, "type": "contains", "value": "thanks"}],
        must_not=["blame"],
        context="Late.",
    )
    assert case.expectations == (
        f'{KIND} {{"type": "contains", "value": "thanks"}}',
        "The work has none of this: blame",
    )
    assert case.request == f"{ASKED}\n\nContext: Late."


def test_entries_about_loading_are_no_cases_and_what_is_not_read_is_named():
    triggers = [
        {"query": "Answer him.", "should_trigger": True},
        {"prompt": "Write a poem.", "should_trigger": False, "assertions": ["The skill is not used."]},
        {"question": "Add two numbers.", "expected_skill": None},
    ]
    found = examine_evals(tree([*triggers, {"prompt": ASKED, "asertions": [KIND], "tags": ["a"]}]), "skill")
    assert ([case.name for case in found.cases], list(found.triggers)) == (["eval-4"], triggers)
    assert [text.rpartition(": ")[2] for text in found.warnings] == ["3.", "asertions."]


@pytest.mark.parametrize(
    ("written", "inputs"),
    [
        (["assets/a.csv"], {"assets/a.csv": "a"}),
        ("./assets\\a.csv", {"assets/a.csv": "a"}),
        (["evals/files/in/"], {"evals/files/in/b.csv": "b"}),
        (["files/in/b.csv"], {"files/in/b.csv": "b"}),
        (["in"], {"in/b.csv": "b"}),
        ([{"path": "src/c.py", "content": "  pass\n"}], {"src/c.py": "  pass\n"}),
        (["SKILL.md", "references", "evals"], {"evals/files/in/b.csv": "b"}),
    ],
)
def test_files_land_where_the_entry_names_them_but_never_the_skill_or_its_cases(written, inputs):
    case = one(files=written)
    assert {path: file.text for path, file in case.inputs.items()} == inputs
    assert next(iter(inputs)).startswith(case.request.removeprefix(f"{ASKED}\n\nAttached: "))


def test_a_file_that_is_withheld_is_named():
    (warning,) = examine_evals(tree([{**PLAIN, "files": ["SKILL.md", FILE]}]), "skill").warnings
    assert "no case is given SKILL.md, evals/evals.json" in warning


@pytest.mark.parametrize(
    "path", ["../secret", "evals/../../secret", "/etc/hosts", "C:\\data.csv", "~/notes", "..\\a"]
)
def test_a_path_that_leaves_the_skill_is_refused(path):
    entries = {"files": [path]}, {"files": [{"path": path, "content": ""}]}
    for entry in (*entries, {"working_folder": {path: "assets/a.csv"}}, {"working_folder": {"a": path}}):
        with pytest.raises(InputError, match=r"entry 1: its file .* lies outside the skill"):
            one(**entry)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (b'{"evals": [\n{"prompt": "a"},\n]}', r", line \d: not JSON"),
        (b"", ", line 1: not JSON"),
        (b'[{"prompt": "caf\xe9"}]', ": not UTF-8"),
        (b'[{"prompt": "\\ud83d"}]', ": it holds half a character"),
        pytest.param(b"[" * 100_000, ": not JSON that can be read", id="deep"),
        ({"checks": []}, ": it needs a list of cases under `evals`"),
        ([PLAIN, "Answer."], ", entry 2: it must be an object"),
        ([PLAIN, {"prompt": " "}], ", entry 2: it needs a `prompt`"),
        ([{"prompt": ["a"]}], ", entry 1: prompt: .* valid string"),
        ([{**PLAIN, "assertions": [KIND, {"id": 2}]}], ", entry 1: assertions.1: it needs a `text`"),
        ([{**PLAIN, "files": ["gone.csv"]}], ", entry 1: its file gone.csv is missing"),
        (
            [{**PLAIN, "files": ["in", {"path": "in", "content": ""}]}],
            ", entry 1: it has in as a file and as a",
        ),
        ([{**PLAIN, "expectations": list(map(str, range(51)))}], ", entry 1: over 50 expectations"),
        ([PLAIN] * 1001, ": over 1,000 cases"),
    ],
)
def test_a_malformed_file_is_refused_with_the_entry_and_the_cause(document, message):
    with pytest.raises(InputError, match=f"^skill/evals/evals.json{message}"):
        read_evals(tree(document), "skill")


def test_evaluations_are_read_and_hidden_unless_they_are_the_skills_own_data():
    entry = {"query": ASKED, "files": ["b.csv"], "expected_behavior": [KIND]}
    files = tree(entry, "evaluations/late-order.json", {"SKILL.md": "", "evaluations/b.csv": "b"})
    (case,) = read_evals(files, "skill")
    assert (case.name, case.expectations, list(case.inputs)) == ("late-order", (KIND,), ["b.csv"])
    assert list(without_cases(files)) == ["SKILL.md"]

    both = {**files, **tree([PLAIN], stored={})}
    found = examine_evals(both, "skill")
    assert ([case.name for case in found.cases], list(without_cases(both))) == (["eval-1"], ["SKILL.md"])
    assert "evaluations/ is not read" in found.warnings[0]

    data = tree({"grades": ["good", "poor"]}, "evaluations/scale.json")
    assert (read_evals(data, "skill"), without_cases(data)) == ([], data)


PATHS = st.lists(st.sampled_from(["..", ".", "", "evals", "files", "in", "assets", "a.csv"]), max_size=4).map(
    "/".join
)
KEYS = st.sampled_from([*Entry.model_fields, "text", "path", "content", "should_trigger", "evals"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | PATHS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | PATHS, inner, max_size=3),
    max_leaves=5,
)
ENTRIES = st.dictionaries(KEYS, VALUES, max_size=2) | st.fixed_dictionaries(
    {"files": st.lists(PATHS, max_size=2)}
)


@settings(max_examples=60)
@given(st.lists(ENTRIES, max_size=2))
def test_any_entry_is_refused_or_gives_a_case_that_stays_in_its_folder(entries):
    with suppress(InputError):
        found = examine_evals(files := tree([{"prompt": ASKED, **entry} for entry in entries]), "skill")
        assert len({case.name for case in found.cases}) + len(found.triggers) == len(entries)
        for path, file in (pair for case in found.cases for pair in case.inputs.items()):
            assert posixpath.normpath(f"/app/{path}") == f"/app/{path}"
            assert file != files[FILE]


def test_check_counts_a_skills_cases_and_names_a_malformed_file(cli, tmp_path):
    good = prose.skill_folder(tmp_path / "answer-customers")
    assert cli("check", good).stdout == f"ok   {good}  (cases: 5; expectations: 10)\n"
    assert "Use `coevo test`" in cli("check", good, "--run").stdout
    (good / FILE).write_text(json.dumps([{"prompt": ASKED}]))
    assert "do not say what is expected: eval-1" in cli("check", good).stdout
    (good / FILE).write_text(json.dumps([PLAIN, {"id": 2}]))
    ran = cli("check", good / "SKILL.md")
    assert (ran.exit_code, f"BAD  {good}/{FILE}, entry 2: it needs a `prompt`" in ran.stdout) == (2, True)
