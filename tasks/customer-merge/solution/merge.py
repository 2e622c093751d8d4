"""Runs the SQL on standard input, which leaves a table of the merges."""

import os
import sys
from pathlib import Path

import psycopg

with psycopg.connect(os.environ["DATABASE_URL"]) as database:
    database.execute(sys.stdin.read())
    merges = database.execute("SELECT * FROM merges ORDER BY removed_id").fetchall()
Path("merges.csv").write_text("".join(f"{a},{b}\n" for a, b in [("kept_id", "removed_id"), *merges]))
