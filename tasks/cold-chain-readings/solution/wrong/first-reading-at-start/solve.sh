#!/bin/sh
# Mistake: puts the first reading at the start time, as the TV-20 does.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.INTERVALS_BEFORE_FIRST_READING = 0
solve.main()
PYTHON
