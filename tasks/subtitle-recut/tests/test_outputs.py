from pathlib import Path

import pytest


def read_cues(path):
    return [block.split("\n") for block in path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n\n")]


@pytest.fixture
def cues():
    return read_cues(Path("recut.srt"))


@pytest.fixture
def expected():
    return read_cues(Path(__file__).parent / "expected.srt")


def test_numbers_the_cues_from_one(cues):
    assert [cue[0] for cue in cues] == [str(number) for number in range(1, len(cues) + 1)]


def test_keeps_the_text_of_the_cues_that_are_left(cues, expected):
    assert [cue[2:] for cue in cues] == [cue[2:] for cue in expected]


def test_gives_the_times(cues, expected):
    assert [cue[1] for cue in cues] == [cue[1] for cue in expected]
