"""Expected files, as spreadsheet programs save them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_verifiers.expected_files import MAX_DIFF_LINES, difference, readings, text_of
from coevo_verifiers.normal_form import canonical

CLEAN = 'town,rent\n"Köln, Süd",1234.5\nŒuf,-7\n'
SAVED = [
    'town,rent,,\r\n"Köln, Süd",1234.5,,\r\n,,,\r\nŒuf,-7,,\r\n,,,\r\n',
    "town;rent\r\nKöln, Süd;1234,5\r\nŒuf;-7\r\n;\r\n",
    "town;rent;\nKöln, Süd;1.234,50;\nŒuf;-7,00;\n",
    "town\trent\r\nKöln, Süd\t1234.5\r\nŒuf\t-7\r\n",
    "sep=|\r\ntown|rent\r\nKöln, Süd|1234,5\r\nŒuf|-7\r\n",
    'town,rent\r\n"Köln, Süd","1,234.50"\r\nŒuf,-7.00\r\n',
    "town;rent\nKöln, Süd;1,234.50\nŒuf;-7\n",
    "town\trent\nKöln, Süd\t1'234.50\nŒuf\t-7\n",
    'town , rent\n  "Köln, Süd" ,  "1,234.50 "\nŒuf , -7\n',
    "town      ;     rent\nKöln, Süd ; 1.234,50\nŒuf       ;       -7\n",
]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", SAVED)
def test_a_saved_table_is_the_clean_one_and_no_other(text, encoding):
    saved = text.encode(encoding)
    assert difference("a.csv", saved, CLEAN.encode()) is None
    assert canonical("a.csv", readings("a.csv", saved)[-1]) == CLEAN.encode()
    for right, wrong in [("1234.5", "12345"), ("-7", "7"), ("ö", "o"), ("Œuf,-7\n", "")]:
        assert difference("a.csv", saved, CLEAN.replace(right, wrong).encode())


@pytest.mark.parametrize(
    ("saved", "made"),
    [
        (b"rent\r\n1,5\r\n2\r\n", b"rent\n1.5\n2\n"),
        (b"a;1,5\nb;2,5\n", b"a,1.5\nb,2.5\n"),
        (b"k;v\na;1,5\n;\n", b"k;v\na;1,5\n"),
        (b"code;rent\n1.250.300;2,5\n", b"code,rent\n1.250.300,2.5\n"),
        (b"rooms;rent\n1.250;2,5\n", b"rooms,rent\n1250,2.5\n"),
        (b'k,v\na,"1,234"\nb,"12,34,567"\n', b"k,v\na,1234\nb,1234567\n"),
        (b"k\tv\na\t1,234\nb\t0.5\n", b"k,v\na,1234\nb,0.5\n"),
        (b'k, v\na, "1,234.50"\n', b'k,v\na,"1,234.50"\n'),
        (b"k; v\na; 1,5\n", b"k;v\na;1,5\n"),
        (b'ids,v\n"1,2","1,000.5"\n"100,200",2\n', b'ids,v\n"1,2",1000.5\n"100,200",2\n'),
        ("k;v\ne\u0301;1,5\n".encode(), "k,v\ne\u0301,1.5\n".encode()),
        ("k,v\r\na,1.0\r\n".encode("utf-16"), "k,v\na,1\n".encode("utf-16")),
    ],
)
def test_other_right_outputs(saved, made):
    assert difference("a.csv", saved, made) is None


@pytest.mark.parametrize("made", [b"k;v\n\xc3\xa9;1\n", b"k,v\n\xe9,1\n", b"k,v,\n\xc3\xa9,1,\n"])
def test_an_output_gets_no_such_allowance(made):
    assert difference("a.csv", "k,v\né,1\n".encode(), made)


@pytest.mark.parametrize(
    ("saved", "made"),
    [
        (b'k,v\na,"1,234"\n', b"k,v\na,1.234\n"),
        (b"k;v\na;1,234\n", b"k,v\na,1234\n"),
        (b'k,v\na,"1,5"\nb,"1,234"\n', b'k,v\na,"1,5"\nb,1234\n'),
        (b'k,v\na,"12,34.5"\n', b"k,v\na,1234.5\n"),
        (b'k,v\na,"0,125"\n', b"k,v\na,125\n"),
        (b"k, v\na b, 1\n", b"k,v\nab,1\n"),
        (b"k,v\na,1234.5\n", b'k,v\na,"1,234.5"\n'),
        (b"k,v\na,1\n", b"k, v\na, 1\n"),
    ],
)
def test_cleaning_makes_no_wrong_output_right(saved, made):
    assert difference("a.csv", saved, made)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.txt"])
def test_decomposed_letters_are_the_composed_ones_and_no_others(name):
    saved = '"Ko\u0308ln x\u00b2"'.encode()
    assert difference(name, saved, '"Köln x²"'.encode()) is None
    assert difference(name, saved, '"Koln x²"'.encode())
    assert difference(name, saved, '"Köln x2"'.encode())


def test_json_may_be_in_utf_16():
    assert difference("a.json", '{"é": 1.0}'.encode("utf-16"), b'{"\\u00e9":1}') is None


def test_a_difference_shows_only_the_wrong_value():
    lines = difference("a.csv", "k;v\na;1,5\nb;2\n;\n".encode("utf-16"), b"k,v\na,1.5\nb,3\n").split("\n")
    assert lines[3:] == [" k,v", " a,1.5", "-b,2", "+b,3"]


def test_the_form_that_seals_hash_keeps_how_a_file_was_saved():
    assert canonical("a.csv", b"k;v\r\n\xe9;1,5\r\n,\r\n") == b"k;v\n\xe9;1,5\n,\n"


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.text('aé,;"', min_size=1), st.decimals(-9999, 9999, places=2)), max_size=4),
    st.sampled_from(",;\t"),
    st.integers(0, 2),
)
def test_any_table_survives_being_saved(rows, separator, padding):
    def written(rows, separator):
        csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
        return out.getvalue()

    local = [(key, str(value).replace(".", "," if separator == ";" else ".")) for key, value in rows]
    saved = written([[*row, *[""] * padding] for row in [("k", "v"), *local, ("", "")]], separator)
    assert difference("a.csv", saved.encode("cp1252"), written([("k", "v"), *rows], ",").encode()) is None


def test_a_difference_points_at_the_line():
    lines = b"".join(b"%d\n" % n for n in range(1, 5000))
    assert difference("a.txt", lines, lines.replace(b"\n3000\n", b"\nx\n")) == (
        "--- expected a.txt\n+++ actual a.txt\n@@ -2998,5 +2998,5 @@\n 2998\n 2999\n-3000\n+x\n 3001\n 3002"
    )
    assert difference("a.txt", lines, None) == "a.txt is missing."


def test_a_difference_is_short_however_much_differs():
    many = difference("a.txt", b"a\n" * 50_000, b"b\n" * 40_000)
    assert len(many.splitlines()) == MAX_DIFF_LINES + 3
    assert "- has 50000 lines and + has 40000" in many
    wide = difference("a.txt", b"a" * 9000 + b"RIGHT" + b"a" * 9000, b"a" * 9000 + b"WRONG" + b"a" * 9000)
    assert len(wide) < 600
    assert "WRONG" in wide


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a\n£5\n", "é", "Größe;Maß\r\n1;2\r\n", "Muñoz, “Søren”, €5\n" * 900])
def test_text_is_read_however_it_was_saved(text, encoding):
    assert text_of(text.encode(encoding)) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert text_of(text.encode()) == text


def test_a_binary_file_has_no_text():
    assert text_of(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR") is None
