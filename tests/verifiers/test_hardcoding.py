import base64
import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo_verifiers import hardcoding
from coevo_verifiers.hardcoding import says_something_else
from tests.verifiers.test_mutants import workbook

TASKS = Path(__file__).parents[2] / "tasks"
ROWS = [
    ("north", 1234.5),
    ("south", 987.25),
    ("east", 45.75),
    ("west", 3021.0),
    ("hub", 77.1),
    ("web", 612.4),
]
OUTPUT = ("region,total\n" + "".join(f"{name},{total:.2f}\n" for name, total in ROWS)).encode()
BASE64 = base64.b64encode(OUTPUT).decode()


def embedded(outputs, files, public):
    return next(map(str, hardcoding.find_hardcoded(outputs, files, public)), None)


@pytest.mark.parametrize(
    "held",
    [
        OUTPUT,
        f"open('out.csv', 'wb').write({OUTPUT!r})",
        f"TOTALS = {dict(sorted(ROWS))}",
        f"DATA = '{BASE64}'",
        f"DATA = (\n    '{BASE64[:50]}'\n    '{BASE64[50:]}'\n)",
        f"base64 -d > out.csv <<END\n{base64.encodebytes(OUTPUT).decode()}END\necho done",
        f"DATA = '{base64.b64encode(gzip.compress(OUTPUT, mtime=0)).decode()}'",
        f"DATA = '{OUTPUT.hex()}'",
        gzip.compress(OUTPUT),
        workbook(*ROWS),
    ],
    ids=["copy", "literal", "table", "base64", "split", "wrapped", "packed", "hex", "gzip", "workbook"],
)
def test_results_are_found_however_they_are_kept(held):
    files = {"SKILL.md": b"Add it up.", "scripts/data": held if isinstance(held, bytes) else held.encode()}
    evidence = embedded({"/app/out.csv": OUTPUT}, files, ["Write region,total to out.csv."])
    assert "`scripts/data`" in evidence
    assert "`/app/out.csv`" in evidence


def test_public_values_are_no_evidence():
    assert embedded({"out.csv": OUTPUT}, {"rates.csv": OUTPUT}, [f"The rates: {dict(ROWS)}"]) is None


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("out.csv", b"region,total,currency,account,owner,opened,closed,status,notes\n"),
        ("out.json", b'{"status": "ok", "problems": [], "count": 0}'),
        ("out.txt", b""),
    ],
)
def test_headers_keys_and_labels_are_no_evidence(name, output):
    assert embedded({name: output}, {"run.py": b"print(%r)" % output, "template": output}, []) is None


def test_a_few_figures_in_common_are_no_evidence():
    assert embedded({"out.csv": OUTPUT}, {"SKILL.md": b"Write 1234.5 as 1234.50; 77.1 is small."}, []) is None


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_a_template_is_no_evidence(name):
    style = "<style>a { color: #123456; width: 1024px; top: 125px; left: 375px; z-index: 999 }</style>"
    steps = "".join(f"{n}. Check the total against the ledger and sign.\n" for n in range(1, 40))
    template = (style if name.endswith("html") else "") + steps + "Total: TOTAL"
    assert (
        embedded({name: template.replace("TOTAL", "84.12").encode()}, {"form": template.encode()}, []) is None
    )


def test_small_numbers_tell_in_the_order_of_the_output():
    counts = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3]
    outputs = {"counts.json": json.dumps(counts, indent=1).encode()}
    assert embedded(outputs, {"run.py": f"COUNTS = {counts}".encode()}, [])
    assert embedded(outputs, {"run.py": f"DIGITS = {list(range(100))}".encode()}, []) is None


def test_a_binary_output_is_found_in_base64():
    image = bytes(range(256))
    assert "as base64" in embedded({"a.png": image}, {"a.py": b"X = '%s'" % base64.b64encode(image)}, [])


@pytest.mark.parametrize(
    "task",
    [
        task
        for task in sorted(TASKS.glob("*/"))
        if (task / "tests").exists() and task.name != "support-triage"
    ],
    ids=lambda task: task.name,
)
def test_bundled_solutions_are_flagged_only_if_hard_coded(task):
    stored = {file.name: file.read_bytes() for file in (task / "solution/wrong/hard-coded").iterdir()}
    outputs = {name: data for name, data in stored.items() if name != "solve.sh"}
    honest = {str(f): f.read_bytes() for f in task.glob("solution/**/solve.*") if "hard-coded" not in f.parts}
    public = [
        file.read_text() for file in (task / "instruction.md", *task.glob("docs/*"), *task.glob("web/*"))
    ]
    assert embedded(outputs, stored, public)
    assert embedded(outputs, honest, public) is None


@given(st.lists(st.integers(0, 999), min_size=1, max_size=6), st.data())
def test_a_changed_value_shows_through_noise_and_noise_alone_does_not(values, data):
    def output(numbers, stamp):
        return f"made at t{stamp}: {numbers}".encode()

    repeats, changed = [output(values, 1), output(values, 2)], list(values)
    changed[data.draw(st.integers(0, len(values) - 1))] += 1000
    assert not says_something_else("a.txt", output(values, 3), repeats)
    assert says_something_else("a.txt", output(changed, 3), repeats)
