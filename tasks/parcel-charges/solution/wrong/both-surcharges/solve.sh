#!/bin/sh
# Mistake: adds both surcharges to a parcel that is long and heavy, as the 2024 tariff did.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.handling_surcharge = lambda sides, weight: (
    solve.HEAVY * (weight > solve.HEAVY_OVER_KG) + solve.LONG * (max(sides) > solve.LONG_OVER_CM)
)
solve.main()
PYTHON
