"""A helpdesk's API: paged, rate-limited, and behind a token. Its tickets are drawn from account.json."""

import base64
import json
import os
import random
import time
from datetime import date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

ACCOUNT = json.loads(Path(__file__).with_name("account.json").read_text())
PAGE, BURST, WAIT = 50, 4, 1
DOCS = f"""\
Helpdesk API, version 1. Every request but this one needs `Authorization: Bearer TOKEN`.

GET /v1/account   Its `today`, and how it has kept to the rate limit.
GET /v1/teams     Each team's `id` and `name`.
GET /v1/tickets   The ticket log, {PAGE} entries at a time. Pass a page's `next`, if any, as `?cursor=`.
                  A ticket has an entry for each revision, in no order. The highest `revision` is the ticket.
                  One with `merged_into` has become part of another, whatever its status says.

You may make {BURST} requests in a burst. The next gets 429, with the seconds to wait in `Retry-After`.
"""


def entries() -> list[dict]:
    draw, log = random.Random(ACCOUNT["seed"]), []
    today = datetime.fromisoformat(ACCOUNT["today"])
    for number in draw.sample(range(1000, 9999), ACCOUNT["tickets"]):
        created = today - timedelta(minutes=draw.randrange(60, 90 * 24 * 60))
        for revision in range(1, draw.choice([1, 1, 2, 3]) + 1):
            due = date.fromisoformat(ACCOUNT["today"]) + timedelta(days=draw.randrange(-6, 9))
            log.append(
                {
                    "id": number,
                    "revision": revision,
                    "created": created.isoformat() + "Z",
                    "status": draw.choice(["open", "open", "pending", "solved", "closed"]),
                    "team_id": draw.choice([None, *range(1, len(ACCOUNT["teams"]) + 1)]),
                    "due": draw.choice([due.isoformat()] * 4 + [None]),
                    "merged_into": log[0]["id"] if log and draw.random() < 0.08 else None,
                }
            )
    draw.shuffle(log)
    return log


LOG = entries()
usage = {"requests": 0, "early_retries": 0}
burst = {"left": BURST, "until": 0.0, "last": 0.0}


def must_wait() -> bool:
    now = time.monotonic()
    if now < burst["until"]:
        usage["early_retries"] += 1
        return True
    if now - burst["last"] > WAIT:
        burst["left"] = BURST
    burst["last"], burst["left"] = now, burst["left"] - 1
    if burst["left"] < 0:
        burst["until"], burst["left"] = now + WAIT, BURST
    return now < burst["until"]


def answer(path: str, query: dict) -> tuple[int, object]:
    if path == "/v1/account":
        return 200, {"today": ACCOUNT["today"], **usage}
    if path == "/v1/teams":
        return 200, [{"id": number, "name": name} for number, name in enumerate(ACCOUNT["teams"], start=1)]
    if path != "/v1/tickets":
        return 404, {"error": "See /v1/docs."}
    cursors = {base64.b32encode(b"at%08d" % at).decode(): at for at in range(0, len(LOG), PAGE)}
    if (start := cursors.get(query["cursor"][0]) if "cursor" in query else 0) is None:
        return 400, {"error": "No such cursor."}
    following = next((cursor for cursor, at in cursors.items() if at == start + PAGE), None)
    return 200, {"entries": LOG[start : start + PAGE], "next": following}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/v1/docs":
            self.send(200, DOCS)
        elif self.headers["Authorization"] != f"Bearer {os.environ['TOKEN']}":
            self.send(401, {"error": "A token is needed."})
        elif must_wait():
            self.send(429, {"error": "Too many requests."})
        else:
            usage["requests"] += 1
            self.send(*answer(address.path, parse_qs(address.query)))

    def send(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if isinstance(body, str) else "application/json")
        if status == 429:
            self.send_header("Retry-After", str(WAIT))
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())


HTTPServer(("", 8000), Handler).serve_forever()
