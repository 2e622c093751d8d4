#!/bin/sh
# Mistake: reads only the cells' values, so lines that are struck through still count.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.is_struck = lambda cell: False
solve.main()
PYTHON
