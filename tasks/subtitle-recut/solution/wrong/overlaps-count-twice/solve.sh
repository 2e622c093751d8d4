#!/bin/sh
# Mistake: subtracts each cut in full, even where it overlaps another.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.merge = sorted
solve.main()
PYTHON
