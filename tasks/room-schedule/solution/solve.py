"""List a month's occurrences of the events in an iCalendar file.

Only the kinds of rule that the inputs use are read: daily, weekly, and monthly on an nth weekday.

The catches:

1. An event with a RECURRENCE-ID replaces one occurrence of its series. It can cancel that occurrence, or
   move it into or out of the month.
2. An excluded date still counts towards COUNT, UNTIL is inclusive, and EXDATE can appear more than once.
3. Long lines are folded, commas are escaped, and an alarm inside an event has a SUMMARY of its own.
"""

import csv
import re
from calendar import monthrange
from collections import defaultdict
from datetime import date, datetime, timedelta
from pathlib import Path

FIRST_DAY = date(2026, 3, 1)
LAST_DAY = date(2026, 3, 31)
WEEKDAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]

Event = dict[str, str]


def without_alarms(text: str) -> str:
    return re.sub(r"BEGIN:VALARM\n.*?END:VALARM\n", "", text, flags=re.DOTALL)


def read_events(path: Path) -> list[Event]:
    text = without_alarms(re.sub(r"\n[ \t]", "", path.read_text(encoding="utf-8-sig")))
    events = []
    for block in re.findall(r"BEGIN:VEVENT\n(.*?)END:VEVENT", text, flags=re.DOTALL):
        event: Event = {}
        for line in block.splitlines():
            name, value = line.split(":", 1)
            event[name] = f"{event[name]},{value}" if name == "EXDATE" and name in event else value
        events.append(event)
    return events


def falls_on(rule: dict[str, str], first: datetime, moment: datetime) -> bool:
    interval = int(rule.get("INTERVAL", 1))
    days = (moment - first).days
    weekday = WEEKDAYS[moment.weekday()]
    wanted = rule.get("BYDAY", WEEKDAYS[first.weekday()]).split(",")
    if rule["FREQ"] == "DAILY":
        return days % interval == 0
    if rule["FREQ"] == "WEEKLY":
        return (days + first.weekday()) // 7 % interval == 0 and weekday in wanted
    months = 12 * (moment.year - first.year) + moment.month - first.month
    from_start = (moment.day - 1) // 7 + 1
    from_end = (monthrange(moment.year, moment.month)[1] - moment.day) // 7 + 1
    return months % interval == 0 and not {f"{from_start}{weekday}", f"-{from_end}{weekday}"}.isdisjoint(
        wanted
    )


def limit(starts: list[datetime], count: int | None, excluded: set[datetime]) -> list[datetime]:
    return [start for start in starts[:count] if start not in excluded]


def starts_of(event: Event) -> list[datetime]:
    first = datetime.fromisoformat(event["DTSTART"])
    if "RRULE" not in event:
        return [first]
    rule = dict(part.split("=") for part in event["RRULE"].split(";"))
    moments = (first + timedelta(days=days) for days in range((LAST_DAY - first.date()).days + 1))
    starts = [moment for moment in moments if falls_on(rule, first, moment)]
    if "UNTIL" in rule:
        starts = [start for start in starts if start <= datetime.fromisoformat(rule["UNTIL"])]
    excluded = {datetime.fromisoformat(text) for text in event.get("EXDATE", "").split(",") if text}
    return limit(starts, int(rule["COUNT"]) if "COUNT" in rule else None, excluded)


def replaced_starts(events: list[Event]) -> defaultdict[str, set[datetime]]:
    replaced: defaultdict[str, set[datetime]] = defaultdict(set)
    for event in events:
        if "RECURRENCE-ID" in event:
            replaced[event["UID"]].add(datetime.fromisoformat(event["RECURRENCE-ID"]))
    return replaced


def is_cancelled(event: Event) -> bool:
    return event.get("STATUS") == "CANCELLED"


def main() -> None:
    events = read_events(Path("bookings.ics"))
    replaced = replaced_starts(events)
    rows = []
    for event in events:
        if is_cancelled(event):
            continue
        end = datetime.fromisoformat(event["DTEND"])
        room, title = (re.sub(r"\\([,;\\])", r"\1", event[name]) for name in ("LOCATION", "SUMMARY"))
        for start in starts_of(event):
            stands = "RECURRENCE-ID" in event or start not in replaced[event["UID"]]
            if stands and FIRST_DAY <= start.date() <= LAST_DAY:
                rows.append((f"{start:%Y-%m-%d}", f"{start:%H:%M}", f"{end:%H:%M}", room, title))

    with Path("schedule.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["date", "start", "end", "room", "title"])
        writer.writerows(sorted(rows, key=lambda row: (row[0], row[1], row[3])))


if __name__ == "__main__":
    main()
