#!/bin/sh
# Mistake: lists cancelled entries, and the entries that cancel them, as outstanding.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.find_reversal = lambda memo: None
solve.main()
PYTHON
