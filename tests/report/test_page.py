import json

import pytest
from lxml import html

from coevo.batch.folder import BatchFolder, BatchInfo
from coevo.batch.results import Row, summarise
from coevo.errors import InputError
from coevo.report.page import write_report
from coevo.settings import Settings
from coevo.store import save
from coevo_retrieval.findings import Findings, Passage
from tests.finished_run import LEAK, MARKUP
from tests.tiny_task import HIDDEN_TEST

TITLE = "Add up the amounts in numbers.txt, and write the total to total.txt"


def page_of(folder):
    """Every page must hold no markup of anyone else's, and fetch nothing."""
    page = html.parse(write_report(folder)).getroot()
    assert page.xpath("//script | //img | //link | //*[@src] | //a[not(starts-with(@href, 'http'))]") == []
    return page


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def section(page, name):
    return " ".join(
        map(words, page.xpath(f"//main/*[not(self::h2)][preceding-sibling::h2[1][@id='{name}']]"))
    )


def test_a_run_s_report_tells_its_story_with_the_outcome_first(run):
    page = page_of(run.path)
    assert words(page.find(".//h1")) == TITLE
    assert "verified The task's hidden tests passed." in words(page.find(".//main")).partition("Checks")[0]
    assert section(page, "rounds").endswith(
        "Round 1 2 (frozen) Tests passed 0/1 1/1 Fresh agent pass Oracle pass"
    )
    assert "Round 2: +1 \N{MINUS SIGN}1 --- a/scripts/add.py" in section(page, "diffs")
    assert section(page, "tests") == "Round 1 2 Suite 1 1 test_sum.py::test_total ✗ ✓"
    assert "test upheld" in section(page, "appeals")
    assert section(page, "mutants").count("caught /app/total.txt") == run.result().mutants_caught > 0
    assert "library/brackets.md Dropped library/answers.md: " in section(page, "sources")
    assert "generator openai/generator 3 300 unknown" in section(page, "cost")
    for name in ("diffs", "diagnoses", "appeals"):
        assert MARKUP in section(page, name)
    for private in (LEAK, HIDDEN_TEST.split("\n")[1].strip(), str(run.path)):
        assert private not in page.text_content()


def test_only_web_addresses_become_links(run):
    addresses = ("javascript:alert(1)", 'https://example.org/"><img src=x>')
    passages = [Passage(address=address, title=MARKUP, text="") for address in addresses]
    save(run.searches / "more.json", Findings(query=MARKUP, sent=MARKUP, passages=passages))
    assert [link.text for link in page_of(run.path).iter("a")] == [addresses[1]]


def test_a_run_that_has_only_begun_has_a_report(run, tmp_path):
    run.result_file.unlink()
    assert "Tests passed 0/1 1/1" in section(page_of(run.path), "rounds")
    (tmp_path / "begun").mkdir()
    run.info_file.rename(tmp_path / "begun/run.json")
    assert words(page_of(tmp_path / "begun").find(".//h1")) == TITLE


def test_a_report_replaces_only_a_report(run, cli, tmp_path):
    for _ in range(2):
        assert json.loads(cli("report", "run", "--to", "a/b.html", "--json").stdout) == {"report": "a/b.html"}
    with pytest.raises(InputError, match="is not a report"):
        write_report(run.path, run.result_file)
    assert cli("report", tmp_path / "a").exit_code == 2


def test_a_batch_s_report_gives_its_rates_and_runs(tmp_path):
    rows = [
        Row(task="a", repeat=1, category="money", outcome="verified", rounds=2, oracle_calls=1, cost=0.5),
        Row(task=MARKUP, repeat=1, category=MARKUP, outcome="refused", reason=f"{MARKUP}\nA log"),
    ]
    batch = BatchFolder(tmp_path)
    save(batch.info_file, BatchInfo(suite="/home/suite", settings=Settings(model="m"), command=""))
    batch.publish(summarise(rows, oracle_tries=5))
    page = page_of(tmp_path)
    assert words(page.find(".//h1")) == "1 of 2 runs verified: suite"
    assert section(page, "rounds") == "Within rounds Verified Runs Rate 2 1 of 2 50.0%"
    assert f"a/1 verified 2 1 0 $0.50 0 {MARKUP}/1 refused {MARKUP} 0" in section(page, "runs")
