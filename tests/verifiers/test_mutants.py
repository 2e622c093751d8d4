import ast
import csv
import io
import json
import re
import zipfile
from datetime import date
from decimal import Decimal
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_verifiers.mutants import MAX_READ_BYTES, gross_mutations, mutants
from coevo_verifiers.normal_form import canonical

TABLE = b'\xef\xbb\xbfid,name,total,paid\r\n007,"Ng, A",12.50,true\r\n008,Jos\xe9,0.00,false\r\n009,Al,3,true'
SOURCE = b'''"""Pays 10."""
def pay(\xc3\xa9: "int" = 5):  # at most 99
    """Or 20."""
    if \xc3\xa9 < 0:
        raise ValueError("below 0")
    return (\xc3\xa9 * 2, "due", True)
'''

texts = st.text('ab1 ,"\n\\é', max_size=5)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e20, 1e20) | texts
values = st.recursive(scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(texts, v, max_size=3))


def altering(name, data, limit=200):
    return [mutant for mutant in mutants({name: data}, limit) if mutant.alters_content]


def workbook(*rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


def cells(data, **options):
    return list(openpyxl.load_workbook(io.BytesIO(data), **options).active.values)


@settings(max_examples=60)
@given(st.lists(values, min_size=1, max_size=3), st.sampled_from([None, 2]))
def test_json_mutants_are_well_formed_and_differ_in_value(items, indent):
    whole, lines = json.dumps(items, indent=indent), "\n".join(map(json.dumps, items))
    for mutant in altering("a.json", whole.encode(), 20):
        assert json.loads(mutant.data) != items, mutant.description
    for mutant in altering("a.jsonl", lines.encode(), 20):
        assert list(map(json.loads, mutant.data.splitlines())) != items, mutant.description


@settings(max_examples=60)
@given(st.lists(st.lists(texts | st.integers().map(str), min_size=3, max_size=3), min_size=1, max_size=4))
def test_csv_mutants_keep_the_header_and_the_width_and_differ_in_value(rows):
    csv.writer(out := io.StringIO()).writerows([["a", "b", "c"], *rows])
    data = out.getvalue().encode()
    found = altering("a.csv", data, 20)
    assert found
    for mutant in found:
        header, *body = filter(None, csv.reader(io.StringIO(mutant.data.decode()), strict=True))
        assert header == ["a", "b", "c"]
        assert {len(row) for row in body} <= {3}
        assert canonical("a.csv", mutant.data) != canonical("a.csv", data), mutant.description


@settings(max_examples=60)
@given(st.decimals(-(10**9), 10**9, places=2) | st.integers(), st.integers(0, 9))
def test_a_number_moves_beyond_any_tolerance_and_keeps_its_form(number, seed):
    (mutant,) = (m for m in mutants({"a.txt": f"{number}\n".encode()}, seed=seed) if m.kind == "number")
    old, new = Decimal(number), Decimal(mutant.data.decode())
    assert abs(new - old) >= max(abs(old) * 3 / 10, Decimal("0.25"))
    assert new.as_tuple().exponent == old.as_tuple().exponent


@settings(max_examples=60)
@given(
    st.sampled_from(["json", "jsonl", "csv", "py", "txt", "xml", "xlsx"]), st.binary() | texts.map(str.encode)
)
def test_any_bytes_under_any_name_can_be_damaged(suffix, data):
    files = {f"a.{suffix}": data}
    found = mutants(files)
    assert found
    assert all(mutant.data != data and mutant.description.isprintable() for mutant in found)
    assert all(damage and damage != files for damage in gross_mutations(files))


def test_a_description_says_all_that_changed():
    found = altering("a.csv", TABLE)
    assert {mutant.kind for mutant in found} == {"number", "text", "boolean", "swap", "drop", "repeat"}
    (number,) = (m for m in found if m.description.startswith("row 2, column total: 12.50 became "))
    assert number.data == TABLE.replace(b"12.50", number.description.split()[-1].encode())
    by_words = {mutant.description: mutant.data for mutant in found}
    assert by_words["row 4 (009,Al,3,true) was dropped"] == TABLE.removesuffix(b"\r\n009,Al,3,true")
    assert by_words["row 4 (009,Al,3,true) appears twice"] == TABLE + b"\r\n009,Al,3,true"
    assert by_words['row 2, column name: "Ng, A" became "Nx, A"'] == TABLE.replace(b"Ng", b"Nx")


def test_the_limit_is_spread_over_files_kinds_and_columns_by_the_seed():
    rows = "".join(f"{n},{n + 0.5},{n * 3},x{n}\n" for n in range(1, 200))
    files = {
        "big.csv": f"a,b,c,d\n{rows}".encode(),
        "small.json": b'{"n": 1, "ok": true}',
        "a.bin": b"\0\1\2",
    }
    found = mutants(files, 30)
    assert len(found) == 30
    assert {mutant.path for mutant in found[:3]} == set(files)
    big = [mutant for mutant in found if mutant.path == "big.csv"]
    assert {m.kind for m in big} == {"number", "text", "swap", "drop", "repeat", "empty", "remove"}
    assert {re.search(r"column (\w)", m.description)[1] for m in big if m.kind == "number"} == set("abc")
    assert found == mutants(dict(reversed(files.items())), 30) != mutants(files, 30, seed=1)


def test_python_is_damaged_only_where_it_runs():
    found = altering("a.py", SOURCE)
    assert sorted(m.description.split(": ")[1].split(" became")[0] for m in found) == sorted(
        ["5", '"<"', "0", '"*"', "2", '"due"', "True"]
    )
    assert len({ast.dump(ast.parse(source)) for source in [SOURCE, *(m.data for m in found)]}) == 8


def test_markup_stays_well_formed():
    page = b'<?xml version="1.0"?>\n<a n="1>2">\n<!-- 7 --><b>12 &amp; up</b>\n</a>'
    found = altering("a.xml", page)
    assert len(found) == 2
    assert all(ElementTree.fromstring(mutant.data)[0].text != "12 & up" for mutant in found)


def test_a_workbook_has_one_change_and_can_be_read_either_way():
    data = workbook(
        ["who", "n", "ok", "on"], ["A & B", 1.5, True, date(2025, 1, 2)], ["C", 7, False, date.max]
    )
    before, found = cells(data), altering("a.xlsx", data)
    assert {mutant.kind for mutant in found} == {"number", "text", "boolean", "drop", "repeat"}
    for mutant in found:
        after = cells(mutant.data)
        assert after == cells(mutant.data, read_only=True)
        if mutant.kind in ("drop", "repeat"):
            assert len(after) == {"drop": 2, "repeat": 4}[mutant.kind]
            assert set(after) <= set(before)
        else:
            assert sum(a != b for a, b in zip(sum(before, ()), sum(after, ()), strict=True)) == 1


def test_formulas_keep_their_stored_results():
    source, out = zipfile.ZipFile(io.BytesIO(workbook(["n", "twice"], [4, "=A2*2"]))), io.BytesIO()
    with zipfile.ZipFile(out, "w") as calculated:
        for name in source.namelist():
            calculated.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>8</v>", source.read(name)))
    (mutant,) = altering("a.xlsx", out.getvalue())
    assert cells(mutant.data, data_only=True)[1] == (int(mutant.description.split()[-1]), 8)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("big.csv", b"1,2\n" * MAX_READ_BYTES),
        ("big.json", b"[" + b"12, " * MAX_READ_BYTES + b"1]"),
        ("wide.csv", "a,b\r\n1,2\r\n".encode("utf-16")),
        ("cut.json", b'{"a": 1'),
        ("quote.csv", b'a,b\n"1,2\n'),
        ("bad.py", b"def (1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_size_encoding_and_bad_form_do_not_keep_content_from_being_altered(name, data):
    altered = altering(name, data, limit=5)
    assert altered
    assert all(mutant.data != data and abs(len(mutant.data) - len(data)) < 20 for mutant in altered)


def test_the_text_of_a_word_document_is_altered_and_its_markup_is_not():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", '<p size="12"><t>100</t></p>')
    (mutant,) = altering("letter.docx", out.getvalue())
    changed = zipfile.ZipFile(io.BytesIO(mutant.data)).read("word/document.xml").decode()
    assert re.fullmatch(r'<p size="12"><t>(?!100)\d+</t></p>', changed)


def test_a_utf_16_file_stays_in_its_encoding():
    texts = {mutant.data.decode("utf-16") for mutant in altering("a.csv", "k,v\né,1\n".encode("utf-16"))}
    assert "k,v\né,2\n" in texts


def test_a_workbook_that_is_too_large_to_read_is_altered_in_its_first_rows(monkeypatch):
    monkeypatch.setattr("coevo_verifiers.mutants.MAX_READ_BYTES", 0)
    (mutant,) = altering("a.xlsx", workbook(("k", "v"), ("x", 100)))
    assert cells(mutant.data)[1] == ("x", int(mutant.description.split()[-1])) != ("x", 100)


@pytest.mark.parametrize(("name", "data"), [("a.png", b"\x89PNG\0 12"), ("bad.xlsx", b"PK\3\4 12")])
def test_a_binary_file_gets_the_damage_that_fits_any_file(name, data):
    assert {mutant.kind for mutant in mutants({name: data})} == {"empty", "remove", "truncate"}


def test_gross_mutations_strike_all_the_files_that_they_fit():
    files = {"a.csv": b"k,v\nx,1\ny,2\n", "b.json": b'{"rows": [10, 20]}'}
    emptied, removed, numbers, words, dropped, repeated, reversed_, _ = gross_mutations(files)
    assert (emptied, removed) == (dict.fromkeys(files, b""), dict.fromkeys(files))
    assert {10, 20}.isdisjoint(json.loads(numbers["b.json"])["rows"])
    assert words == {"a.csv": b"k,v\nz,1\nx,2\n"}
    assert dropped == {"a.csv": b"k,v\ny,2\n", "b.json": b'{"rows": [20]}'}
    assert repeated["b.json"] == b'{"rows": [10, 20, 10, 20]}'
    assert reversed_["a.csv"] == b"k,v\ny,2\nx,1\n"
