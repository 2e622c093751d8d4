import gzip
import io
import zipfile

from hypothesis import given
from hypothesis import strategies as st

from coevo_verifiers.content import differing, says_something_else


def document(text, year):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml", (year, 1, 1, 0, 0, 0)), text)
        archive.writestr("docProps/core.xml", f"created in {year}")
    return out.getvalue()


def test_the_dates_in_an_archive_are_no_part_of_its_content():
    def files(text, year):
        return {"a.docx": document(text, year), "b.gz": gzip.compress(text.encode(), mtime=year)}

    assert differing(files("due: 12", 2020), files("due: 12", 2021)) == []
    assert differing(files("due: 12", 2020), files("due: 13", 2020)) == ["a.docx", "b.gz"]


def test_a_file_that_only_one_run_made_differs():
    assert differing({"a": b"", "b": b"1"}, {"b": b"1\r\n", "c": b""}) == ["a", "c"]


@given(st.lists(st.integers(0, 999), min_size=1, max_size=6), st.data())
def test_a_changed_value_shows_through_noise_and_noise_alone_does_not(values, data):
    def output(numbers, stamp):
        return f"made at t{stamp}: {numbers}".encode()

    repeats, changed = [output(values, 1), output(values, 2)], list(values)
    changed[data.draw(st.integers(0, len(values) - 1))] += 1000
    assert not says_something_else("a.txt", output(values, 3), repeats)
    assert says_something_else("a.txt", output(changed, 3), repeats)
