#!/bin/sh
# Mistake: mends the drift in renewals(), but not its twin in current_period().
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

del solve.REPAIRS["period drifts"]
solve.main()
PYTHON
