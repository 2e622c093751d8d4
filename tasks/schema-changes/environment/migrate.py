"""Apply each migration that a database has not had yet."""

import sqlite3
import sys
from pathlib import Path

database = sqlite3.connect(sys.argv[1])
(version,) = database.execute("PRAGMA user_version").fetchone()
for file in sorted(Path(__file__).with_name("migrations").glob("*.sql")):
    if (number := int(file.name[:4])) > version:
        database.executescript(f"BEGIN; {file.read_text()}; PRAGMA user_version = {number}; COMMIT;")
