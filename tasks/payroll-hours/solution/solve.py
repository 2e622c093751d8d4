"""Turn clock punches into weekly regular and overtime minutes.

The catches:

1. A supervisor's correction is a new punch, further down the file, whose note names the punch that it
   replaces. One correction is itself corrected.
2. A badge is not a person. One employee changes badge, and a leaver's badge goes to a new starter.
3. The clocks go back during the night shift of 1 November, at two sites out of three. One break begins at
   01:47 and ends at 01:17, in the repeated hour, so only the recorded order tells which 01:17 is meant.
"""

import csv
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

FIRST_DAY = date(2025, 10, 13)
LAST_DAY = date(2025, 11, 9)
DAILY_LIMIT = 8 * 60
WEEKLY_LIMIT = 40 * 60

Row = dict[str, str]


def read_rows(name: str) -> list[Row]:
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def apply_corrections(punches: list[Row]) -> list[Row]:
    """Put each correction in the place of the punch it replaces, which keeps the order of events."""
    standing: list[Row] = []
    places: dict[str, int] = {}
    for punch in punches:
        correction = re.search(r"replaces (P\d+)", punch["note"])
        if correction:
            place = places[correction[1]]
            standing[place] = punch
        else:
            place = len(standing)
            standing.append(punch)
        places[punch["punch_id"]] = place
    return standing


def holder(badges: list[Row], badge: str, day: date) -> str:
    issues = [row for row in badges if row["badge"] == badge and date.fromisoformat(row["issued"]) <= day]
    return max(issues, key=lambda row: row["issued"])["employee_id"]


def to_instant(local: datetime, previous: datetime | None) -> datetime:
    """Read a clock time that occurs twice as the first one that follows the previous punch."""
    instant = local.astimezone(UTC)
    if previous is not None and instant < previous:
        return local.replace(fold=1).astimezone(UTC)
    return instant


def daily_minutes(
    punches: list[Row], badges: list[Row], zones: dict[str, ZoneInfo]
) -> Counter[tuple[str, date]]:
    minutes: Counter[tuple[str, date]] = Counter()
    shifts: dict[str, tuple[str, date]] = {}
    previous: dict[str, datetime] = {}
    for punch in punches:
        badge = punch["badge"]
        local = datetime.fromisoformat(punch["time"]).replace(tzinfo=zones[punch["site"]])
        instant = to_instant(local, previous.get(badge))
        if punch["kind"] == "IN":
            shifts[badge] = (holder(badges, badge, local.date()), local.date())
        elif punch["kind"] in {"BREAK_START", "OUT"}:
            minutes[shifts[badge]] += (instant - previous[badge]) // timedelta(minutes=1)
        previous[badge] = instant
    return minutes


def main() -> None:
    zones = {row["site"]: ZoneInfo(row["time_zone"]) for row in read_rows("sites.csv")}
    punches = apply_corrections(read_rows("punches.csv"))
    weeks: defaultdict[tuple[str, date], list[int]] = defaultdict(list)
    for (employee, day), minutes in daily_minutes(punches, read_rows("badges.csv"), zones).items():
        if FIRST_DAY <= day <= LAST_DAY:
            weeks[employee, day - timedelta(days=day.weekday())].append(minutes)

    with Path("hours.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["employee_id", "week_start", "regular_minutes", "overtime_minutes"])
        for (employee, monday), days in sorted(weeks.items()):
            regular = min(WEEKLY_LIMIT, sum(min(DAILY_LIMIT, minutes) for minutes in days))
            writer.writerow([employee, monday, regular, sum(days) - regular])


if __name__ == "__main__":
    main()
