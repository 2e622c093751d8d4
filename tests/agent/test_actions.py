import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.agent.actions import Actions, Look, Run, Write, parse
from coevo.agent.blocks import RefusedError


def test_blocks_are_read_in_order_and_prose_and_other_blocks_are_named():
    reply = "First:\n```bash\nls\n```\n```json\n{}\n```\n```scripts/a.py\nx = 1\n```\n```done\nname: a\n```"
    assert parse(reply) == Actions(
        (Run("ls\n"), Write("scripts/a.py", "x = 1\n")), "name: a\n", ("the block `json`",)
    )


@pytest.mark.parametrize("label", ["a/b.py", "python a/b.py", "python:a/b.py", 'python title="a/b.py"'])
def test_a_path_may_follow_a_language(label):
    assert parse(f"```{label}\r\nx\r\n```").steps == (Write("a/b.py", "x\n"),)


def test_a_longer_fence_holds_shorter_ones():
    assert parse("````SKILL.md\n```bash\nls\n```\n````").steps == (Write("SKILL.md", "```bash\nls\n```\n"),)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("No block at all.", "no `bash` block"),
        ("```a.py\nx = 1\n", "never closed"),
        ("```SKILL.md\n```bash\nls\n```\nrest\n```", "longer fence"),
    ],
)
def test_a_reply_that_would_be_misread_is_refused(reply, cause):
    with pytest.raises(RefusedError, match=cause):
        parse(reply)


@given(st.lists(st.text(" \tab#>-*<&\\é`", max_size=8).filter(lambda line: "`````" not in line), max_size=5))
def test_a_files_content_arrives_unchanged(lines):
    content = "".join(f"{line}\n" for line in lines)
    assert parse(f"`````a.txt\n{content}`````").steps == (Write("a.txt", content),)


@pytest.mark.parametrize(
    ("reply", "looks"),
    [
        (
            "```look\r\nmy page 1.png\r\n\r\n'a b.pdf', Page 12 \r\n```",
            [("my page 1.png", 1), ("a b.pdf", 12)],
        ),
        ("```look\na.pdf\npage: 2\n```", [("a.pdf", 2)]),
        ("```look a.pdf#page=3\n```", [("a.pdf", 3)]),
    ],
)
def test_a_look_names_files_and_pages_and_never_writes_one(reply, looks):
    assert parse(reply).steps == tuple(Look(*look) for look in looks)


@pytest.mark.parametrize(
    ("label", "path"),
    [
        *((name, name) for name in ("Makefile", "Dockerfile", ".gitignore", "./run", "LICENSE", "bash.sh")),
        *((name, name) for name in ("my notes.md", "docs/style guide.md", "old docs/a (2).md", "é.txt")),
        ("search results.md", "search results.md"),
        ("make Makefile", "Makefile"),
        ("markdown docs/style guide.md", "docs/style guide.md"),
        ("tsv rates.tsv", "rates.tsv"),
        ("bash bin/go.sh", "bin/go.sh"),
        ("file: .env.example", ".env.example"),
        ('python title="a b.py" linenums=1', "a b.py"),
        ("bin/go.py (updated)", "bin/go.py"),
    ],
)
def test_a_label_names_its_file_whole(label, path):
    assert parse(f"```{label}\nx\n```").steps == (Write(path, "x\n"),)


@pytest.mark.parametrize(
    "label",
    ["python", "Python", "python3.12", "dockerfile", "a.py b.py", "bash cat a.txt", "bash ls", "out/"],
)
def test_a_block_that_asks_for_nothing_certain_is_named(label):
    actions = parse(f"```{label}\nx\n```\n```done\n```")
    assert actions.steps == ()
    assert f"`{label}`" in actions.notice
    with pytest.raises(RefusedError, match=f"`{label}`"):
        parse(f"```{label}\nx\n```")


def test_words_in_the_label_of_a_search_or_of_done_are_kept():
    actions = parse("```search leap years\n```\n```done summary: wrote a.txt\nnote: b\n```")
    assert [step.query for step in actions.steps] == ["leap years"]
    assert actions.done == "summary: wrote a.txt\nnote: b\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("```a.md\nSo:\n```\n1\n```\nrest\n```", "longer fence"),
        ("```bash\ncat >a <<E\n```\n1\n```\nE\n```", "longer fence"),
        ("```a.md\n```{r}\n1\n```\n```done\n```", "longer fence"),
        ("```done\na: 1\n```\n```done\nb: 2\n```", "two `done`"),
        ("So:\n\n    ```a.py\n    x\n    ```\n\n```done\n```", "not indented"),
        ("```bash ls```\n```done\n```", "line of its own"),
        ("Well.\n<think>\n```bash\nrm a\n```\n", "never closed"),
        ("```a.py\nx\n```\nIt drops the </think> tag.\n```done\n```", "unclear"),
        ("</think>" * 5000 + "\n```done\n```", "too many"),
    ],
    ids=lambda value: value[:30],
)
def test_a_reply_with_two_readings_is_refused(reply, cause):
    with pytest.raises(RefusedError, match=cause):
        parse(reply)


@pytest.mark.parametrize(
    "prose", ["It drops `<think>` and `</think>`.", "It drops <think> and </think> too."]
)
def test_prose_may_mention_the_tags(prose):
    assert parse(f"```bash\nls\n```\n{prose}\n```done\n```") == Actions((Run("ls\n"),), "")


LINES = ["text", "", "```", "````", "``` json", "```bash", "~~~", "  ```", "<think>", "</think>", "- item"]
CONTENTS = st.lists(st.sampled_from(LINES), max_size=5).map(lambda lines: "".join(f"{x}\n" for x in lines))
TAGS = [("<think>", "</think>"), ("", "</think>"), ("[THINK]", "[/THINK]"), ("<thinking>", "</thinking>")]


@given(st.lists(CONTENTS, min_size=1, max_size=3), st.sampled_from(TAGS), st.sampled_from(["", "\n", "\r\n"]))
def test_reasoning_is_never_run_and_files_that_mention_its_tags_arrive_whole(contents, tags, gap):
    writes = tuple(Write(f"{n}.md", content) for n, content in enumerate(contents))
    answer = "".join(f"`````{each.path}\n{each.content}`````\n" for each in writes)
    reasoning = f"{tags[0]}Maybe\n```bash\nrm a\n```\n```done\n```\n```python\n```\nNo.{gap}{tags[1]}{gap}"
    assert parse(reasoning + answer) == parse(answer) == Actions(writes, None)


@given(st.lists(st.tuples(st.sampled_from(["```", "```json", "````", "  ```", "~~~"]), st.booleans())))
def test_a_file_with_inner_blocks_arrives_whole_or_the_reply_is_refused(inner):
    blocks = (f"{start}\nsample\n{start.removesuffix('json')}\n" + "more\n" * more for start, more in inner)
    content = "# Title\n" + "".join(blocks)
    try:
        actions = parse(f"```a.md\n{content}```\n```done\n```")
    except RefusedError as refusal:
        actions = str(refusal)
    assert actions == Actions((Write("a.md", content),), "") or "longer fence" in actions


def test_a_reply_of_format_1_is_read_as_it_was_then():
    reply = "```a b.md\nx\n```\n</think>\n```Makefile\n```\n```done\n1\n```\n```done\n2\n```\n```\n"
    assert parse(reply, 1) == Actions((Write("b.md", "x\n"),), "2\n")


def test_no_recorded_reply_would_be_refused_or_read_otherwise_today():
    journals = Path(__file__).parents[2].glob("tasks/*/recording/journal.jsonl")
    replies = [
        json.loads(line)["reply"]["text"] for file in journals for line in file.read_bytes().splitlines()
    ]
    assert len(replies) > 100
    assert [parse(reply) for reply in replies] == [parse(reply, 1) for reply in replies]
