#!/bin/sh
# Mistake: reads every timestamp as seconds, so lines stamped in milliseconds fall outside the month.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.MILLISECONDS_FROM = float("inf")
solve.main()
PYTHON
