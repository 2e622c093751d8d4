import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from coevo import Settings, UnavailableError
from coevo.models.budget import Budget, CapReachedError, Caps, HaltedError
from coevo.models.provider import Provider
from coevo.models.reply import Cursor
from coevo.models.usage import Usage
from tests.scripted_model import Refusal


class Impatient(threading.Event):
    """Halts whoever would wait."""

    def wait(self, timeout=None):
        return True


def opened(folder, **caps):
    (budget := Budget(folder / "budget.json")).open(Caps(**caps), Usage(cost=0.25))
    return budget


def test_requests_from_many_runs_are_spaced_out(tmp_path):
    file, began = opened(tmp_path, rate_limit={"openai": 600}).file, time.time()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Budget(file).admit("openai", threading.Event()), range(4)))
    assert time.time() - began >= 0.3


def test_each_provider_has_a_pace_of_its_own(tmp_path):
    budget = opened(tmp_path, rate_limit={"": 0.01, "local": 1e12})
    for provider in ("openai", "gemini", "local", "local"):
        budget.admit(provider, Impatient())
    with pytest.raises(HaltedError):
        budget.admit("gemini", Impatient())


def test_no_charge_is_lost_among_threads_and_the_cap_counts_what_came_before(tmp_path):
    budget = opened(tmp_path, max_batch_cost=1.25)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(budget.charge, [Usage(cost=1 / 16)] * 15))
    budget.admit("openai", Impatient())
    budget.charge(Usage(cost=1 / 16))
    with pytest.raises(CapReachedError, match=r"--max-batch-cost 1\.25"):
        budget.admit("openai", Impatient())


def test_a_429_for_one_run_holds_back_the_others(tmp_path, model):
    budget = opened(tmp_path)
    model.script(tester=[Refusal(429, headers={"Retry-After": "200"}), "hi"])
    provider = Provider(Settings(**model.settings, model_attempts=1), Impatient(), budget)
    for error in (UnavailableError, HaltedError):
        with pytest.raises(error):
            provider.complete(Cursor(role="tester"), [{"role": "user", "content": "hello"}])
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("refusal", "for_every_task"),
    [
        (Refusal(401), True),
        (Refusal(404, "no such model"), True),
        (Refusal(400, "this prompt breaks the rules"), False),
    ],
)
def test_only_a_refusal_that_no_task_causes_stops_the_batch(tmp_path, model, refusal, for_every_task):
    budget = opened(tmp_path)
    model.script(tester=[refusal, "hi"])
    provider = Provider(Settings(**model.settings), threading.Event(), budget)
    with pytest.raises(HaltedError if for_every_task else UnavailableError):
        provider.complete(Cursor(role="tester"), [{"role": "user", "content": "hello"}])
    assert (refusal.message in (budget.stopped or ""), len(model.requests)) == (for_every_task, 1)
