#!/bin/sh
# Mistake: leaves out an enrolled student who handed nothing in.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

active = {row["student_id"] for row in solve.read_rows("submissions.csv")}
enrolled = solve.students()
solve.students = lambda: [student for student in enrolled if student in active]
solve.main()
PYTHON
