import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract_text import read_document
from tests.retrieval.samples import TARIFF, pdf


def test_html_keeps_its_tables_and_code_and_loses_its_margins():
    document = read_document(TARIFF.encode())
    assert document.title == "Skerrow Ferries freight tariff"
    assert "| Outer Isles | 19.85 |" in document.text
    assert "```\nif saturday:\n    price = price * 1.15\n```" in document.text
    assert "newsletter" not in document.text


@pytest.mark.parametrize("text", ["# Rates\n\n<b>a</b> < b\n\n    code", '{"rate": 1.50}', "Île 運賃"])
def test_markdown_json_and_text_stay_as_they_are(text):
    assert read_document(text.encode("utf-8-sig"), media_type="text/plain").text == text


def test_a_declared_charset_is_believed():
    assert read_document("£5 café".encode("cp1252"), charset="windows-1252").text == "£5 café"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(encoding):
    assert read_document("£5\r\ncafé".encode(encoding)).text == "£5\ncafé"


def test_a_page_may_declare_its_own_charset():
    page = '<html><meta charset="shift_jis"><title>運賃表</title><p>重量は切り上げます。</p></html>'
    assert read_document(page.encode("shift_jis")).title == "運賃表"


@pytest.mark.parametrize("charset", ["nonsense", "base64", "idna"])
def test_an_unknown_charset_is_passed_over(charset):
    assert "5 caf" in read_document("5 cafés on the pier".encode("cp1252"), charset=charset).text


def test_a_pdf_is_read_whatever_it_is_called():
    assert "Pier dues are 3.40" in read_document(pdf("Pier dues are 3.40"), media_type="text/html").text


def test_a_damaged_pdf_is_an_error():
    with pytest.raises(RetrievalError, match="PDF"):
        read_document(pdf("Pier dues")[:120])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.sampled_from([b"", b"<html>", b"%PDF-1.4", b"\xff\xfe"]), st.binary(max_size=60))
def test_any_bytes_give_a_document_or_a_plain_error(start, rest):
    with contextlib.suppress(RetrievalError):
        read_document(start + rest).text.encode()
