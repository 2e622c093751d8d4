from coevo_retrieval.findings import Passage
from coevo_retrieval.passage_ranking import rank

FILLER = "Gulls circle the quay. " * 90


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
