#!/bin/sh
# Mistake: uses the sides as measured, without rounding each up to a whole centimetre.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.billed_side = lambda side: side
solve.main()
PYTHON
