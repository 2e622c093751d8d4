#!/bin/sh
# Mistake: counts each renewal from the one before, so that a short month moves all the later ones.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

del solve.REPAIRS["renewals drift"], solve.REPAIRS["period drifts"]
solve.main()
PYTHON
