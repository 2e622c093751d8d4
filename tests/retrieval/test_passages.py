from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.findings import Passage
from coevo_retrieval.passages import LONGEST_BLOCK, PASSAGE_CHARACTERS, rank, split

FILLER = "Gulls circle the quay. " * 90


def test_code_is_not_cut_at_its_blank_lines():
    code = "```\n" + "# step\nx = 1\n\n" * 60 + "```"
    assert code in split(f"{FILLER}\n\n{code}\n\n{FILLER}")


def test_each_piece_of_a_long_table_has_its_header():
    header = "| Zone | Price |\n|---|---|\n"
    pieces = split(header + "".join(f"| zone {n} | {n}.50 |\n" for n in range(600)))
    assert len(pieces) > 1
    assert all(piece.startswith(header) for piece in pieces)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.sampled_from(["# ", "```", "\n", "\n\n", "\r", "- ", "|a|\n|-|\n", " word ", FILLER])))
def test_splitting_loses_no_word_and_bounds_every_passage(parts):
    text = "".join(parts)
    passages = split(text)
    assert all(len(passage) <= LONGEST_BLOCK + PASSAGE_CHARACTERS for passage in passages)
    assert all("".join(passages).count(word) >= text.count(word) for word in ("word", "quay"))


def page(text):
    return Passage(address="page", title="", text=text)


def test_the_passage_with_the_rare_word_comes_first_in_any_inflection():
    found = rank("quay surcharge", [page(f"{FILLER}\n\n# Surcharges\n\nOne applies. {FILLER}")], 5)
    assert [passage.text[:12] for passage in found] == ["# Surcharges", "Gulls circle"]


def test_the_page_about_an_edition_beats_one_that_mentions_it():
    old = Passage(address="old", title="Tariff 2024", text="See the tariff 2025.")
    new = Passage(address="new", title="Tariff 2025", text=f"The tariff 2025. {FILLER}")
    assert rank("tariff 2025", [old, new], 1)[0].address == "new"


def test_unrelated_and_repeated_passages_are_left_out():
    assert rank("quay", [page("A quay."), page("A quay."), page("Soup.")], 5) == (page("A quay."),)


def test_nothing_to_rank_is_no_error():
    assert rank("quay", [], 5) == rank("the", [page("The quay.")], 5) == rank("quay", [page("...")], 5) == ()
