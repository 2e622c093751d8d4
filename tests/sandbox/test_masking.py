import base64
import json
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from coevo.sandbox.base import Output
from coevo.sandbox.masking import Secrets

KEY = "key-key-0123"


@given(st.lists(st.sampled_from([KEY, "key-", "0123", "true", " "])), st.integers(1, 20))
def test_a_secret_is_masked_however_the_stream_is_cut_and_a_short_value_is_not(words, size):
    text, output = "".join(words), Output(10_000, Secrets([KEY, "true"]))
    for start in range(0, len(text), size):
        output.add(text[start : start + size].encode())
    assert str(output) == text.replace(KEY, "[hidden]")


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=8, max_size=40), st.binary(max_size=3)
)
def test_a_value_is_masked_in_the_forms_that_programs_print(value, after):
    secrets, data = Secrets([f"first line\r\n{value}\n"]), value.encode()
    for form in (
        data,
        json.dumps(value).encode(),
        quote(value, safe="").encode(),
        base64.b64encode(data + after),
    ):
        assert b"[hidden]" in secrets.mask(form)
