import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.query_scrubbing import normalise, private_values
from tests.retrieval.samples import GUID, INSTRUCTION

UNSAFE = [
    "SkillsBench",
    "terminal bench",
    "Terminal-Bench-2",
    "CoEvoSkills",
    "Harbor",
    "site:github.com/benchflow-ai",
    "ferry-fares",
    '"Ferry_Fares"',
    "Skills\u200bBench",
    f"canary GUID {GUID}",
    "/app/log.txt",
    "~/notes",
    r"C:\Users\ada",
    "tests/test_outputs.py",
    "crossings.csv",
    "ada@haulage.example",
    "sk-" + "abcd" * 6,
    "password=opensesame",
    "lr20417",
    "ada QUENNELL",
    "GB29NWBK60161331926819",
    "project-kittiwake",
    "!g",
    "the office wants its own figure for every crossing",
]


@pytest.mark.parametrize("unsafe", UNSAFE)
def test_a_query_loses_what_would_find_the_task_or_expose_its_inputs(leak_filter, unsafe):
    assert leak_filter.query(f"deck {unsafe} rates") == "deck rates"


@pytest.mark.parametrize(
    "query",
    [
        "Skerrow Ferries published freight tariff 2025",
        "ferry fares per metre",
        "km/h to m/s TCP/IP ISO-8601 C++ node.js",
        "verilog testbench language skills benchmark",
        "site:docs.python.org decimal.ROUND_HALF_UP",
        "運賃 計算",
    ],
)
def test_a_query_about_the_subject_is_sent_as_it_is(leak_filter, query):
    assert leak_filter.query(query) == query


def test_a_name_that_is_a_word_of_the_instruction_stays():
    leak_filter = LeakFilter(instruction="Total the harbor dues.", hidden=Fingerprints(), names=["dues"])
    assert leak_filter.query("harbor dues") == "harbor dues"


def test_nothing_is_left_of_the_instruction(leak_filter):
    assert leak_filter.query(INSTRUCTION) == ""


def test_a_name_cannot_be_smuggled_around_another(leak_filter):
    assert leak_filter.query("Ada ferry-fares Quennell") == ""


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.sampled_from(UNSAFE) | st.text("aZ9 -_/.@!\n\\é\u0301ß運ﬁ", max_size=12), max_size=8))
def test_scrubbing_twice_changes_nothing(leak_filter, pieces):
    once = leak_filter.query(" ".join(pieces))
    assert leak_filter.query(once) == once
    assert "skillsbench" not in once.lower()


def test_private_values_are_found_in_inputs():
    values = ["ada@haulage.example", "LR-20417", "E104", "31926819", "GB29 NWBK 6016 1331 9268 19", GUID]
    found = private_values([",".join(values), '{"api_key": "tortoise"}', "postgres://ada:hedgehog@db/x"])
    assert found >= {*values, "tortoise", "hedgehog"}


def test_dates_amounts_models_and_standards_are_not_private():
    assert private_values(["2025-03-04,12.3456789,TV-40,UTF-8,ISO-8601,sha256,CVE-2021-25646"]) == set()


def test_a_repeated_query_is_recognised():
    assert normalise("Freight  tariff, Skerrow?") == normalise("skerrow freight TARIFF")
    assert normalise("tariff 2024") != normalise("tariff 2025")
    assert len({normalise("C rounding"), normalise("C++ rounding"), normalise("C# rounding")}) == 3
