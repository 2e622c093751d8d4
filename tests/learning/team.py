"""A team's skill with a wrong port and a wrong output path, and its agents' logs, which are model-written."""

import json
from pathlib import Path

SKILL = """\
# Weekly traffic report

## Steps
1. Fetch the week's figures from the metrics service: `./metrics --port 8080 --week WEEK`.
2. Keep the `page,visits` header, and sort the rows by visits, highest first.
3. Write the result to `out/traffic.csv`.

## Check the result
Every page of the service's answer is in the file, once.

## When not to use
Reports on sales or on errors.
"""
DESCRIPTION = "Writes the weekly traffic report from the metrics service. Use it when asked for that report."
USERS = ("user-a", "user-b", "user-c")


def write_log(folder, session, day, *turns):
    """As Claude Code writes one. A turn is the user's words, ("say", text), or (tool, input, result)."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append(("user", turn))
        elif turn[0] == "say":
            messages.append(("assistant", [{"type": "text", "text": turn[1]}]))
        else:
            call = {"type": "tool_use", "id": f"t{number}", "name": turn[0], "input": turn[1]}
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": turn[2]}
            messages += [("assistant", [call]), ("user", [result])]
    common = {"sessionId": session, "timestamp": f"2026-03-{day:02}T09:00:00Z"}
    records = (
        {**common, "type": role, "message": {"role": role, "content": said}} for role, said in messages
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    (file := Path(folder, f"{session}.jsonl")).write_text(
        "".join(json.dumps(each) + "\n" for each in records)
    )
    return file


def bash(command, output=""):
    return "Bash", {"command": command}, output


def traffic_failure(folder, week, aside=""):
    rows = f"page,visits\n/docs,{week * 31}\n/home,{week * 70}\n/pricing,{week * 9}\n"
    fetch = f"./metrics --port 9090 --week {week}"
    return write_log(
        folder,
        f"traffic-{week}",
        week,
        f"Make the weekly traffic report for week {week}.",
        ("Skill", {"skill": "traffic-report"}, "Launching skill: traffic-report"),
        bash(f"./metrics --port 8080 --week {week}", f"metrics: connection refused on port 8080{aside}"),
        bash("ls", "metrics"),
        ("say", "The metrics service refuses connections on port 8080. Is it down?"),
        "No, it moved to 9090 last month.",
        bash(fetch, rows),
        bash(f"mkdir -p out && {fetch} | (read -r head; echo $head; sort -t, -k2 -nr) > out/traffic.csv"),
        ("say", "The report is in out/traffic.csv."),
        f"The dashboard shows nothing. It reads reports/traffic-week-{week}.csv, and nothing reads out/. "
        "The content is fine. I'll move it myself.",
    )


def release_failure(folder, number):
    """No skill is used."""
    return write_log(
        folder,
        f"release-{number}",
        number,
        f"Write the release notes for version 1.{number} from the changelog.",
        bash("cp changelog.txt NOTES.md"),
        "Wrong place. Release notes always go in releases/notes.txt.",
    )


def traffic_success(folder, week):
    """The user spelt out what the skill gets wrong."""
    report = f"reports/traffic-week-{week}.csv"
    fetch = f"./metrics --port 9090 --week {week}"
    return write_log(
        folder,
        f"traffic-{week}",
        week,
        f"Weekly traffic report for week {week}, please. Use port 9090, and put it in {report}.",
        ("Skill", {"skill": "traffic-report"}, "Launching skill: traffic-report"),
        bash(f"mkdir -p reports && {fetch} | (read -r head; echo $head; sort -t, -k2 -nr) > {report}"),
        bash(f"cat {report}", "page,visits\n/home,912\n/docs,340\n/pricing,88\n"),
        ("say", f"The report is in {report}, busiest page first."),
        "Thanks, it's on the dashboard.",
    )
