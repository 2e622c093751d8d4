"""Reconcile bank downloads with the cash ledger.

The catches:

1. The downloads overlap, and the bank rewords a card payment once it settles, so the two copies of a
   transaction are not always equal rows.
2. Equal rows are not always copies. Some payments really were made twice in a day, and one was sent,
   returned and sent again, so that even its running balance repeats.
3. Some ledger entries were cancelled by a later entry, which says so only in its memo. Neither half of
   such a pair will ever reach the bank, so neither is outstanding.
"""

import csv
import json
import re
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

QUARTER_START = date(2025, 1, 1)
QUARTER_END = date(2025, 3, 31)


class Transaction(NamedTuple):
    day: date
    reference: str
    amount: Decimal
    balance: Decimal


class Entry(NamedTuple):
    day: date
    id: str
    reference: str
    amount: Decimal


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def read_download(path: Path) -> list[Transaction]:
    transactions = []
    for row in read_rows(path):
        day = datetime.strptime(row["Date"], "%d/%m/%Y").date()
        transactions.append(
            Transaction(day, row["Reference"], Decimal(row["Amount"]), Decimal(row["Balance"]))
        )
    return transactions


def merge(downloads: list[list[Transaction]]) -> list[Transaction]:
    """Take each day from the last download that has it."""
    days: dict[date, list[Transaction]] = {}
    for download in downloads:
        for day in {item.day for item in download}:
            days[day] = [item for item in download if item.day == day]
    return [item for day in sorted(days) for item in days[day]]


def read_bank(folder: Path) -> list[Transaction]:
    downloads = [read_download(path) for path in sorted(folder.glob("*.csv"))]
    return [item for item in merge(downloads) if QUARTER_START <= item.day <= QUARTER_END]


def find_reversal(memo: str) -> re.Match[str] | None:
    return re.match(r"Reverses (GL-\d+)", memo)


def read_ledger(path: Path) -> list[Entry]:
    """Return the entries that still stand, oldest first."""
    entries: dict[str, Entry] = {}
    for row in read_rows(path):
        reversal = find_reversal(row["memo"])
        if reversal:
            del entries[reversal[1]]
            continue
        amount = Decimal(row["debit"] or 0) - Decimal(row["credit"] or 0)
        entry = Entry(date.fromisoformat(row["date"]), row["entry_id"], row["reference"], amount)
        entries[entry.id] = entry
    return sorted(entries.values())


def unmatched(items: list[Transaction] | list[Entry], others: list[Transaction] | list[Entry]) -> list[int]:
    """Return the positions of the items left over when each of the others takes its oldest match."""
    available = Counter((other.reference, other.amount) for other in others)
    left = []
    for position, item in enumerate(items):
        available[item.reference, item.amount] -= 1
        if available[item.reference, item.amount] < 0:
            left.append(position)
    return left


def main() -> None:
    bank = read_bank(Path("bank"))
    ledger = read_ledger(Path("ledger.csv"))
    unbooked = [bank[position] for position in unmatched(bank, ledger)]
    report = {
        "bank_transactions": len(bank),
        "closing_bank_balance": float(bank[-1].balance),
        "unbooked": [
            {"date": item.day.isoformat(), "reference": item.reference, "amount": float(item.amount)}
            for item in unbooked
        ],
        "outstanding": [ledger[position].id for position in unmatched(ledger, bank)],
    }
    Path("reconciliation.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
