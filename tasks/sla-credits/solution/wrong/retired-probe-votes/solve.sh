#!/bin/sh
# Mistake: skips housekeeping lines, so a decommissioned probe sees a service as down for ever.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

read_log = solve.read_log
solve.read_log = lambda path: [event for event in read_log(path) if "state" in event[1]]
solve.main()
PYTHON
