"""The instruction does not say where tax is rounded. Its owner rounds it on each line."""

import csv
import sys
from collections import defaultdict
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from pathlib import Path

fault = "".join(sys.argv[1:])


def cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_EVEN if fault == "half-even" else ROUND_HALF_UP)


nets, taxes = defaultdict(Decimal), defaultdict(Decimal)
for line in csv.DictReader(Path("lines.csv").read_text().splitlines()):
    net = Decimal(line["quantity"]) * Decimal(line["unit_price"])
    tax = net * Decimal(line["tax_percent"]) / 100
    nets[line["invoice"]] += net
    taxes[line["invoice"]] += tax if fault == "rounds-once" else cents(tax)
rows = (f"{n},{cents(nets[n])},{cents(taxes[n])},{cents(nets[n] + taxes[n])}\n" for n in sorted(nets))
Path("invoices.csv").write_text("invoice,net,tax,gross\n" + "".join(rows))
