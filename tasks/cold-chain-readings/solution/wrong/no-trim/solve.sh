#!/bin/sh
# Mistake: leaves out the calibration trim.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.HUNDREDTHS_PER_TRIM_STEP = 0
solve.main()
PYTHON
