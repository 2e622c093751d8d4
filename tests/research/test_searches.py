from concurrent.futures import ThreadPoolExecutor

import pytest

from coevo.research.searches import Searches
from coevo.runs.folder import RunFolder
from coevo.settings import Settings
from coevo.task.load import load_task
from tests.loopback_web import LoopbackWeb


@pytest.fixture
def web():
    with LoopbackWeb({"tides.txt": "Spring tides follow the full moon.", "ice.txt": "Ice floats."}) as site:
        yield site


@pytest.fixture
def searches(task, web, tmp_path):
    def start(run="run", **more):
        settings = Settings(search=True, searxng=web.address, allow_private=True, max_searches=2, **more)
        return Searches(load_task(task), settings, RunFolder(tmp_path / run))

    return start


@pytest.mark.parametrize("resumed", [False, True])
def test_a_failed_search_is_tried_again_and_only_an_answer_uses_up_the_cap(searches, web, resumed):
    first, web.mode = searches(), "rate-limited"
    assert first.look_up("floats").problems
    assert first.look_up("spring tides").problems
    later, web.mode = searches() if resumed else first, "up"
    answer = later.look_up("spring tides")
    assert (len(answer.passages), answer.problems) == (1, ())
    assert later.look_up("ice floats").passages
    sent = len(web.queries)
    assert (later.look_up("spring tides"), later.look_up("moon"), len(web.queries)) == (answer, None, sent)


def test_to_find_nothing_is_an_answer(searches, web):
    run, web.mode = searches(), "empty"
    assert run.look_up("spring tides") == run.look_up("spring tides")
    assert len(web.queries) == 1


def test_a_replay_gets_failures_and_answers_and_sends_nothing(searches, web, tmp_path):
    live, web.mode = searches(), "down"
    failed, web.mode = live.look_up("floats"), "up"
    answer, sent = live.look_up("spring tides"), len(web.queries)
    replay = searches("again", replay=tmp_path / "run")
    assert (replay.look_up("floats"), replay.look_up("spring tides")) == (failed, answer)
    assert len(web.queries) == sent


@pytest.mark.parametrize(
    ("mode", "replayed"), [("up", False), ("up", True), ("empty", False), ("rate-limited", True)]
)
def test_a_repeated_query_gives_the_same_result_without_the_network(searches, web, tmp_path, mode, replayed):
    web.mode = mode
    first = searches().look_up("spring tides")
    traffic = [*web.queries, *web.visits]
    assert searches(replay=tmp_path / "run" if replayed else None).look_up("Tides, spring") == first
    assert [*web.queries, *web.visits] == traffic


def test_threads_send_each_query_once(searches, web):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(searches().look_up, ["spring tides", "ice floats"] * 2))
    assert found[:2] == found[2:]
    assert sorted(web.queries) == ["ice floats", "spring tides"]
