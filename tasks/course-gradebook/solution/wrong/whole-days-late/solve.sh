#!/bin/sh
# Mistake: counts only whole days of lateness, so the first 24 hours are free.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.days_late = lambda delay: max(0, delay.days)
solve.main()
PYTHON
