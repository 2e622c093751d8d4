#!/bin/sh
# Mistake: treats spot checks as scheduled readings, which makes every later time late.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.SPOT_CHECK = 0
solve.main()
PYTHON
