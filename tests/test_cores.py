import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo import cores


@pytest.fixture
def spare(monkeypatch):
    return lambda count: monkeypatch.setattr(cores._Spare, "count", count)


@given(st.lists(st.lists(st.integers(), max_size=4), max_size=4))
def test_results_keep_their_order_and_every_processor_is_given_back(groups):
    before = cores.share_of(60)
    jobs = [lambda group=group: cores.side_by_side(lambda n=n: n for n in group) for group in groups]
    assert (cores.side_by_side(jobs), cores.share_of(60)) == (groups, before)


def test_jobs_meet_only_if_a_processor_is_spare(spare):
    spare(1)
    assert sorted(cores.side_by_side([threading.Barrier(2, timeout=30).wait] * 2)) == [0, 1]
    spare(0)
    assert cores.side_by_side([threading.get_ident] * 2) == [threading.get_ident()] * 2


def test_after_an_error_no_job_begins(spare):
    spare(0)
    done = []
    with pytest.raises(ZeroDivisionError):
        cores.side_by_side([lambda: done.append(1), lambda: 1 / 0, lambda: done.append(2)])
    assert done == [1]
