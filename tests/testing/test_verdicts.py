from itertools import product

from coevo.runs.scores import FEWEST_PAIRS, Pair, paired
from coevo.testing.records import NotRun
from coevo.testing.verdicts import by_majority

LOST = NotRun(cause="unavailable", reason="The server is down.")


def test_a_verdict_is_given_just_when_no_lost_try_could_change_it():
    for tries in (each for count in range(1, 6) for each in product([True, False, LOST], repeat=count)):
        endings = product(*([True, False] if each is LOST else [each] for each in tries))
        possible = {"passed" if 2 * sum(ending) > len(ending) else "failed" for ending in endings}
        assert by_majority("a", tries, "").status == (possible.pop() if len(possible) == 1 else "not run")


def test_the_fewest_pairs_are_those_that_can_just_show_a_regression():
    def verdict(count):
        pairs = [Pair("a", "a", repeat) for repeat in range(count)]
        return paired(dict.fromkeys(pairs, 0), dict.fromkeys(pairs, 1), "cases").verdict

    assert [verdict(FEWEST_PAIRS - 1), verdict(FEWEST_PAIRS)] == ["no clear difference", "harms"]
