#!/bin/sh
# Mistake: takes every price to be in its supplier's default currency.
set -eu
PYTHONPATH="$(dirname "$0")/../..${PYTHONPATH:+:$PYTHONPATH}" python3 -B - <<'PYTHON'
import solve

suppliers = solve.read_rows(solve.load_workbook("stock.xlsx"), "Suppliers")
defaults = {row["Supplier"].value: row["Default currency"].value for row in suppliers}
solve.currency_of = lambda receipt: defaults[receipt["Supplier"].value]
solve.main()
PYTHON
