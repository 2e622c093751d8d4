from hypothesis import given
from hypothesis import strategies as st

from coevo.sandbox.output import Output
from coevo.sandbox.secrets import Secrets

KEY = "key-key-0123"


@given(st.lists(st.sampled_from([KEY, "key-", "0123", "true", " "])), st.integers(1, 20))
def test_a_secret_is_masked_however_the_stream_is_cut_and_a_short_value_is_not(words, size):
    text, output = "".join(words), Output(10_000, Secrets([KEY, "true"]))
    for start in range(0, len(text), size):
        output.add(text[start : start + size].encode())
    assert str(output) == text.replace(KEY, "[hidden]")
