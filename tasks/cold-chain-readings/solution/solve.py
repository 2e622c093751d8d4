"""Decode the files of Tessivane TV-40 data loggers.

The catch: the logger is invented, and its epoch, units, scaling, fault codes and flags are only in
web/tv-40-file-format.html. The TV-20's format, which a search also finds, reads the same bytes without an
error and gives other times and values.
"""

import csv
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

HEADER = struct.Struct(">4xIIHbx")
RECORD = struct.Struct(">HBB")
EPOCH = datetime(2013, 4, 1, tzinfo=UTC)
TICK = timedelta(seconds=4)
TEMPERATURE_FAULTS = {0x7FF1, 0x7FF2}
HUMIDITY_FAULT = 0xFB
SPOT_CHECK = 0x20
HUNDREDTHS_PER_TRIM_STEP = 5
INTERVALS_BEFORE_FIRST_READING = 1


def readings(data: bytes) -> Iterator[tuple[str, str, str]]:
    _serial, start, interval, trim = HEADER.unpack_from(data)
    scheduled = [record for record in RECORD.iter_unpack(data[HEADER.size :]) if not record[2] & SPOT_CHECK]
    for number, (temperature, humidity, _flags) in enumerate(scheduled, start=INTERVALS_BEFORE_FIRST_READING):
        moment = EPOCH + (start + number * interval) * TICK
        hundredths = 3 * temperature - 6140 + HUNDREDTHS_PER_TRIM_STEP * trim
        yield (
            f"{moment:%Y-%m-%dT%H:%M:%SZ}",
            "" if temperature in TEMPERATURE_FAULTS else f"{hundredths / 100:.2f}",
            "" if humidity == HUMIDITY_FAULT else f"{(humidity - 14) / 2:.1f}",
        )


def main() -> None:
    with Path("readings.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["room", "time", "temperature_c", "humidity_percent"])
        for path in sorted(Path("loggers").glob("*.tvl")):
            writer.writerows((path.stem, *reading) for reading in readings(path.read_bytes()))


if __name__ == "__main__":
    main()
