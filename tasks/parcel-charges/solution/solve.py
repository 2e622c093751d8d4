"""Price parcels under the Quillmarsh Parcels domestic tariff for 2025.

The catch: the carrier is invented, and its divisor, rounding steps, rates and surcharges are only in
web/domestic-tariff-2025.html. The 2024 tariff, which a search also finds, gives other prices.
"""

import csv
import math
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

CUBIC_CM_PER_KG = 4600
HALF_KILO_STEPS_UP_TO = 12
# The price of the first kilogram, and of each further one.
RATES = {
    "A": (Decimal("4.35"), Decimal("0.62")),
    "B": (Decimal("5.15"), Decimal("0.84")),
    "C": (Decimal("7.90"), Decimal("1.36")),
}
FUEL_LEVY = Decimal("0.085")
RESIDENTIAL = Decimal("1.45")
LONG, LONG_OVER_CM = Decimal("6.70"), 105
HEAVY, HEAVY_OVER_KG = Decimal("9.25"), 22


def billed_side(side: Decimal) -> Decimal:
    return Decimal(math.ceil(side))


def chargeable_weight(sides: list[Decimal], weight: Decimal) -> Decimal:
    greatest = max(weight, math.prod(sides) / CUBIC_CM_PER_KG, Decimal(1))
    step = Decimal("0.5") if greatest <= HALF_KILO_STEPS_UP_TO else Decimal(1)
    return math.ceil(greatest / step) * step


def handling_surcharge(sides: list[Decimal], weight: Decimal) -> Decimal:
    if weight > HEAVY_OVER_KG:
        return HEAVY
    return LONG if max(sides) > LONG_OVER_CM else Decimal(0)


def price(parcel: dict[str, str]) -> tuple[Decimal, Decimal]:
    sides = [billed_side(Decimal(parcel[side])) for side in ("length_cm", "width_cm", "height_cm")]
    weight = Decimal(parcel["weight_kg"])
    chargeable = chargeable_weight(sides, weight)
    first, further = RATES[parcel["zone"]]
    carriage = first + further * (chargeable - 1)
    charge = carriage + (carriage * FUEL_LEVY).quantize(Decimal("0.01"), ROUND_HALF_UP)
    if parcel["address_type"] == "residential":
        charge += RESIDENTIAL
    return chargeable, charge + handling_surcharge(sides, weight)


def main() -> None:
    with Path("parcels.csv").open(newline="", encoding="utf-8") as file:
        parcels = list(csv.DictReader(file))
    with Path("charges.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["parcel_id", "chargeable_kg", "charge"])
        for parcel in parcels:
            chargeable, charge = price(parcel)
            writer.writerow([parcel["parcel_id"], f"{chargeable:.1f}", f"{charge:.2f}"])


if __name__ == "__main__":
    main()
