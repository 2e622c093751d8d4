import pytest

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.fetch import FAILURE_SECONDS, RULES_SECONDS, DisallowedError, Robots, fetch
from coevo_retrieval.retriever import Retriever
from coevo_retrieval.search_engines import SearXNG
from coevo_retrieval.web import Web
from tests.loopback_web import LoopbackWeb, Page

NO_MOORINGS = "User-agent: *\nDisallow: /moorings"


@pytest.fixture
def site():
    with LoopbackWeb({"moorings.txt": "Harbour moorings.", "dues.txt": "Harbour dues."}) as site:
        yield site


@pytest.fixture
def retriever(site, leak_filter, tmp_path):
    return Retriever(leak_filter, Web(SearXNG(site.address), leak_filter, tmp_path, allow_private=True))


def redirect(to, **more):
    return Page(status=301, headers={"Location": to}, **more)


@pytest.mark.parametrize(
    "rules",
    [
        NO_MOORINGS,
        "\ufeffUser-agent: *\r\nDisallow: /moorings # private\r\n",
        "User-agent: *\nDisallow: /*ring*.txt$",
        "User-agent: *\nDisallow: /\nAllow: /dues",
        "User-agent: *\nDisallow: /dues\n\nUser-agent: Coevo\nDisallow: /m",
        b"# caf\xe9\n" + NO_MOORINGS.encode(),
    ],
)
def test_a_disallowed_page_is_never_asked_and_is_on_record(site, retriever, rules):
    site.add({"robots.txt": rules})
    findings = retriever.look_up("harbour")
    assert [passage.text for passage in findings.passages] == ["Harbour dues."]
    assert [(each.address, each.kind) for each in findings.dropped] == [(site.url("moorings.txt"), "robots")]
    assert retriever.look_up("harbour") == findings
    retriever.look_up("harbour moorings")
    assert site.visits == ["robots.txt", "dues.txt"]


def test_a_redirect_is_held_to_the_rules_of_the_site_that_it_leads_to(site, retriever):
    with LoopbackWeb({"robots.txt": redirect("/rules"), "rules": NO_MOORINGS, "moorings": "Ten."}) as other:
        site.add({"old": redirect(other.url("moorings"), snippet="berths")})
        [dropped] = retriever.look_up("berths").dropped
    assert dropped.reason == f"robots.txt disallows {other.url('moorings')}"
    assert other.visits == ["robots.txt", "rules"]


@pytest.mark.parametrize("answer", [Page(status=404), Page(status=403), redirect("/robots.txt")])
def test_a_site_without_rules_allows_everything(site, retriever, answer):
    site.add({"robots.txt": answer})
    assert retriever.look_up("harbour").dropped == ()
    assert {"moorings.txt", "dues.txt"} < set(site.visits)


@pytest.mark.parametrize("answer", [Page(status=503), Page(status=429), redirect("/skillsbench/rules")])
def test_a_site_whose_rules_cannot_be_read_is_not_asked_for_pages(site, retriever, answer):
    site.add({"robots.txt": answer})
    dropped = retriever.look_up("harbour").dropped
    assert [(each.kind, "robots.txt" in each.reason) for each in dropped] == [("unread", True)] * 2
    assert site.visits == ["robots.txt"]


def test_a_private_site_is_not_asked_for_its_rules(site, leak_filter, tmp_path):
    findings = Retriever(leak_filter, Web(SearXNG(site.address), leak_filter, tmp_path)).look_up("harbour")
    assert ({each.kind for each in findings.dropped}, site.visits) == ({"private"}, [])


def test_a_failure_is_soon_forgotten_and_rules_after_a_day(site, monkeypatch):
    clock, page = [0], site.url("moorings.txt")
    monkeypatch.setattr("coevo_retrieval.fetch.monotonic", lambda: clock[0])
    robots = Robots(lambda url: fetch(url, refuse=lambda _: None, allow_private=True, seconds=30))
    site.add({"robots.txt": Page(status=500)})
    with pytest.raises(RetrievalError, match="HTTP 500"):
        robots.require_allowed(page)
    site.add({"robots.txt": NO_MOORINGS})
    clock[0] += FAILURE_SECONDS
    with pytest.raises(DisallowedError):
        robots.require_allowed(page)
    site.add({"robots.txt": ""})
    clock[0] += RULES_SECONDS
    robots.require_allowed(page)
    assert site.visits == ["robots.txt"] * 3
