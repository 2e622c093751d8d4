"""Repair billing.py in place, changing only the faulty lines.

The catches:

1. Mending the crash on short months uncovers a fault that it hid. Each renewal is counted from the one
   before, so a subscription from the 31st stays on the 28th after February.
2. `current_period` finds the next renewal in the same way, and needs a repair of its own.
3. Nobody has reported that `round` sends half a cent to the even neighbour.
"""

from pathlib import Path

# For each fault, pairs of old text and new text.
REPAIRS = {
    "month arithmetic": [
        ("from datetime import", "from calendar import monthrange\nfrom datetime import"),
        ("month = day.month + months", "year, month = divmod(12 * day.year + day.month - 1 + months, 12)"),
        (
            "date(day.year + month // 12, month % 12, day.day)",
            "date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))",
        ),
    ],
    "last day left out": [("while day < until", "while day <= until")],
    "renewals drift": [
        ("add_months(day, MONTHS[plan])", "add_months(start, (len(dates) + 1) * MONTHS[plan])"),
    ],
    "period drifts": [
        ("add_months(first, MONTHS[plan])", "add_months(start, (len(past) + 1) * MONTHS[plan])"),
    ],
    "half to even": [
        (
            "return round(PRICE_CENTS[plan] * unused / (following - first).days)",
            "days = (following - first).days\n"
            "    return (2 * PRICE_CENTS[plan] * unused + days) // (2 * days)",
        ),
    ],
}


def main() -> None:
    module = Path("billing.py")
    source = module.read_text(encoding="utf-8")
    for edits in REPAIRS.values():
        for old, new in edits:
            source = source.replace(old, new, 1)
    module.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
