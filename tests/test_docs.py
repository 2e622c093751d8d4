import re

import pytest

from tests.reference import FILE, reference

CHECKOUT = FILE.parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "tasks/README.md", *sorted(FILE.parent.glob("*.md"))]


def test_the_reference_is_what_the_code_gives():
    assert FILE.read_text() == reference(), "run scripts/reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
