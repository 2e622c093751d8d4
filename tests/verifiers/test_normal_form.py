import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_verifiers.expected_files import difference
from coevo_verifiers.normal_form import canonical, differing
from tests.verifiers.test_mutants import values, workbook


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("a.txt", b"a\nb\n", b"\xef\xbb\xbfa \t\r\nb\r\n\r\n"),
        ("a.JSON", b'{"a": [1.50, 100, 0], "b": "\\u00e9"}', b'{"b":"\xc3\xa9",\r\n"a":[15e-1,1E2,-0.0]}'),
        ("a.jsonl", b'{"a": 1, "b": 2}\n[]\n', b'{"b":2.0,"a":1}\n\n[ ]'),
        ("a.csv", b'k,v\n"a,b",1.5\n', b'"k","v"\r\n"a,b","+1.50"\r\n\r\n'),
        ("a.tsv", b"k\tv\n1\t\n", b'"k"\tv\n1.0\t""'),
        ("a.json", b"{cut\n", b"{cut"),
    ],
)
def test_spelling_makes_no_difference(name, one, other):
    assert canonical(name, one) == canonical(name, other)
    assert difference(name, one, other) is None


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("a.txt", b"a\n\nb", b"a\nb"),
        ("a.txt", b"caf\xe9", b"caf\xe8"),
        ("a.json", b"[1, 2]", b"[2, 1]"),
        ("a.json", b"1", b'"1"'),
        ("a.json", b"1", b"true"),
        ("a.json", b"1" * 50 + b"1", b"1" * 50 + b"2"),
        ("a.json", b"1e999999999", b"1e99999999999999999999"),
        ("a.csv", b"id\n007\n", b"id\n7\n"),
        ("a.csv", b"k\n1\n2\n", b"k\n2\n1\n"),
        ("a.bin", b"\0a\n", b"\0a\r\n"),
        ("a.csv", b"a\n", b"\0"),
    ],
)
def test_a_change_of_meaning_does(name, one, other):
    assert canonical(name, one) != canonical(name, other)
    assert difference(name, one, other).encode()


def test_workbooks_are_compared_by_their_cells():
    book = workbook(["n", 0.3], [], [2, "=A3"])
    assert difference("a.xlsx", book, workbook(["n", 0.1 + 0.2, None], [], [2.0, "=A3"], [""])) is None
    assert '+"2","=A3"' in difference("a.xlsx", book, workbook(["n", 0.3], [], ["2", "=A3"]))
    assert '+2,"=B1"' in difference("a.xlsx", book, workbook(["n", 0.3], [], [2, "=B1"]))
    assert "cannot be read" in difference("a.xlsx", book, b"n,0.3")


@settings(max_examples=50)
@given(values)
def test_the_normal_form_of_json_keeps_its_value_and_is_stable(value):
    form = canonical("a.json", json.dumps(value).encode())
    assert json.loads(form, parse_int=float) == json.loads(json.dumps(value), parse_int=float)
    assert canonical("a.json", form) == form


@settings(max_examples=100)
@given(
    st.sampled_from(["a.txt", "a.csv", "a.json"]), *[st.text('1.0,"a \r\n', max_size=6).map(str.encode)] * 2
)
def test_files_with_one_normal_form_have_no_difference(name, one, other):
    are_alike = canonical(name, one) == canonical(name, other)
    assert (difference(name, one, other, as_saved=True) is None) == are_alike
    assert difference(name, one, other) is None or not are_alike


def document(text, year):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml", (year, 1, 1, 0, 0, 0)), text)
        archive.writestr("docProps/core.xml", f"created in {year}")
    return out.getvalue()


def test_the_dates_in_an_archive_are_no_part_of_its_content():
    def files(text, year):
        return {"a.docx": document(text, year), "b.gz": gzip.compress(text.encode(), mtime=year)}

    assert differing(files("due: 12", 2020), files("due: 12", 2021)) == []
    assert differing(files("due: 12", 2020), files("due: 13", 2020)) == ["a.docx", "b.gz"]


def test_a_file_that_only_one_run_made_differs():
    assert differing({"a": b"", "b": b"1"}, {"b": b"1\r\n", "c": b""}) == ["a", "c"]
