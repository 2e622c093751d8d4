#!/bin/sh
# Mistake: drops any cue under half a second, even one that no cut touched.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.is_dropped = lambda old_length, new_length: new_length < solve.SHORTEST_MS
solve.main()
PYTHON
