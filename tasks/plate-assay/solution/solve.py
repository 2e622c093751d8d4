"""Read sample concentrations off an ELISA plate's standard curve.

The catches:

1. The foot of the export says that wells between asterisks were rejected. One of them is a standard.
2. Each sample was run at two dilutions, and often only one is on the curve. The other is left out, not
   clamped to the curve's end.
3. OVRFLW is not a missing value: it is above the range.
4. Only part of the plate was read, so a well is found by the grid's labels and not by its position.
"""

import csv
import json
import math
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean

# Pairs of signal and concentration, in ascending order.
Curve = list[tuple[float, float]]


def absorbance(cell: str) -> float | None:
    """Return None for a rejected well."""
    if cell.startswith("*"):
        return None
    return math.inf if cell == "OVRFLW" else float(cell)


def read_signals(path: Path) -> dict[str, float]:
    grids: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for block in path.read_text(encoding="utf-8-sig").split("\n\n"):
        if not block.startswith("Wavelength"):
            continue
        (_, wavelength), (_, *columns), *rows = (line.split("\t") for line in block.splitlines())
        for row, *cells in rows:
            for column, cell in zip(columns, cells, strict=True):
                if (value := absorbance(cell)) is not None:
                    grids[wavelength][row + column] = value
    measured, reference = grids["450 nm"], grids["570 nm"]
    return {well: measured[well] - reference[well] for well in measured.keys() & reference.keys()}


def read_off(curve: Curve, signal: float) -> float | None:
    for (low, at_low), (high, at_high) in pairwise(curve):
        if low <= signal <= high:
            return at_low + (at_high - at_low) * (signal - low) / (high - low)
    return None


def result(curve: Curve, wells: list[tuple[float, float]]) -> dict[str, str | float | None]:
    """Sum up one sample from the signal and the dilution of each of its wells."""
    readings = [(read_off(curve, signal), dilution) for signal, dilution in wells]
    found = [reading * dilution for reading, dilution in readings if reading is not None]
    if found:
        return {"status": "ok", "wells_used": len(found), "pg_per_ml": round(fmean(found), 1)}
    above = any(signal > curve[-1][0] for signal, _ in wells)
    return {"status": "above_range" if above else "below_range", "wells_used": 0, "pg_per_ml": None}


def main() -> None:
    signals = read_signals(Path("plate.txt"))
    with Path("layout.csv").open(newline="", encoding="utf-8-sig") as file:
        layout = list(csv.DictReader(file))
    standards: defaultdict[float, list[float]] = defaultdict(list)
    samples: dict[str, list[tuple[float, float]]] = {
        row["name"]: [] for row in layout if row["kind"] == "sample"
    }
    for row in layout:
        if row["well"] not in signals:
            continue
        if row["kind"] == "standard":
            standards[float(row["pg_per_ml"])].append(signals[row["well"]])
        else:
            samples[row["name"]].append((signals[row["well"]], float(row["dilution"])))

    curve = [(fmean(values), concentration) for concentration, values in sorted(standards.items())]
    results = {name: result(curve, wells) for name, wells in samples.items()}
    Path("results.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
