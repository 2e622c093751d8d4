#!/bin/sh
# Mistake: takes rows with the same date, reference, amount and balance for copies.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.merge = lambda downloads: list(dict.fromkeys(item for download in downloads for item in download))
solve.main()
PYTHON
