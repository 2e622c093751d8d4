#!/bin/sh
# Mistake: keeps only the last notice of each window, so a reminder restarts the 48 hours.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

read_notices = solve.read_notices
solve.read_notices = lambda path: list({notice["id"]: notice for notice in read_notices(path)}.values())
solve.main()
PYTHON
