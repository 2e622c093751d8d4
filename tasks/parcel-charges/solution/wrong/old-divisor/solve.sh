#!/bin/sh
# Mistake: takes the volumetric divisor from the 2024 tariff.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.CUBIC_CM_PER_KG = 5200
solve.main()
PYTHON
