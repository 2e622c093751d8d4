#!/bin/sh
# Mistake: skips OVRFLW as not a number, so a sample that overflows in every well is below the range.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

absorbance = solve.absorbance
solve.absorbance = lambda cell: None if cell == "OVRFLW" else absorbance(cell)
solve.main()
PYTHON
