from coevo.roles.search_tool import SearchResult, SearchTool, label
from coevo_retrieval.findings import Passage

TIDES = Passage(address="https://example.org/tides", title="Tides", text="Spring tides follow a full moon.")


def search_tool():
    return SearchTool(lambda _: SearchResult((TIDES,), ()), allowance=3)


def test_a_passage_that_another_query_found_is_only_named():
    search = search_tool()
    assert TIDES.text in search("spring tides").text
    again = search("phases of the moon").text
    assert (label(TIDES) in again, TIDES.text in again) == (True, False)


def test_a_repeated_query_shows_its_passages_in_full():
    search = search_tool()
    search("spring tides")  # as after a resume, when the model had been shown a failure for this
    assert TIDES.text in search("Tides, spring").text
