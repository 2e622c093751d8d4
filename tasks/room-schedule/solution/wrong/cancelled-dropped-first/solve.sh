#!/bin/sh
# Mistake: discards cancelled events on reading, so the occurrence that one cancels is still listed.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

read_events = solve.read_events
solve.read_events = lambda path: [event for event in read_events(path) if not solve.is_cancelled(event)]
solve.main()
PYTHON
