import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from coevo.batch.results import BatchResults, Row, as_csv, summarise
from coevo.runs.records import Verdicts


def row(task, outcome, *pairs, **facts):
    verdicts = [Verdicts(candidate=1, suite=suite, oracle=oracle, revisions=0) for suite, oracle in pairs]
    return Row(task=task, repeat=1, outcome=outcome, verdicts=verdicts, oracle_calls=len(pairs), **facts)


def test_rates_are_over_all_runs_and_the_suite_is_scored_against_the_oracle():
    found = summarise(
        [
            row("a", "verified", (True, True), rounds=1, category="x", cost=0.25),
            row("b", "verified", (True, False), (True, False), (False, True), rounds=4, category="x"),
            row("c", "failed", (False, False), (None, False), rounds=2, category="y", cost=None),
            row("d", "surrogate-only", rounds=1, cost=0.5),
            row("e", "refused"),
            row("f", "capped", rounds=1),
        ],
        oracle_tries=3,
    )

    def counts(rates):
        return {key: (rate.count, rate.of) for key, rate in rates.items()}

    assert found.verified_within_tries.rate == 2 / 6
    assert counts(found.by_round) == {1: (1, 6), 2: (1, 6), 3: (1, 6), 4: (2, 6)}
    assert counts(found.by_oracle_call) == {1: (1, 6), 2: (1, 6), 3: (2, 6)}
    assert counts(found.by_category) == {"(none)": (0, 3), "x": (2, 2), "y": (0, 1)}
    assert (found.suite_precision.rate, found.suite_recall.rate) == (1 / 3, 1 / 2)
    assert (found.refused, found.capped, found.cost) == (("e",), ("f",), 0.75)
    assert BatchResults.model_validate_json(found.model_dump_json()) == found


def test_what_is_not_known_is_not_given_as_zero():
    found = summarise([row("a", "unverified", cost=None)], oracle_tries=1)
    assert (found.cost, found.suite_precision.rate) == (None, None)


@given(st.text('=+-@\uff1d \t\r\n\0\u200b\udcff",;a1', max_size=8))
def test_no_text_becomes_a_formula_or_another_cell(text):
    table = as_csv([row(text, "error", category=text, reason=text, tokens=7)])
    (cells,) = csv.DictReader(io.StringIO(table), quoting=csv.QUOTE_NONNUMERIC)
    assert (cells["outcome"], cells["tokens"], len(table.splitlines())) == ("error", 7, 2)
    for name in ("task", "category", "reason"):
        assert not cells[name].lstrip().startswith(tuple("=+-@\uff1d"))
        assert cells[name].count("a") == text.count("a")
