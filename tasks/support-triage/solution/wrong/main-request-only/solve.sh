#!/bin/sh
# Mistake: sorts a message by its main request, and misses an aside that belongs in an earlier queue.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.ANSWERS["M-102"].update(queue="billing", priority="normal", order_id="ORD-41188")
solve.ANSWERS["M-201"].update(queue="returns", priority="normal")
solve.main()
PYTHON
