import threading

import pytest

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.retriever import Folder, Retriever
from coevo_retrieval.search_engines import Ddgs, SearXNG
from coevo_retrieval.web import Web
from tests.loopback_web import Page
from tests.retrieval.samples import INSTRUCTION, SOLUTION, TARIFF

QUERY = "Skerrow freight tariff"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def retriever(web, leak_filter, cache):
    def make(engine=None, folders=(), leak_filter=leak_filter, allow_private=True, **options):
        search = Web(engine or SearXNG(web.address), leak_filter, cache, allow_private, **options)
        return Retriever(leak_filter, search, folders)

    return make


@pytest.fixture
def local(leak_filter):
    return lambda folder: Retriever(leak_filter, None, [folder])


@pytest.fixture(params=["ddgs", "SearXNG"])
def engine(request, web):
    return Ddgs() if request.param == "ddgs" else SearXNG(web.address)


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "tariff.html").write_text(TARIFF)
    (folder / "brief.md").write_text(INSTRUCTION)
    return folder


def cached(cache):
    return "".join(path.read_text() for path in cache.rglob("*.json"))


def names(entries):
    return [entry.address.rsplit("/", 1)[-1] for entry in entries]


def test_the_fact_is_found_and_the_leak_is_dropped(retriever, engine, cache):
    findings = retriever(engine).look_up(QUERY)
    assert names(findings.passages) == ["tariff.html", "news.html"]
    assert "| North Sound | 14.20 |" in findings.passages[0].text
    assert names(findings.dropped) == ["script.html"]
    assert findings.problems == ()
    assert "weekend_uplift" not in findings.model_dump_json() + cached(cache)
    assert "last week" not in cached(cache)


def test_engines_and_the_cache_get_only_the_scrubbed_query(retriever, engine, web, cache):
    findings = retriever(engine).look_up(f"SkillsBench {QUERY} LR-20417")
    assert web.queries == [findings.sent] == [QUERY]
    assert "20417 " not in cached(cache).replace('"', " ")


def test_a_query_with_nothing_left_is_not_sent(retriever, web):
    assert retriever().look_up("SkillsBench ferry-fares").problems
    assert web.queries == []


@pytest.mark.parametrize(
    ("mode", "said"), [("down", "down"), ("rate-limited", "rate-limited"), ("empty", "no results")]
)
def test_a_failing_engine_is_reported_and_other_sources_still_answer(
    retriever, engine, web, docs, mode, said
):
    web.mode = mode
    findings = retriever(engine, [Folder(docs)]).look_up(QUERY)
    assert [said in problem for problem in findings.problems] == [True]
    assert names(findings.passages) == ["tariff.html"]


def test_an_address_that_is_not_searxng_is_reported(retriever, web):
    web.pages["other/search"] = Page("<html>Welcome</html>")
    assert "not SearXNG" in retriever(SearXNG(web.url("other"))).look_up(QUERY).problems[0]


@pytest.mark.parametrize("make", [lambda: SearXNG("localhost:8080"), lambda: Ddgs("duckduckgoo")])
def test_a_mistyped_source_is_an_error_at_once(make):
    with pytest.raises(RetrievalError):
        make()


def test_a_private_engine_is_allowed_but_its_private_pages_are_not(retriever, web):
    findings = retriever(allow_private=False).look_up(QUERY)
    assert (web.queries, web.visits, findings.passages) == ([QUERY], [], ())
    assert {entry.kind for entry in findings.dropped} == {"private"}


def test_a_benchmark_is_not_visited_directly_or_by_redirect(retriever, web):
    web.pages = {
        "skillsbench/a": Page(QUERY),
        "short": Page(status=301, headers={"Location": "/skillsbench/a"}, snippet=QUERY),
    }
    findings = retriever().look_up(QUERY)
    assert (web.visits, findings.passages, len(findings.dropped)) == (["robots.txt", "short"], (), 2)


def test_a_snippet_stands_in_for_a_lost_page_unless_it_leaks(retriever, web, cache):
    web.pages = {
        "lost": Page(status=403, snippet="Skerrow charges 14.20 a metre"),
        "leaky": Page(status=403, snippet=INSTRUCTION),
    }
    findings = retriever().look_up(QUERY)
    assert [passage.text for passage in findings.passages] == ["Skerrow charges 14.20 a metre"]
    assert "hauliers" not in cached(cache)


def test_pages_are_fetched_side_by_side(retriever, web):
    together = threading.Barrier(4, timeout=20)
    web.pages = {f"{n}.txt": Page(f"Skerrow route {n}", before=together.wait) for n in range(4)}
    findings = retriever().look_up(QUERY)
    assert (len(findings.passages), findings.dropped) == (4, ())


def test_a_stalled_page_does_not_hold_up_the_look_up(retriever, web):
    release = threading.Event()
    web.pages = {"slow": Page(QUERY, before=release.wait)}
    findings = retriever(seconds=2).look_up(QUERY)
    release.set()
    assert [entry.reason for entry in findings.dropped] == ["the look-up ran out of time"]


def test_a_page_is_fetched_once_for_two_queries(retriever, web):
    retriever().look_up(QUERY)
    assert names(retriever().look_up("metre of deck").passages) == ["tariff.html"]
    assert web.visits.count("tariff.html") == 1


def test_offline_uses_folders_and_says_what_it_could_not_search(retriever, web, docs):
    findings = retriever(Ddgs(), [Folder(docs)], offline=True).look_up(QUERY)
    assert (names(findings.passages), web.queries) == (["tariff.html"], [])
    assert "offline" in findings.problems[0]


def test_a_cached_page_that_has_become_a_leak_is_dropped_and_forgotten(retriever, cache):
    retriever(leak_filter=LeakFilter(instruction="", hidden=Fingerprints())).look_up(QUERY)
    assert "weekend_uplift" in cached(cache)
    findings = retriever().look_up(QUERY)
    assert names(findings.dropped) == ["script.html"]
    assert "weekend_uplift" not in cached(cache)
    assert retriever().look_up(QUERY) == findings


def test_a_damaged_cache_is_filled_again(retriever, cache):
    first = retriever().look_up(QUERY)
    for path in cache.rglob("*.json"):
        path.write_text("{")
    assert retriever().look_up(QUERY) == first


def test_a_folder_is_filtered_unless_it_is_trusted(local, docs):
    assert names(local(Folder(docs)).look_up("hauliers").dropped) == ["brief.md"]
    trusted = local(Folder(docs, trusted=True)).look_up("hauliers")
    assert [passage.address for passage in trusted.passages] == ["docs/brief.md"]


def test_a_link_does_not_lead_out_of_a_trusted_folder(local, docs, tmp_path):
    (tmp_path / "solve.py").write_text(SOLUTION)
    (docs / "more.py").symlink_to(tmp_path / "solve.py")
    assert local(Folder(docs, trusted=True)).look_up("uplift").passages == ()


def test_a_missing_folder_is_a_problem(local, tmp_path):
    assert local(Folder(tmp_path / "gone")).look_up(QUERY).problems == ("gone/: No such file or directory",)
