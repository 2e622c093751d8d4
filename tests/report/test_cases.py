import base64
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from openpyxl import Workbook
from PIL import Image

import coevo
from coevo.report import cases
from coevo.report.outputs import markdown
from coevo.report.page import write_report
from coevo.runs.case_records import CaseCheck, Output
from coevo.runs.folder import RunFolder
from tests import prose_task as prose
from tests.report.test_page import section, words
from tests.reviewed_run import begun, rollout, ruling
from tests.tiny_task import done

MARKUP = [
    *(
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "</pre></details>",
        '<div data-place="x">',
    ),
    *("[a](javascript:alert(1))", "[a](JaVa&#115;cript:x)", "[a](data:text/html,x)", "[a](file:///etc)"),
    *("![a](https://example.org/a.png)", "![<b>](data:image/png;base64,AA)", "<javascript:x>", "[a](//x)"),
    '[a](https://example.org/ "\\" onclick=\\"x")',
]
PLAIN_TAGS = {"div", "p", "br", "a", "em", "strong", "s", "code", "pre", "ul", "li", "blockquote", "h1", "hr"}


@pytest.fixture
def run(tmp_path):
    return begun(tmp_path / "run")


def page_of(run):
    """Its own script is all that can act, and nothing is fetched."""
    page = html.parse(write_report(run.path)).getroot()
    assert page.xpath("//main//script | //link | //*[@src][not(starts-with(@src, 'data:image/'))]") == []
    assert page.xpath("//@*[starts-with(name(), 'on')] | //a[not(starts-with(@href, 'http'))]") == []
    return page


def added(path, text):
    return Output(path=path, change="added", text=text)


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


@given(
    st.lists(st.sampled_from([*MARKUP, "\n", "\n\n", "`", "\n```", "*", "> ", "- ", "# ", "[", "](", ")"]))
)
def test_markdown_gives_only_plain_tags_and_web_links(parts):
    for element in html.fragment_fromstring(markdown("".join(parts)), create_parent="div").iter():
        assert element.tag in PLAIN_TAGS
        assert set(element.attrib) <= ({"class"} if element.tag == "code" else {"href", "title"})
        assert element.get("href", "https://").startswith("https://")


def test_markup_stays_text_wherever_it_stands(run):
    text = "\n\n".join(MARKUP)
    outputs = [added(f"{MARKUP[1]}.{kind}", text) for kind in ("md", "csv", "html", "diff")]
    checks = [ruling(text, detail=text, quote=text)]
    place = rollout(run, "one", text, *outputs, checks=checks, request=text)
    page = page_of(run)
    assert page.xpath("//@data-place") == [place]
    assert page.find(".//main").text_content().count(MARKUP[0]) == 10


def test_each_kind_of_output_has_its_own_form(run):
    book = Workbook()
    book.active.append(["item", "price"])
    book.active["A900"], book.active["B900"] = "lamp", 0.1 + 0.2
    picture = saved(lambda stream: Image.new("RGB", (4, 4)).save(stream, "PNG"))
    patch = Output(
        path="a.sql", change="modified", text="--- a/a.sql\n+++ b/a.sql\n@@ -1 +1 @@\n--- old\n+new\n"
    )
    files = {"book.xlsx": saved(book.save), "chart.png": picture, "broken.xlsx": b"\0"}
    rollout(run, "one", "# Title\n\n|a|\n|-|\n|**b**|", added("t.csv", 'x;y\n"1;5";2\n'), patch, files=files)
    page = page_of(run)

    assert page.xpath("//div[@class='prose']//td/strong/text()") == ["b"]
    rows = [[cell.text for cell in row] for row in page.xpath("//div[@class='sheet']//tr")]
    assert rows == [["x", "y"], ["1;5", "2"], ["item", "price"], ["lamp", "0.3"]]
    assert page.xpath("//pre[@class='diff']/span/@class") == ["file", "file", "hunk", "removed", "added"]
    assert base64.b64decode(page.find(".//img").get("src").partition(",")[2]) == picture
    assert "broken.xlsx , added It is in rollouts/one/candidate-1/1/result.tar" in section(page, "cases")


def test_outputs_share_the_room_of_the_page_and_say_where_the_rest_is(run, monkeypatch):
    monkeypatch.setattr(cases, "_FIRST_TRIES", 10_000)
    noise = Image.frombytes("L", (400, 400), random.Random(0).randbytes(160_000))
    files = {"noise.png": saved(lambda stream: noise.save(stream, "PNG"))}
    for name in "abcde":
        rollout(run, name, "word " * 5000, files=files)
    page = page_of(run)
    assert page.text_content().count("word") - page.find(".//style").text.count("word") < 2100
    assert section(page, "cases").count("The rest is in") == 5
    assert [len(source) < 14_000 for source in page.xpath("//img/@src")] == [True] * 5


def test_the_arms_of_a_folder_stand_side_by_side_with_failures_first(run):
    code = CaseCheck(name="test_length", by="code", status="passed")
    for name, status in {"case-10": "passed", "case-2": "passed", "weak": "failed"}.items():
        rollout(run, name, "Hi", arm="none", checks=[ruling("Polite."), ruling("True.", "failed")])
        rollout(run, name, "Hello", arm="new", checks=[code, ruling("Polite."), ruling("True.", status)])
    rollout(run, "weak", "For the request as it was before", arm="old", asked="-earlier")
    views = cases.case_views(run.path, {"none": "Without", "old": "Old", "new": "New"})

    assert [view.name for view in views] == ["weak", "case-2", "case-10"]
    assert [(column.label, len(column.tries)) for column in views[0].columns] == [
        ("Without", 1),
        ("Old", 0),
        ("New", 1),
    ]
    assert views[0].met_with_no_skill == {"Polite."}


def review_from(page, *filled):
    """As the page's script makes it: the blank document, with the fields of each form."""
    form, outputs = page.find(".//template/form"), []
    for fields in filled:
        form.fields = {"mark": "", "comment": "", **fields}
        outputs.append({name: value or "" for name, value in form.fields.items()})
    return json.dumps({**json.loads(page.get_element_by_id("review").get("data-blank")), "outputs": outputs})


@pytest.mark.thorough
def test_a_review_from_the_page_corrects_the_skill_and_is_paid_for_once(model, evolve, cli, tmp_path):
    skills, feedback = (
        (prose.skill("DELAY"), prose.skill("THANK", "DELAY")),
        done(add=f"\n- all: {prose.THANKS}"),
    )
    prose.script(model, *skills, first=prose.suite(prose.TRUE), feedback=feedback)
    first = evolve(prose.make(tmp_path / "replies"), rollouts=1, try_description=False)
    page = page_of(run := RunFolder(first.run_dir))

    assert "No skill 0% 0 of 2 0 of 2 none 0 of 2" in section(page, "comparison")
    assert "95% interval +100 to +100" in section(page, "comparison")
    assert (
        section(page, "spoiled").count("caught") == sum(each.caught for each in run.judge_trial().spoiled) > 0
    )
    calls = page.xpath("//h2[@id='cost']/following::tr/td[4]/text()")
    assert sum(map(int, calls)) == len(model.requests)
    held, other = page.xpath("//details[@class='case'][summary/span='held out']")
    name, place = held.findtext("summary/b"), held.xpath(".//@data-place")[-1]
    (file := tmp_path / "review.json").write_text(
        review_from(page, {"place": place, "mark": "bad", "comment": "Cold."})
    )
    before = len(model.requests)
    ran = cli("resume", run.path, "--review", file)

    assert (ran.exit_code, run.result().feedback[0].expectations) == (0, (prose.THANKS,))
    assert (
        f'On the case "{name}", try 1 with the skill\'s candidate 1 is bad. The comment: Cold.' in ran.stdout
    )
    assert [case.name for case in run.cases().cases if case.held_out] == [other.findtext("summary/b")]
    output = f"> > Your {name} is {prose.THINGS[name]} days late."
    told = {asked.role for asked in model.requests[before:] if output in "".join(asked.texts)}
    assert told == {"tester", "generator"}
    paid = len(model.requests)
    assert (coevo.resume(run.path, review=file), len(model.requests)) == (run.result(), paid)
    page = page_of(run)
    assert prose.THANKS in section(page, "expectations")
    assert words(page.find(".//div[@class='arms']")).count("Rulings by a model") == 3
