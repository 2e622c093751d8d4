"""results.json and results.csv: a row for each run, and the rates over them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from toolz import groupby

from coevo.runs.records import Outcome, Rate, Verdicts
from coevo.store import FORMAT, Record, Text

Ending = Outcome | Literal["refused", "capped", "error", "pending"]

_FORMULA = re.compile(r"[=+\-@\uff1d\uff0b\uff0d\uff20]")


class Row(Record):
    task: Text
    repeat: int
    category: Text | None = None
    outcome: Ending = "pending"
    reason: Text = ""
    rounds: int = 0
    """The first draft, and each revision."""
    oracle_calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    """In US dollars. None if only models with no known price answered."""
    seconds: float = 0
    run: Text | None = None
    """The run's folder, relative to the batch's."""
    verdicts: tuple[Verdicts, ...] = ()

    @property
    def passed(self) -> bool:
        return self.outcome in ("verified", "surrogate-only")


class BatchResults(Record):
    """Each pass rate is over all rows, and counts `verified` alone. None of them is that of a fresh rerun."""

    format: int = FORMAT
    oracle_tries: int
    verified_within_tries: Rate
    by_round: dict[int, Rate]
    by_oracle_call: dict[int, Rate]
    by_category: dict[str, Rate]
    suite_precision: Rate
    """Of the judged candidates that their suite passed, those that the oracle passed."""
    suite_recall: Rate
    """Of the candidates that the oracle passed, those that their suite passed."""
    outcomes: dict[Ending, int]
    refused: tuple[str, ...]
    capped: tuple[str, ...]
    tokens: int
    cost: float | None
    runs: tuple[Row, ...]


def summarise(rows: Sequence[Row], oracle_tries: int) -> BatchResults:
    def verified(these: Sequence[Row]) -> Rate:
        return Rate.among([row.outcome == "verified" for row in these])

    def so_far(spent: Sequence[int], most: int) -> dict[int, Rate]:
        won = [n if row.outcome == "verified" else most + 1 for row, n in zip(rows, spent, strict=True)]
        return {limit: Rate.among([n <= limit for n in won]) for limit in range(1, most + 1)}

    def tasks_that_are(ending: Ending) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.task for row in rows if row.outcome == ending))

    categories = groupby(lambda row: row.category or "(none)", rows)
    judged = [pair for row in rows for pair in row.verdicts if pair.suite is not None]
    rounds = [row.rounds for row in rows]
    return BatchResults(
        oracle_tries=oracle_tries,
        verified_within_tries=verified(rows),
        by_round=so_far(rounds, max(rounds, default=0)),
        by_oracle_call=so_far([row.oracle_calls for row in rows], oracle_tries),
        by_category={name: verified(categories[name]) for name in sorted(categories)},
        suite_precision=Rate.among([pair.oracle for pair in judged if pair.suite]),
        suite_recall=Rate.among([bool(pair.suite) for pair in judged if pair.oracle]),
        outcomes=Counter(row.outcome for row in rows),
        refused=tasks_that_are("refused"),
        capped=tasks_that_are("capped"),
        tokens=sum(row.tokens for row in rows),
        cost=total_cost([row.cost for row in rows]),
        runs=tuple(rows),
    )


def where_it_rises(so_far: Mapping[int, Rate]) -> dict[int, Rate]:
    """The others only repeat the one before."""
    return {
        n: rate for n, rate in so_far.items() if rate.count > (so_far[n - 1].count if n - 1 in so_far else 0)
    }


def as_csv(rows: Sequence[Row]) -> str:
    columns = [name for name in Row.model_fields if name != "verdicts"]
    # All text is quoted, since some spreadsheets split at semicolons too.
    writer = csv.writer(table := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(getattr(row, name)) for name in columns] for row in rows)
    return table.getvalue()


def total_cost(costs: Sequence[float | None]) -> float | None:
    return sum(cost or 0 for cost in costs) or (None if None in costs else 0)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in value).split())
    return f"'{text}" if _FORMULA.match(text) else text
