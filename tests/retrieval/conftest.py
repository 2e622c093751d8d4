import pytest

from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from tests.loopback_web import LoopbackWeb
from tests.retrieval.samples import BOILERPLATE, GUID, INSTRUCTION, LEAK, NEWS, SOLUTION, TARIFF


@pytest.fixture(scope="session")
def leak_filter():
    return LeakFilter(
        instruction=INSTRUCTION,
        hidden=Fingerprints.of([SOLUTION, BOILERPLATE, f"# canary: {GUID}"], public=[INSTRUCTION]),
        names=["ferry-fares"],
        private_values=["LR-20417", "Ada Quennell", "GB29 NWBK 6016 1331 9268 19"],
        blocked_terms=["Project Kittiwake"],
        blocked_addresses=["answers.example", "https://code.example/acme/"],
    )


@pytest.fixture
def web():
    with LoopbackWeb({"tariff.html": TARIFF, "news.html": NEWS, "script.html": LEAK}) as web, web.as_ddgs():
        yield web
