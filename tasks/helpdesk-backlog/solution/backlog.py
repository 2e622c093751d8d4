"""Usage: backlog.py [FAULT]. Each fault is one that a hasty solution has."""

import csv
import json
import os
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

fault = "".join(sys.argv[1:])


def get(path: str) -> dict:
    headers = {"Authorization": f"Bearer {os.environ['HELPDESK_TOKEN']}"}
    while True:
        try:
            return json.load(
                urllib.request.urlopen(
                    urllib.request.Request(os.environ["HELPDESK_URL"] + path, None, headers)
                )
            )
        except urllib.error.HTTPError as error:
            if error.code != 429:
                raise
            time.sleep(0.3 if fault == "impatient" else float(error.headers["Retry-After"]))


today = get("/v1/account")["today"]
teams = {team["id"]: team["name"] for team in get("/v1/teams")}
page = get("/v1/tickets")
entries = page["entries"]
while page["next"] and fault != "first-page":
    page = get(f"/v1/tickets?cursor={page['next']}")
    entries += page["entries"]
if fault != "last-seen":
    entries.sort(key=lambda entry: entry["revision"])
backlog = {}
for ticket in {entry["id"]: entry for entry in entries}.values():
    if ticket["status"] in ("open", "pending") and not ticket["merged_into"]:
        backlog.setdefault(teams.get(ticket["team_id"], "unassigned"), []).append(ticket)
with Path("backlog.csv").open("w", newline="") as file:
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(["team", "tickets", "overdue", "oldest"])
    for team, tickets in sorted(backlog.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        overdue = sum(bool(ticket["due"]) and ticket["due"] < today for ticket in tickets)
        rows.writerow([team, len(tickets), overdue, min(tickets, key=lambda ticket: ticket["created"])["id"]])
