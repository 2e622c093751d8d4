"""Work out final grades and write them to a workbook.

The catches:

1. Missing work has no row, and one enrolled student has no rows at all. It still scores zero.
2. Marks are listed as they were given, so a student's last row is not always their latest submission.
3. A few minutes late is a whole day late, while work that arrives on the deadline is on time. Deadlines are
   in local time and submissions in UTC.
4. Ids have leading zeros, which a cell loses if it holds a number.
"""

import csv
import math
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from statistics import mean

from openpyxl import Workbook

WEIGHTS = {"quiz": Fraction(20, 100), "homework": Fraction(40, 100), "exam": Fraction(40, 100)}
LETTERS = {"A": 90, "B": 80, "C": 70, "D": 60, "F": 0}
PERCENT_PER_DAY_LATE = 10

Row = dict[str, str]


def read_rows(name: str) -> list[Row]:
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def by_assessment(rows: list[Row], student: str) -> dict[str, Row]:
    """Return the student's last row for each assessment."""
    return {row["assessment_id"]: row for row in rows if row["student_id"] == student}


def oldest_first(submissions: list[Row]) -> list[Row]:
    return sorted(submissions, key=lambda row: datetime.fromisoformat(row["submitted"]))


def days_late(delay: timedelta) -> int:
    return max(0, math.ceil(delay / timedelta(days=1)))


def percentage(assessment: Row, submission: Row | None, allowance: Row) -> Fraction:
    if submission is None:
        return Fraction(0)
    deadline = datetime.fromisoformat(allowance.get("new_deadline") or assessment["deadline"])
    penalty = PERCENT_PER_DAY_LATE * days_late(datetime.fromisoformat(submission["submitted"]) - deadline)
    return max(Fraction(0), 100 * Fraction(submission["points"]) / int(assessment["max_points"]) - penalty)


def marks(assessments: list[Row], submissions: dict[str, Row], allowances: dict[str, Row]) -> list[float]:
    """Return one student's mark in each category, and then the total."""
    scores: dict[str, list[Fraction]] = {category: [] for category in WEIGHTS}
    for assessment in assessments:
        key = assessment["assessment_id"]
        allowance = allowances.get(key, {})
        if allowance.get("kind") != "excused":
            scores[assessment["category"]].append(percentage(assessment, submissions.get(key), allowance))
    scores["quiz"].remove(min(scores["quiz"]))
    means = {category: mean(values) for category, values in scores.items()}
    total = sum(WEIGHTS[category] * mark for category, mark in means.items())
    return [math.floor(10 * mark + Fraction(1, 2)) / 10 for mark in (*means.values(), total)]


def students() -> list[str]:
    return sorted(row["student_id"] for row in read_rows("roster.csv") if row["status"] == "enrolled")


def main() -> None:
    assessments = read_rows("assessments.csv")
    submissions = oldest_first(read_rows("submissions.csv"))
    allowances = read_rows("allowances.csv")

    book = Workbook()
    book.properties.creator = None
    grades = book.active
    grades.title = "Grades"
    grades.append(["student_id", "quizzes", "homework", "exam", "total", "letter"])
    letters = []
    for student in students():
        figures = marks(assessments, by_assessment(submissions, student), by_assessment(allowances, student))
        letters.append(next(letter for letter, lowest in LETTERS.items() if figures[-1] >= lowest))
        grades.append([student, *figures, letters[-1]])
        for cell in grades[grades.max_row][1:-1]:
            cell.number_format = "0.0"

    summary = book.create_sheet("Summary")
    summary.append(["letter", "students"])
    for letter in LETTERS:
        summary.append([letter, letters.count(letter)])
    book.save("gradebook.xlsx")


if __name__ == "__main__":
    main()
