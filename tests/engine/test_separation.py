"""Who sees what. Each role searches its whole disk for markers, and must find only its own."""

import json
import re

import pytest

from tests.tiny_task import (
    BODY,
    CRASHES,
    DIAGNOSIS,
    FOUND_NONE,
    HIDDEN_TEST,
    IGNORES_BOTH,
    IGNORES_BRACKETS,
    RIGHT,
    USES_THE_SKILL,
    WEAK_SUITE,
    bash,
    make_task,
    skill,
)

# /usr is the system's, and too large to read in a test. The lent packages are the index's.
SEARCH = bash(
    r"""{ env; cat /proc/*/environ /proc/*/cmdline
    find / \( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -path /coevo/python \
        -o -path /coevo/test-tools \) -prune -o -type f -print -exec cat {} +
    } 2>/dev/null | grep -aoE 'MARKER_[A-Z]+' | sort -u; true"""
)


def markers(text):
    return set(re.findall(r"MARKER_([A-Z]+)", text))


@pytest.mark.parametrize("sandbox", ["bubblewrap", pytest.param("docker", marks=pytest.mark.thorough)])
def test_markers_reach_only_the_roles_that_may_see_them(
    evolve, model, tmp_path, monkeypatch, request, sandbox
):
    monkeypatch.setenv("SOME_SECRET", "MARKER_HOST")
    planted = {
        "environment/note.txt": "MARKER_INPUT",
        "docs/background.md": "MARKER_DOCS",
        "tests/test_total.py": HIDDEN_TEST.replace("test_total", "test_MARKER_HIDDEN"),
        "solution/solve.sh": "echo 30 > total.txt # MARKER_SOLUTION",
    }
    marked = {"then": "# MARKER_SCRIPT", "body": BODY + "MARKER_PROSE"}
    model.script(
        generator=[
            SEARCH,
            skill(IGNORES_BOTH, **marked),
            SEARCH,
            skill(IGNORES_BRACKETS, **marked),
            SEARCH,
            skill(RIGHT, **marked),
        ],
        tester=[
            SEARCH,
            WEAK_SUITE.replace("    lines =", "    # MARKER_SUITE\n    lines ="),
            SEARCH,
            DIAGNOSIS,
            SEARCH,
            FOUND_NONE,
        ],
        fresh_agent=[SEARCH, USES_THE_SKILL, SEARCH, USES_THE_SKILL],
    )
    image = {"base_image": request.getfixturevalue("base_image")} if sandbox == "docker" else {}
    result = evolve(make_task(tmp_path / "marked", planted), sandbox=sandbox, **image)

    assert (result.outcome, result.oracle_calls) == ("verified", 3)
    assert markers(model.seen_by("generator")) == {"INPUT", "DOCS", "SCRIPT", "PROSE"}
    assert markers(model.seen_by("tester")) == {"INPUT", "DOCS", "SUITE"}
    assert markers(model.seen_by("fresh_agent")) == {"INPUT", "SCRIPT", "PROSE"}
    assert "HIDDEN" in markers((result.run_dir / "oracle/round-1.json").read_text())
    assert not markers((result.run_dir / "checkpoint.sqlite").read_bytes().decode("latin-1"))


@pytest.mark.thorough
def test_the_tester_sees_neither_a_traceback_of_the_skill_nor_a_copy_of_it(evolve, model):
    copies_itself = (
        "import os, shutil\nshutil.copytree(os.path.dirname(sys.path[0]), 'copy')  # MARKER_SCRIPT"
    )
    model.script(
        generator=[skill(f"{CRASHES} or 'MARKER_SCRIPT'"), skill(IGNORES_BOTH, then=copies_itself), skill()],
        tester=[WEAK_SUITE, SEARCH, DIAGNOSIS],
    )
    assert evolve().outcome == "verified"
    assert len(model.asked("tester")) == 3
    assert not markers(model.seen_by("tester"))


@pytest.mark.thorough
def test_the_receipt_and_the_generators_news_are_the_same_size_for_every_failure(evolve, model, tmp_path):
    many = "".join(
        f"def test_{n}(): assert open('total.txt').read() == '{n}', 'x' * 999\n" for n in range(30)
    )
    sizes = set()
    for name, hidden in {"one": HIDDEN_TEST, "many": many + "def test_fine(): pass"}.items():
        model.requests.clear()
        model.script(generator=[skill(IGNORES_BRACKETS)], tester=[WEAK_SUITE, FOUND_NONE])
        task = make_task(tmp_path / name, {"tests/test_total.py": hidden})
        result = evolve(task, tmp_path / f"run-{name}", max_revisions=2)
        manifest = json.loads((result.run_dir / "frozen/add-amounts.evidence/manifest.json").read_text())
        assert result.oracle_calls == 1
        sizes.add((len(json.dumps(manifest["receipt"])), model.seen_by("generator"), model.seen_by("tester")))
    assert len(sizes) == 1
