import json
from pathlib import Path

import pytest
from openpyxl import load_workbook


@pytest.fixture
def book():
    return load_workbook("gradebook.xlsx")


@pytest.fixture
def expected():
    return json.loads((Path(__file__).parent / "expected.json").read_text(encoding="utf-8"))


def filled_rows(sheet):
    return [list(row) for row in sheet.values if any(value is not None for value in row)]


def test_has_the_two_sheets(book):
    assert book.sheetnames == ["Grades", "Summary"]


@pytest.mark.parametrize("sheet", ["Grades", "Summary"])
def test_has_the_header(book, expected, sheet):
    assert [cell.value for cell in book[sheet][1]] == expected[sheet][0]


def test_lists_the_enrolled_students_in_order(book, expected):
    assert [row[0] for row in filled_rows(book["Grades"])] == [row[0] for row in expected["Grades"]]


def test_gives_the_marks_and_letters(book, expected):
    assert filled_rows(book["Grades"]) == [pytest.approx(row, abs=1e-6) for row in expected["Grades"]]


def test_shows_the_marks_to_one_decimal_place(book, expected):
    marks = book["Grades"][f"B2:E{len(expected['Grades'])}"]
    assert {cell.number_format for row in marks for cell in row} == {"0.0"}


def test_counts_the_letters(book, expected):
    assert filled_rows(book["Summary"]) == expected["Summary"]
