import re

import pytest

from coevo.engine.graph import FLOW
from tests.reference import FILE, reference

CHECKOUT = FILE.parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "tasks/README.md", *sorted(FILE.parent.rglob("*.md"))]
PAGES += [CHECKOUT / "CONTRIBUTING.md"]


def test_the_reference_is_what_the_code_gives():
    assert FILE.read_text() == reference(), "run scripts/reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_to_files_and_headings(page):
    def leads_somewhere(target, heading):
        file = page.parent / target if target else page
        return file.exists() and (not heading or heading in headings(file))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(*link)] == []


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_manual_describes_every_step():
    described = (FILE.parent / "rules/loop.md").read_text()
    assert [name for name in FLOW if f"`{name}`" not in described] == []


def test_the_glossary_has_at_most_25_words():
    assert 0 < (FILE.parent / "glossary.md").read_text().count("\n| **") <= 25
