#!/bin/sh
# Mistake: does not count an excluded date towards COUNT, so the series runs on too long.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.limit = lambda starts, count, excluded: [start for start in starts if start not in excluded][:count]
solve.main()
PYTHON
