from pathlib import Path
from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from coevo.testing.junit import as_xml
from coevo.testing.markdown import as_markdown
from coevo.testing.records import NO_CHECKS, NotRun, Part, SkillResult, SkillTest, SkillTestResults

PIECES = [
    "~~~",
    "```",
    "\n",
    "\r",
    "|",
    "<b>",
    "]]>",
    "&",
    "[a](b)",
    "\x00",
    "\x1b[31m",
    "\ufffe",
    "\ud800",
    "é",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1).map("".join)


def results(text):
    tests = (
        SkillTest(name=text, status="passed"),
        SkillTest(name=text, status="failed", detail=text),
        SkillTest(name=text, status="failed", detail=text, before="failed", tolerated=True),
        SkillTest.not_run(text, NotRun(cause="left out", reason=text)),
        SkillTest.not_run(text, NotRun(cause="unavailable", reason=text)),
    )
    skill = SkillResult(
        name="a", path=text, against=text, notes=[text], parts=[Part(kind="cases", tests=tests)]
    )
    facts = {"by_code": NO_CHECKS, "by_model": NO_CHECKS, "tokens": 0, "cost": 0, "dry_run": False}
    return SkillTestResults(outcome="failed", folder=Path(), notes=[text], errors=[], skills=[skill], **facts)


@settings(max_examples=40)
@given(texts)
def test_junit_can_be_parsed_whatever_the_text_and_tells_errors_from_failures(text):
    root = ElementTree.fromstring(as_xml(results(text)).encode())
    assert root.attrib == {"name": "coevo test", "tests": "5", "failures": "1", "errors": "1", "skipped": "2"}
    tags = [[child.tag for child in case] for case in root.iter("testcase")]
    assert tags == [[], ["failure"], ["skipped"], ["skipped"], ["error"]]


def test_junit_keeps_the_text():
    failure = ElementTree.fromstring(as_xml(results("<é> & \x1b\nmore"))).find(".//failure")
    assert (failure.get("message"), failure.text) == ("<é> & ?", "<é> & ?\nmore")


@settings(max_examples=40)
@given(texts)
@example("\n~~~~\n# Heading" * 9000)
def test_others_text_does_not_change_the_structure_of_the_markdown(text):
    def outside_the_fence(text):
        tokens = MarkdownIt("commonmark").enable("table").parse(written := as_markdown(results(text)))
        assert len(written) < 65_536
        return [(token.type, "" if token.type == "fence" else token.content) for token in tokens]

    assert outside_the_fence(text) == outside_the_fence("plain")
    assert "| `a` | 1 | 1 | 1 | 2 |" in as_markdown(results(text))
