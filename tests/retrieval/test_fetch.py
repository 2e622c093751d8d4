import gzip
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from coevo_retrieval.errors import PrivateAddressError, RefusedError, RetrievalError
from coevo_retrieval.extract_text import MAX_BYTES
from coevo_retrieval.fetch import fetch, is_public
from tests.loopback_web import Page


def get(url, *, refuse=lambda _: None, allow_private=True, seconds=30):
    return fetch(url, refuse=refuse, allow_private=allow_private, seconds=seconds)


def redirect(to):
    return Page(status=302, headers={"Location": to})


@pytest.mark.parametrize(
    "ip",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.0.7", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fe80::1%eth0", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_local_addresses_are_not_public_however_they_are_written(ip):
    assert not is_public(ip)


@pytest.mark.parametrize("ip", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_internet_addresses_are_public(ip):
    assert is_public(ip)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_loopback_site_is_never_asked_unless_allowed(web, host):
    with pytest.raises(PrivateAddressError):
        get(web.url("news.html").replace("127.0.0.1", host), allow_private=False)
    assert web.visits == []


def test_a_redirect_is_followed(web):
    web.pages["old"] = redirect("news.html")
    assert get(web.url("old")).address == web.url("news.html")


def test_a_refused_hop_is_never_asked(web):
    web.pages |= {"a": redirect("/b"), "b": redirect("/bad"), "bad": redirect("/news.html")}
    with pytest.raises(RefusedError, match="redirects to"):
        get(web.url("a"), refuse=lambda url: "listed" if url.endswith("bad") else None)
    assert web.visits == ["a", "b"]


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        (Page(status=404), "HTTP 404"),
        (redirect("/page"), "redirects"),
        (redirect("file:///no/such/file"), "not an http"),
        (redirect("http://[broken"), "not a valid address"),
        (Page("short", headers={"Content-Length": "100"}), "down"),
        (Page(gzip.compress(b"a" * (MAX_BYTES + 1), 1), headers={"Content-Encoding": "gzip"}), "larger than"),
    ],
)
def test_a_bad_answer_is_a_plain_error(web, page, problem):
    web.pages["page"] = page
    with pytest.raises(RetrievalError, match=problem):
        get(web.url("page"))


def test_a_page_that_stalls_is_given_up(web):
    release = threading.Event()
    web.pages["slow"] = Page("late", before=release.wait)
    with pytest.raises(RetrievalError, match="no full answer"):
        get(web.url("slow"), seconds=0.1)
    release.set()


def test_an_untrusted_certificate_is_not_accepted():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(RetrievalError, match="certificate"):
            get(f"https://127.0.0.1:{server.server_port}/")
