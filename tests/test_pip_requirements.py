import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.files import File
from coevo.pip_requirements import RequirementError, declared, parse_requirements

requirements = st.builds(
    "{}{}{}".format,
    st.sampled_from(["numpy", "scikit-learn", "ruamel.yaml", "Pillow"]),
    st.sampled_from(["", "[extra]"]),
    st.sampled_from(["", ">=1.2", "==2.*", '; python_version < "3.12"']),
)


def script(body, newline="\n"):
    return File(
        f"#!/usr/bin/env python3\n# /// script\n#\n# {body}\n# ///\nx = 1\n".replace("\n", newline).encode()
    )


@given(st.lists(requirements), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_a_list_and_a_header_declare_the_same_however_they_are_saved(lines, newline, encoding):
    listed = newline.join(["# needs", "", *(f" {line}  # why" for line in lines)]).encode(encoding)
    header = script(f"dependencies = {json.dumps(lines)}", newline)
    assert declared({"requirements.txt": File(listed)}) == tuple(sorted(set(lines)))
    assert declared({"scripts/run.py": header}) == tuple(sorted(set(lines)))


@given(st.text("ab1 -.@/:#=<[];\n\\") | st.text())
def test_any_text_is_refused_or_gives_plain_requirements_that_read_back(text):
    with suppress(RequirementError):
        found = parse_requirements(text, "list")
        assert all(line[0].isalnum() for line in found)
        assert parse_requirements("\n".join(found), "list") == found


@pytest.mark.parametrize(
    "line",
    ["-r other.txt", "--index-url x", "./folder", "a @ file:///a.whl", "a.whl", "a.tar.bz2", "a.TGZ", "a b"],
)
def test_an_option_a_path_or_an_address_is_refused_with_its_line(line):
    with pytest.raises(RequirementError, match=r"requirements\.txt, line 2"):
        declared({"requirements.txt": File(f"numpy\n{line}".encode())})


@pytest.mark.parametrize("value", ["[", '"numpy"', "[1]", '["-e ."]'])
def test_a_faulty_header_names_its_script(value):
    with pytest.raises(RequirementError, match=r"run\.py"):
        declared({"run.py": script(f"dependencies = {value}")})


def test_only_scripts_have_headers():
    header = script('dependencies = ["numpy"]')
    assert declared({"SKILL.md": header, "run.py": script('requires-python = ">=3.9"')}) == ()
    assert declared({"run": File(header.data, executable=True)}) == ("numpy",)


def test_a_long_header_that_is_never_closed_declares_nothing():
    assert declared({"run.py": File(b"# /// script\r\n" + b"# text\r\n" * 200)}) == ()
