import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo_retrieval.errors import RetrievalError
from coevo_retrieval.extract import read_document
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


def test_bytes_that_are_not_utf_8_spoil_only_themselves():
    assert read_document("5 cafés".encode("cp1252")).text == "5 caf\ufffds"


@pytest.mark.parametrize("charset", ["nonsense", "base64", "idna"])
def test_an_unknown_charset_is_named(charset):
    with pytest.raises(RetrievalError, match=f"unknown charset, '{charset}'"):
        read_document(b"5 piers", charset=charset)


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
