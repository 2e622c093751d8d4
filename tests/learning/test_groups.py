from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from coevo.learning.groups import Group, groups
from coevo.logs.episodes import Summary


def log(number, user="a", outcome="failure", skills=("one",), request=""):
    return Summary(str(number), user, skills, outcome, request, str(number), number)


USERS = st.lists(st.sampled_from("aaaaabbc"), max_size=30)


@given(USERS.filter(lambda users: len(set(users)) > 1), USERS)
def test_no_user_outweighs_the_rest_and_a_failure_is_both_shown_and_held_out(failed, succeeded):
    failures = [log(n, user) for n, user in enumerate(failed)]
    successes = [log(-n - 1, user, "success") for n, user in enumerate(succeeded)]
    shown, held_out = Group("one", failures, successes).sample()
    weights = Counter(each.user for each in shown + held_out if each.outcome == "failure")
    assert weights.keys() == set(failed)
    assert 2 * max(weights.values()) <= weights.total()
    assert set(shown).isdisjoint(held_out)
    assert all(set(part) & set(failures) for part in (shown, held_out))


def test_logs_are_grouped_by_skill_or_else_by_request():
    logs = [
        log(1, skills=("one", "two")),
        log(2, outcome="success"),
        log(3, outcome="unknown"),
        log(4, skills=(), request="Write the release notes for 1.4 from the changelog"),
        log(5, skills=(), request="Write release notes from the changelog for 2.0"),
        log(6, skills=(), request="Rotate the database certificates"),
        log(7, skills=("two",)),
    ]
    found = [
        (g.skill, [e.id for e in g.failures], [e.id for e in g.successes])
        for g in groups(logs, {("two", "1")})
    ]
    assert found[:2] == [("one", ["1"], ["2"]), ("two", ["7"], [])]
    assert sorted(each[1] for each in found[2:]) == [["5", "4"], ["6"]]
