from tests.promises.interface import offered, promised


def test_no_name_argument_or_flag_is_taken_away():
    assert promised() - offered() == set()


def test_nothing_becomes_public_unnoticed():
    assert offered() - promised() == set(), "if users need these for good, run scripts/reference"
