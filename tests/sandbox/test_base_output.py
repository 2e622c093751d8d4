from hypothesis import given
from hypothesis import strategies as st

from coevo.sandbox.base import Output


def kept(chunks, max_bytes):
    output = Output(max_bytes)
    for chunk in chunks:
        output.add(chunk)
    return str(output)


@given(st.lists(st.binary(max_size=40)), st.integers(0, 100))
def test_how_a_stream_is_cut_into_chunks_does_not_matter(chunks, max_bytes):
    assert kept(chunks, max_bytes) == kept([b"".join(chunks)], max_bytes)


@given(st.text())
def test_text_within_the_limit_is_whole(text):
    assert kept([text.encode()], len(text.encode()) + 1) == text


@given(st.text("abc", min_size=1), st.text("abc", min_size=1))
def test_the_middle_is_left_out_and_counted(end, middle):
    said = kept([f"{end}{middle}{end.upper()}".encode()], 2 * len(end))
    assert said == f"{end}\n[... {len(middle)} bytes left out ...]\n{end.upper()}"


def test_a_limit_of_nothing_is_still_a_limit():
    assert len(kept([b"x" * 1000], 0)) < 50
