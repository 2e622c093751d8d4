"""Work out each customer's downtime and SLA credit for a month.

The catches:

1. For some days mid-month, two upgraded probes stamp their lines in milliseconds. Read as seconds, those
   lines fall outside the month and their outages vanish.
2. One probe is decommissioned while it sees a service as down, so it never reports a recovery. If its last
   view is left standing, any other probe's lone blip makes an outage.
3. A later maintenance notice supersedes an earlier one with the same id. A cancelled window excuses
   nothing, and a moved one needs 48 hours' notice of its own. A reminder that repeats a window does not
   restart its notice.
"""

import json
import shlex
from collections import defaultdict
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

MONTH_START = int(datetime(2025, 6, 1, tzinfo=UTC).timestamp())
MONTH_END = int(datetime(2025, 7, 1, tzinfo=UTC).timestamp())
QUORUM = 2
NOTICE_SECONDS = 48 * 3600
# As seconds this is thousands of years away; as milliseconds it is 1973.
MILLISECONDS_FROM = 10**11

SecondsByService = defaultdict[str, set[int]]


def read_log(path: Path) -> list[tuple[int, dict[str, str]]]:
    events = []
    for line in path.read_text(encoding="utf-8").splitlines():
        fields = dict(pair.split("=", 1) for pair in shlex.split(line))
        stamp = int(fields["ts"])
        events.append((stamp // 1000 if stamp >= MILLISECONDS_FROM else stamp, fields))
    return sorted(events, key=lambda event: event[0])


def down_seconds(events: list[tuple[int, dict[str, str]]]) -> SecondsByService:
    down: SecondsByService = defaultdict(set)
    witnesses: defaultdict[str, set[str]] = defaultdict(set)
    ends = [moment for moment, _ in events[1:]] + [MONTH_END]
    for (moment, fields), until in zip(events, ends, strict=True):
        if fields.get("state") == "down":
            witnesses[fields["service"]].add(fields["probe"])
        elif "state" in fields:
            witnesses[fields["service"]].discard(fields["probe"])
        elif "decommissioned" in fields["msg"]:
            for probes in witnesses.values():
                probes.discard(fields["probe"])
        for service, probes in witnesses.items():
            if len(probes) >= QUORUM:
                down[service].update(range(max(moment, MONTH_START), min(until, MONTH_END)))
    return down


def unix_time(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def read_notices(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def excused_seconds(notices: list[dict[str, str]]) -> SecondsByService:
    windows: dict[str, tuple[str, int, int]] = {}
    announced: dict[str, int] = {}
    for notice in sorted(notices, key=lambda notice: unix_time(notice["sent"])):
        window = (notice["service"], unix_time(notice["start"]), unix_time(notice["end"]))
        if notice["status"] == "cancelled":
            windows.pop(notice["id"], None)
        elif windows.get(notice["id"]) != window:
            windows[notice["id"]] = window
            announced[notice["id"]] = unix_time(notice["sent"])

    excused: SecondsByService = defaultdict(set)
    for key, (service, start, end) in windows.items():
        if start - announced[key] >= NOTICE_SECONDS:
            excused[service].update(range(start, end))
    return excused


def rounded(value: Decimal, step: str) -> float:
    return float(value.quantize(Decimal(step), ROUND_HALF_UP))


def main() -> None:
    down = down_seconds(read_log(Path("monitor.log")))
    excused = excused_seconds(read_notices(Path("maintenance.jsonl")))
    contracts = json.loads(Path("contracts.json").read_text(encoding="utf-8"), parse_float=Decimal)
    report = {}
    for customer in contracts["customers"]:
        downtime = len({second for name in customer["services"] for second in down[name] - excused[name]})
        uptime = 100 - Decimal(100 * downtime) / (MONTH_END - MONTH_START)
        tiers = contracts["plans"][customer["plan"]]
        percent = max((tier["credit_percent"] for tier in tiers if uptime < tier["below"]), default=0)
        report[customer["id"]] = {
            "downtime_seconds": downtime,
            "uptime_percent": rounded(uptime, "0.0001"),
            "credit": rounded(Decimal(customer["monthly_fee"]) * percent / 100, "0.01"),
        }
    Path("credits.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
