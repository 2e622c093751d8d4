"""Retime subtitles after passages have been cut from their video.

The catches:

1. The reviewers' cuts are out of order, and some overlap. A frame can be removed only once.
2. A cut can take the start, the end or the middle of a cue, so its two ends move by different amounts.
3. One cue was under half a second to begin with. No cut shortens it, so it stays.
"""

import csv
import re
from pathlib import Path

MS_PER_FRAME = 40
SHORTEST_MS = 500

Span = tuple[int, int]


def milliseconds(text: str, ms_per_unit: int) -> int:
    hours, minutes, seconds, units = map(int, re.split(r"[:,]", text))
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + units * ms_per_unit


def stamp(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"


def read_cuts(path: Path) -> list[Span]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            (milliseconds(row["in"], MS_PER_FRAME), milliseconds(row["out"], MS_PER_FRAME))
            for row in csv.DictReader(file)
        ]


def merge(cuts: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(cuts):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def moved(moment: int, cuts: list[Span]) -> int:
    return moment - sum(min(moment, end) - start for start, end in cuts if start < moment)


def is_dropped(old_length: int, new_length: int) -> bool:
    return new_length < min(old_length, SHORTEST_MS)


def main() -> None:
    cuts = merge(read_cuts(Path("cuts.csv")))
    cues = []
    for block in Path("original.srt").read_text(encoding="utf-8-sig").strip().split("\n\n"):
        _number, times, text = block.split("\n", 2)
        start, end = (milliseconds(time, 1) for time in times.split(" --> "))
        new_start, new_end = moved(start, cuts), moved(end, cuts)
        if not is_dropped(end - start, new_end - new_start):
            cues.append(f"{len(cues) + 1}\n{stamp(new_start)} --> {stamp(new_end)}\n{text}\n\n")
    Path("recut.srt").write_text("".join(cues), encoding="utf-8")


if __name__ == "__main__":
    main()
