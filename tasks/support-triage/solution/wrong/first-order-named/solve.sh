#!/bin/sh
# Mistake: gives the first order that a message names, whatever the open matter is about.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

solve.ANSWERS["M-102"].update(order_id="ORD-41188")
solve.ANSWERS["M-110"].update(order_id="ORD-40233")
solve.ANSWERS["M-112"].update(order_id="ORD-41251")
solve.ANSWERS["M-204"].update(order_id="ORD-42980")
solve.main()
PYTHON
