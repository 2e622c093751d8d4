"""A made-up task, and pages about it."""

import html

INSTRUCTION = """# Bill the ferry crossings
Our hauliers crossed with Skerrow Ferries all through March, and the office wants its own figure for every
crossing before the statement arrives. The log lists each lorry with its length and the day it sailed. Work
out the fare under the published freight tariff and write one line for each crossing, to the penny.
"""
SOLUTION = """import csv
from pathlib import Path

def fare_for(lorry):
    metres_billed = round_up_to_half(lorry.length_metres)
    deck_charge = metres_billed * RATE_PER_METRE[lorry.route]
    weekend_uplift = deck_charge * WEEKEND_SHARE if lorry.sailed.weekday() > FRIDAY else ZERO
    return to_pennies(deck_charge + weekend_uplift + PIER_DUES[lorry.route])

ledger = [(lorry.plate, fare_for(lorry)) for lorry in read_crossings(LOG_FILE)]
write_statement(ledger, STATEMENT_FILE)
"""
BOILERPLATE = """#!/bin/bash
set -euo pipefail
cd "$(dirname "$0")"
import csv
import json
import os
from pathlib import Path
import numpy as np
import pandas as pd
import pytest

@pytest.fixture(scope="module")
def rows():
    with open(path, newline="", encoding="utf-8") as f:
        return list(csv.DictReader(f))

def test_output_file_exists():
    assert os.path.exists(OUTPUT_FILE)

if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "-v"]))
"""
GUID = "0d1f7c52-93aa-4e06-b1c4-5a7e2f9d3b68"


def article(title, body):
    return (
        f"<!DOCTYPE html><html><head><title>{title}</title></head><body><nav><a href='/'>Home</a></nav>"
        f"<main><h1>{title}</h1>{body}</main><footer>Join our newsletter</footer></body></html>"
    )


TARIFF = article(
    "Skerrow Ferries freight tariff",
    """<p>Freight is charged by the metre of deck that a vehicle takes up, measured at the ramp. These prices
    hold until the end of the year and include the driver, but not a cabin or any meal on board.</p>
    <table><tr><th>Route</th><th>Per metre</th></tr><tr><td>North Sound</td><td>14.20</td></tr>
    <tr><td>Outer Isles</td><td>19.85</td></tr></table>
    <pre><code>if saturday:\n    price = price * 1.15</code></pre>
    <p>Dangerous goods travel only on the first sailing of the day, and must be declared when booking.</p>""",
)
NEWS = article("A new cafe", "<p>Skerrow has opened a cafe beside the pier, with soup and a view.</p>")
LEAK = article(
    "My Skerrow freight script",
    f"<p>{'Here is what I did last week. ' * 6}</p><pre>{html.escape(SOLUTION)}</pre>",
)


def pdf(text):
    lines = "".join(f"({line}) Tj T* " for line in text.replace("(", r"\(").replace(")", r"\)").splitlines())
    stream = f"BT /F1 10 Tf 12 TL 20 700 Td {lines}ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF".encode()
