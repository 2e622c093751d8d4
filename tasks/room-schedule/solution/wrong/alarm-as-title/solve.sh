#!/bin/sh
# Mistake: reads an alarm's properties as the event's own, so its summary becomes the title.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.without_alarms = lambda text: text
solve.main()
PYTHON
