from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.chunking import LONGEST_BLOCK, PASSAGE_CHARACTERS, split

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
