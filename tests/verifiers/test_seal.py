import pytest
from pydantic import ValidationError

from coevo_verifiers.seal import Seal

FILES = {
    "total.json": b'{"total": 30.50, "currency": "EUR"}',
    "/out/copy.json": b'{"total": 30.50, "currency": "EUR"}',
}


def test_a_stored_seal_scores_the_share_of_files_that_mean_the_same():
    seal = Seal.model_validate_json(Seal.of(FILES).model_dump_json())
    assert seal.score({**FILES, "total.json": b'{"currency":"EUR","total":30.5}\r\n', "more": b""}) == 1
    assert seal.score({**FILES, "total.json": b'{"total": 30.51, "currency": "EUR"}'}) == 0.5
    assert seal.score({}) == 0


def test_equal_contents_never_get_equal_hashes():
    assert len({*Seal.of(FILES).files.values(), *Seal.of(FILES).files.values()}) == 4


def test_seals_that_were_made_earlier_still_open():
    seal = Seal(
        salt="0" * 32,
        files={"total.json": "0cdaba24c6884c6bb7109eec595e2c3b3059f0af6afc6015129568e8152b3c1b"},
    )
    assert seal.score(FILES) == 1


def test_a_seal_of_nothing_or_of_another_format_is_refused():
    with pytest.raises(ValidationError, match="at least 1 item"):
        Seal.of({})
    with pytest.raises(ValidationError, match="reads seals of format 1"):
        Seal(format=2, salt="0" * 32, files={"a": "0" * 64})
