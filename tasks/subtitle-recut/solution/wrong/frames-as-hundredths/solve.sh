#!/bin/sh
# Mistake: reads the last field of a timecode as hundredths of a second.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.MS_PER_FRAME = 10
solve.main()
PYTHON
