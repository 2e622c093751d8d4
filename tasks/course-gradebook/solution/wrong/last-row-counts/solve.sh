#!/bin/sh
# Mistake: takes a student's last row in the file for their most recent submission.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.oldest_first = list
solve.main()
PYTHON
