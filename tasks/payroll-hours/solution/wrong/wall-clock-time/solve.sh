#!/bin/sh
# Mistake: subtracts clock times, and so loses the hour by which the clocks went back.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.to_instant = lambda local, previous: local.replace(tzinfo=None)
solve.main()
PYTHON
