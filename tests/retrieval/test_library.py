import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leaks import LeakFilter
from coevo_retrieval.library import Library
from coevo_retrieval.sources import Ddgs, Folder, SearXNG
from coevo_retrieval.web import Limits
from tests.loopback_web import Page
from tests.retrieval.samples import INSTRUCTION, SOLUTION, TARIFF

QUERY = "Skerrow freight tariff"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def library(web, leak_filter, cache):
    def make(*sources, leak_filter=leak_filter, allow_private=True, **options):
        return Library(sources or [SearXNG(web.address)], leak_filter, cache, allow_private, **options)

    return make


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


def test_the_fact_is_found_and_the_leak_is_dropped(library, engine, cache):
    findings = library(engine).look_up(QUERY)
    assert names(findings.passages) == ["tariff.html", "news.html"]
    assert "| North Sound | 14.20 |" in findings.passages[0].text
    assert names(findings.dropped) == ["script.html"]
    assert findings.problems == ()
    assert "weekend_uplift" not in findings.model_dump_json() + cached(cache)
    assert "last week" not in cached(cache)


def test_engines_and_the_cache_get_only_the_scrubbed_query(library, engine, web, cache):
    findings = library(engine).look_up(f"SkillsBench {QUERY} LR-20417")
    assert web.queries == [findings.sent] == [QUERY]
    assert "20417 " not in cached(cache).replace('"', " ")


def test_a_query_with_nothing_left_is_not_sent(library, web):
    assert library().look_up("SkillsBench ferry-fares").problems
    assert web.queries == []


@pytest.mark.parametrize(
    ("mode", "said"), [("down", "down"), ("rate-limited", "rate-limited"), ("empty", "no results")]
)
def test_a_failing_engine_is_reported_and_other_sources_still_answer(library, engine, web, docs, mode, said):
    web.mode = mode
    findings = library(engine, Folder(docs)).look_up(QUERY)
    assert [said in problem for problem in findings.problems] == [True]
    assert names(findings.passages) == ["tariff.html"]


def test_an_address_that_is_not_searxng_is_reported(library, web):
    web.pages["other/search"] = Page("<html>Welcome</html>")
    assert "not SearXNG" in library(SearXNG(web.url("other"))).look_up(QUERY).problems[0]


@pytest.mark.parametrize("make", [lambda: SearXNG("localhost:8080"), lambda: Ddgs("duckduckgoo")])
def test_a_mistyped_source_is_an_error_at_once(make):
    with pytest.raises(RetrievalError):
        make()


def test_a_private_engine_is_allowed_but_its_private_pages_are_not(library, web):
    findings = library(allow_private=False).look_up(QUERY)
    assert (web.queries, web.visits, findings.passages) == ([QUERY], [], ())
    assert {entry.kind for entry in findings.dropped} == {"private"}


def test_a_benchmark_is_not_visited_directly_or_by_redirect(library, web):
    web.pages = {
        "skillsbench/a": Page(QUERY),
        "short": Page(status=301, headers={"Location": "/skillsbench/a"}, snippet=QUERY),
    }
    findings = library().look_up(QUERY)
    assert (web.visits, findings.passages, len(findings.dropped)) == (["robots.txt", "short"], (), 2)


def test_a_snippet_stands_in_for_a_lost_page_unless_it_leaks(library, web, cache):
    web.pages = {
        "lost": Page(status=403, snippet="Skerrow charges 14.20 a metre"),
        "leaky": Page(status=403, snippet=INSTRUCTION),
    }
    findings = library().look_up(QUERY)
    assert [passage.text for passage in findings.passages] == ["Skerrow charges 14.20 a metre"]
    assert "hauliers" not in cached(cache)


def test_pages_are_fetched_side_by_side(library, web):
    together = threading.Barrier(4, timeout=20)
    web.pages = {f"{n}.txt": Page(f"Skerrow route {n}", before=together.wait) for n in range(4)}
    findings = library().look_up(QUERY)
    assert (len(findings.passages), findings.dropped) == (4, ())


def test_a_stalled_page_does_not_hold_up_the_look_up(library, web):
    release = threading.Event()
    web.pages = {"slow": Page(QUERY, before=release.wait)}
    findings = library(limits=Limits(seconds=2)).look_up(QUERY)
    release.set()
    assert [entry.reason for entry in findings.dropped] == ["the look-up ran out of time"]


@pytest.mark.parametrize(
    ("mode", "offline"), [("up", False), ("up", True), ("empty", False), ("rate-limited", True)]
)
def test_a_repeated_query_gives_the_same_findings_without_the_network(library, web, mode, offline):
    web.mode = mode
    first = library().look_up(QUERY)
    traffic = [*web.queries, *web.visits]
    assert library(offline=offline).look_up(QUERY) == first
    assert [*web.queries, *web.visits] == traffic


def test_a_page_is_fetched_once_for_two_queries(library, web):
    library().look_up(QUERY)
    assert names(library().look_up("metre of deck").passages) == ["tariff.html"]
    assert web.visits.count("tariff.html") == 1


def test_offline_uses_folders_and_says_what_it_could_not_search(library, web, docs):
    findings = library(Ddgs(), Folder(docs), offline=True).look_up(QUERY)
    assert (names(findings.passages), web.queries) == (["tariff.html"], [])
    assert "offline" in findings.problems[0]


def test_a_cached_page_that_has_become_a_leak_is_dropped_and_forgotten(library, cache):
    library(leak_filter=LeakFilter(instruction="", hidden=Fingerprints())).look_up(QUERY)
    assert "weekend_uplift" in cached(cache)
    findings = library().look_up(QUERY)
    assert names(findings.dropped) == ["script.html"]
    assert "weekend_uplift" not in cached(cache)
    assert library().look_up(QUERY) == findings


def test_a_damaged_cache_is_filled_again(library, cache):
    first = library().look_up(QUERY)
    for path in cache.rglob("*.json"):
        path.write_text("{")
    assert library().look_up(QUERY) == first


def test_threads_share_a_library_and_send_each_query_once(library, engine, web):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(library(engine).look_up, [QUERY, "Skerrow cafe"] * 2))
    assert found[:2] == found[2:]
    assert sorted(web.queries) == ["Skerrow cafe", QUERY]


def test_a_folder_is_filtered_unless_it_is_trusted(library, docs):
    assert names(library(Folder(docs)).look_up("hauliers").dropped) == ["brief.md"]
    trusted = library(Folder(docs, trusted=True)).look_up("hauliers")
    assert [passage.address for passage in trusted.passages] == ["docs/brief.md"]


def test_a_link_does_not_lead_out_of_a_trusted_folder(library, docs, tmp_path):
    (tmp_path / "solve.py").write_text(SOLUTION)
    (docs / "more.py").symlink_to(tmp_path / "solve.py")
    assert library(Folder(docs, trusted=True)).look_up("uplift").passages == ()


def test_a_missing_folder_is_a_problem(library, tmp_path):
    assert library(Folder(tmp_path / "gone")).look_up(QUERY).problems == ("gone/: No such file or directory",)
