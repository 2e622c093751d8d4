import textwrap

import pytest
import skills_ref
import yaml
from hypothesis import given
from hypothesis import strategies as st

from coevo.skill import frontmatter


def with_header(lines):
    return f"---\nname: sums\n{lines}\n---\nBody\n"


@given(st.lists(st.text("ab:#-,[]{}*&!%@`'\"é😀", min_size=1, max_size=5), max_size=12), st.integers(5, 40))
def test_plain_text_is_never_cut_wherever_it_is_wrapped(words, width):
    text = " ".join(["Use", *words])
    wrapped = "\n  ".join(textwrap.wrap(text, width, break_on_hyphens=False))
    assert frontmatter.parse(with_header(f"description: {wrapped}"), "").header["description"] == text


@given(st.text("a -:#'\"\n\t\\\x85\u2028é", min_size=1).filter(str.strip))
def test_what_is_written_reads_back_the_same_in_the_reference_loader(text):
    header = {"name": "no", "description": text, "metadata": {"version": "1.10"}}
    written = frontmatter.render(header) + "\nBody\n"
    assert skills_ref.parser.parse_frontmatter(written) == (header, "Body")
    assert frontmatter.parse(written, "") == frontmatter.Document(header, "Body", (), written[4:-9])


@pytest.mark.parametrize(
    "lines",
    [
        "name: Old  # a remark\ndescription: >\n  Folded\n  text.\n\n# why\nfast: true\nn: 010\n",
        "fast: true\n'description': |-\n  One.\nhooks:\n  name: inner\nn: 010\n",
        "  description: Indented.\n  fast: true\n  n: 010\n",
        "{description: In braces, fast: true, n: 010}\n",
        "name:\nfast: true\nn: 010\ndescription: a --- b\n",
    ],
)
@given(description=st.text("a ,-:#'}\"\né", min_size=1).filter(str.strip).map(lambda text: f"New {text}"))
def test_a_new_name_and_description_leave_every_other_key_as_it_was(lines, description):
    source = frontmatter.parse(f"---\n{lines}---\n", "").source
    restated = frontmatter.restated(source, "new", description)[4:-3]
    assert yaml.safe_load(restated) == yaml.safe_load(lines) | {"name": "new", "description": description}
    assert ("n: 010" in restated, restated.count("# why")) == (True, lines.count("# why"))
