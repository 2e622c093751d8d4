#!/bin/sh
# Mistake: leaves round() in refund(), which sends half a cent to the even neighbour.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

del solve.REPAIRS["half to even"]
solve.main()
PYTHON
