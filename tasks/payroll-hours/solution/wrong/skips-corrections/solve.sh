#!/bin/sh
# Mistake: discards supervisors' entries as strays, and keeps the punches that they replace.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.apply_corrections = lambda punches: [punch for punch in punches if "replaces" not in punch["note"]]
solve.main()
PYTHON
