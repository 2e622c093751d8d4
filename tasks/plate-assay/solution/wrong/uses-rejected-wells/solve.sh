#!/bin/sh
# Mistake: strips the asterisks from the wells that the operator rejected, and uses their values.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

absorbance = solve.absorbance
solve.absorbance = lambda cell: absorbance(cell.strip("*"))
solve.main()
PYTHON
