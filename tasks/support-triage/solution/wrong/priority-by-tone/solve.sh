#!/bin/sh
# Mistake: raises the priority of angry messages, and misses the deadlines in polite ones.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.ANSWERS["M-101"].update(priority="high")
solve.ANSWERS["M-107"].update(priority="normal")
solve.ANSWERS["M-202"].update(priority="high")
solve.ANSWERS["M-204"].update(priority="normal")
solve.main()
PYTHON
