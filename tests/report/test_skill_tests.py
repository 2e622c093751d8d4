from lxml import html

from tests import prose_task as prose
from tests.testing.skills import answering, edit, entry, plain

MARKUP = "<script>alert(1)</script>"


def test_the_page_shows_the_latest_commands_two_versions_side_by_side(cli, model, needs_bubblewrap):
    prose.script(model)
    cli("test", answering("stale", "THANK", things=["rug"]), "--rollouts", 1)
    answering("old/answer", "THANK")
    cases = [entry("desk", f"{prose.THANKS} {MARKUP}")]
    edit(answering("new/answer", "DELAY"), {"evals/evals.json": cases})
    plain("new/bare")
    assert cli("test", "new", "--against", "old", "--rollouts", 1).exit_code == 1

    page = html.parse(cli("report", "coevo-runs/test").stdout.strip()).getroot()
    (case,) = page.find_class("case")
    earlier, now = (" ".join(column.text_content().split()) for column in case.xpath(".//section"))
    assert case.findtext("summary/b") == "answer-customers: eval-1"
    assert earlier.startswith("Earlier version passed The reply Thank you. Your desk is on its way.")
    assert now.startswith("This version failed The reply Your desk is 4 days late.")
    assert (MARKUP in now, page.xpath("//script")) == (True, [])
    assert "It has nothing to run" in page.text_content()
