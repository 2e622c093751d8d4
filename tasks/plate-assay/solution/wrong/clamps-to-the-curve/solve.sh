#!/bin/sh
# Mistake: gives a signal beyond the curve the concentration at the curve's nearer end.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

read_off = solve.read_off
solve.read_off = lambda curve, signal: read_off(curve, min(max(signal, curve[0][0]), curve[-1][0]))
solve.main()
PYTHON
