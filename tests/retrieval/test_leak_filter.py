import html
import json
import pickle
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from tests.retrieval.samples import BOILERPLATE, GUID, INSTRUCTION, LEAK, SOLUTION, TARIFF, article, pdf

PROSE = " ".join(f"Gull number{n} flew over the quay." for n in range(200))


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/benchflow-ai/skillsbench",
        "https://gitee.com/somebody/SkillsBench-copy/tree/main",
        "https://raw.githubusercontent.com/somebody/CoEvoSkills/main/README.md",
        "https://huggingface.co/datasets/somebody/terminal_bench_2",
        "https://www.tbench.ai/registry",
        "https://harborframework.com/docs",
        "https://github.com/somebody/harbor/tree/main",
        "https://reader.example/?u=https%253A%252F%252Fgithub.com%252Fx%252F%2573killsbench",
        "https://code.example/renamed/tasks/ferry-fares/",
        "https://cdn.answers.example/1",
        "https://archive.example/2025/https://code.example/acme/x",
        "https://wiki.example/project_kittiwake",
    ],
)
def test_benchmarks_their_copies_and_listed_addresses_are_refused(leak_filter, url):
    assert leak_filter.address(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/goharbor/harbor",
        "https://wiki.example/Safe_harbor",
        "https://wiki.example/Ferry_fares",
        "https://chips.example/testbench",
        "https://good-answers.example/",
        "https://code.example/acme-tools",
    ],
)
def test_look_alike_addresses_are_allowed(leak_filter, url):
    assert leak_filter.address(url) is None


@pytest.mark.parametrize("secret", [INSTRUCTION, SOLUTION], ids=["instruction", "solution"])
@pytest.mark.parametrize(
    "disguise",
    [
        str,
        str.upper,
        html.escape,
        lambda text: json.dumps({"cells": text.splitlines(keepends=True)}),
        lambda text: "\n".join(f"{n} {line}" for n, line in enumerate(textwrap.wrap(text, 30))),
    ],
    ids=["whole", "upper case", "escaped", "notebook", "numbered lines"],
)
def test_a_copy_is_dropped(leak_filter, secret, disguise):
    assert "overlaps" in leak_filter.page(disguise(secret))


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.data(), st.integers(20, 100))
def test_any_third_of_the_instruction_is_found_in_a_long_article(leak_filter, data, width):
    pieces = INSTRUCTION.split()
    size = len(pieces) // 3
    start = data.draw(st.integers(0, len(pieces) - size))
    quote = textwrap.fill(" ".join(pieces[start : start + size]), width)
    assert leak_filter.page(f"{PROSE}\n{quote}\n{PROSE}")


def test_a_snippet_of_a_long_file_is_dropped():
    leak_filter = LeakFilter(instruction="", hidden=Fingerprints.of([PROSE]))
    assert leak_filter.page(" ".join(PROSE.split()[50:70]))


@pytest.mark.parametrize("mark", ["BENCHMARK DATA SHOULD\nNEVER APPEAR IN TRAINING CORPORA", GUID.upper()])
def test_a_canary_drops_a_page(leak_filter, mark):
    assert "canary" in leak_filter.page(f"{PROSE} {mark}")


def test_a_blocked_term_drops_a_page(leak_filter):
    assert "blocked term" in leak_filter.page("Minutes of project\nkittiwake")


@pytest.mark.parametrize(
    "text",
    ["", PROSE, BOILERPLATE, "A canary release of 7c9e6679-7425-40de-944b-e07fc1f90ae7", "&#" + "9" * 5000],
    ids=["empty", "prose", "boilerplate", "another guid", "broken entity"],
)
def test_an_innocent_page_is_kept(leak_filter, text):
    assert leak_filter.page(text) is None


def test_what_roles_may_see_anyway_is_not_a_leak():
    hidden = Fingerprints.of([PROSE + SOLUTION], public=[PROSE])
    leak_filter = LeakFilter(instruction="", hidden=hidden)
    assert leak_filter.page(PROSE) is None
    assert leak_filter.page(SOLUTION)


def test_fingerprints_keep_no_text():
    kept = pickle.dumps(Fingerprints.of([SOLUTION, f"canary {GUID}"]))
    assert not [word for word in (*re.findall(r"\w{8,}", SOLUTION), GUID) if word.encode() in kept]


@pytest.mark.parametrize(
    ("name", "data", "blocked"),
    [
        ("tariff.html", TARIFF.encode(), False),
        ("empty.md", b"", False),
        ("script.html", LEAK.encode(), True),
        ("comment.html", article("Gulls", f"<!-- {GUID} --><p>{PROSE}</p>").encode(), True),
        ("coloured.html", re.sub(r"\w+", r"<span>\g<0></span>", SOLUTION).encode(), True),
        ("script.pdf", pdf(SOLUTION), True),
        ("windows.txt", INSTRUCTION.encode("utf-16"), True),
        ("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_judged_as_a_page_of_its_kind(leak_filter, tmp_path, name, data, blocked):
    (tmp_path / name).write_bytes(data)
    assert bool(leak_filter.file(tmp_path / name)) is blocked


def test_a_missing_file_is_an_error_and_not_a_verdict(leak_filter, tmp_path):
    with pytest.raises(RetrievalError, match=r"gone\.md"):
        leak_filter.file(tmp_path / "gone.md")
