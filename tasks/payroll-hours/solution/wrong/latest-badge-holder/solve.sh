#!/bin/sh
# Mistake: gives all of a badge's shifts to the last person who was issued with it.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.holder = lambda badges, badge, day: {row["badge"]: row["employee_id"] for row in badges}[badge]
solve.main()
PYTHON
