import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.errors import InputError
from coevo.files import File
from coevo.task.cases import OWN, cases_in, distinct, expectations_in, hold_out
from coevo.task.load import load_task
from coevo.task.model import TaskCase
from tests.tiny_task import make_task

KIND, SHORT = "It is kind.", "It is short."
quick = settings(max_examples=40)


@pytest.mark.parametrize(
    "text",
    [
        f"{KIND}\n{SHORT}",
        f"{KIND}\n\n\n{SHORT}\n{KIND}\n",
        f"# Expectations\n\nA good reply:\n\n- {KIND}\n- {SHORT}",
        f"**Always:**\n1. {KIND}\n2) {SHORT}",
        f"- [ ] {KIND}\n- [x] {SHORT}",
        f"-\xa0{KIND}\n-\xa0{SHORT}",
        f"• {KIND}\n• {SHORT}",
        f"* It is\n  kind.\n\n---\n\n> {SHORT}",
        f"- It is\n  - kind.\n\n{SHORT}",
        f"<!-- one\n\nto a line -->\n- {KIND} <!-- or polite -->\n- {SHORT}\n-",
        f"    {KIND}\n\t{SHORT}",
    ],
)
def test_each_way_to_write_expectations_gives_the_same(text):
    assert expectations_in(text, "file") == (KIND, SHORT)


@pytest.mark.parametrize(
    "text", ["<title> names the shop.", "[1]: cited", "It keeps `<!-- marks -->`.", "#1 is first."]
)
def test_what_looks_like_markup_is_not_lost(text):
    assert expectations_in(f"- {text}", "file") == expectations_in(text, "file") == (text,)


def test_a_code_block_belongs_to_the_expectation_above():
    assert expectations_in("It ends with:\n```\nYours,\nSam\n```", "file") == ("It ends with: Yours, Sam",)


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n".join(f"Rule {n}" for n in range(51)), "over 50"), ("a" * 5001, "an expectation is over")],
)
def test_too_much_is_refused(text, message):
    with pytest.raises(InputError, match=f"^file: {message}"):
        expectations_in(text, "file")


SENTENCES = st.lists(
    st.text("ab é<>`*_:.#[]", max_size=8).map(lambda t: " ".join(f"It {t} is".split())), unique=True
)


@quick
@given(SENTENCES, st.sampled_from(["", "- ", "* ", "1. "]), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_sentences_come_back_as_they_were_listed(sentences, bullet, end):
    assert expectations_in(end.join(bullet + each for each in sentences), "file") == tuple(sentences)


@quick
@given(st.lists(st.text("task-2/. É", max_size=7) | st.just(OWN), max_size=8))
def test_names_differ_and_can_name_a_folder(names):
    found = [case.name for case in distinct(TaskCase(name, "tester") for name in names)]
    assert len({*found} - {OWN}) == len(names)
    assert all(re.fullmatch(r"\w[\w-]*", name) for name in found)


def held(cases, share):
    return {case.name for case in hold_out(cases, share) if case.held_out}


@quick
@given(st.integers(0, 30).flatmap(lambda n: st.permutations(range(n))), st.floats(0, 0.99))
def test_a_share_is_held_out_whatever_the_order_and_one_stays_in_view(numbers, share):
    cases = [TaskCase(str(n), "evals", f"Request {n % 7}") for n in numbers]
    assert [case.name for case in hold_out(cases, share)] == [case.name for case in cases]
    assert held(cases, share) == held(sorted(cases, key=lambda case: case.name), share)
    assert held(cases, share / 2) <= held(cases, share)
    assert bool(held(cases, share)) == (share > 0 and len(cases) > 1)
    assert len(held(cases, share)) < max(len(cases), 1)
    assert abs(len(held(cases, share)) - share * len(cases)) <= 1


def test_cases_that_are_marked_are_held_out_before_any_other():
    for marked in ("0", "1", "234"):
        cases = [TaskCase(name, "evals", name, held_out=name in marked) for name in "01234"]
        assert (held(cases, 0.2), held(cases, 0)) == (set(marked), set())


def test_a_testers_folders_are_read_in_their_parts():
    texts = {
        "desk/instruction.md": " Answer. ",
        "desk/input/a.txt": "a",
        "desk/test_a.py": "",
        "task/expectations.md": KIND,
    }
    desk, own = cases_in({f"cases/{name}": File(text.encode()) for name, text in texts.items()})
    assert (desk.source, desk.request, list(desk.inputs), list(desk.tests)) == (
        "tester",
        "Answer.",
        ["a.txt"],
        ["test_a.py"],
    )
    assert (own.is_the_task, own.expectations) == (True, (KIND,))


def test_a_run_of_format_1_goes_on_with_the_task_as_that_release_read_it(tmp_path):
    plain = {"examples/one/input/numbers.txt": "1", "examples/one/expected/total.txt": "1"}
    stray = {"expectations.md": "", "evals/evals.json": "{", "examples/one/instruction.md": "Notes to self."}
    old = load_task(make_task(tmp_path, plain | stray), as_in_format_1=True)
    assert ([example.name for example in old.examples], old.cases, old.expectations) == (["one"], (), ())
