"""A small web on 127.0.0.1: a site, and two search engines over it, shaped like DuckDuckGo and SearXNG.

with LoopbackWeb({"tariff.html": "<html>..."}) as web, web.as_ddgs():
    ...  # Ddgs() and SearXNG(web.address) now both search these pages

By itself: python -m tests.loopback_web FOLDER --port 8765
"""

import argparse
import html
import json
import mimetypes
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Literal, Self, get_args
from unittest.mock import patch
from urllib.parse import parse_qs, quote, unquote, urlsplit

Mode = Literal["up", "down", "rate-limited", "empty"]
SNIPPET_WORDS = 30

_MARKUP = re.compile(r"<(head|script|style|header|footer)\b.*?</\1>|<[^>]+>", re.DOTALL)


@dataclass(frozen=True)
class Page:
    """For when a body alone is not enough."""

    body: str | bytes = ""
    status: int = 200
    headers: Mapping[str, str] | None = None
    snippet: str | None = None
    """What the engines index and show, in place of the body."""
    link: str | None = None
    """The address that the engines give, in place of the page's own."""
    before: Callable[[], object] | None = None
    """Called between the headers and the body, to hold the answer up."""


def pages_of(folder: Path) -> dict[str, bytes]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@contextmanager
def point_ddgs_at(address: str) -> Iterator[None]:
    """Leave ddgs one engine, at `address`, so that not even its "auto" backend can reach the internet."""
    from ddgs.engines import ENGINES

    engine = ENGINES["text"]["duckduckgo"]
    with (
        patch.dict(ENGINES["text"], {"duckduckgo": engine}, clear=True),
        patch.object(engine, "search_url", f"{address}/html/"),
    ):
        yield


class LoopbackWeb:
    def __init__(self, pages: Mapping[str, str | bytes | Page], *, mode: Mode = "up", port: int = 0) -> None:
        self.pages: dict[str, Page] = {}
        self.add(pages)
        self.mode = mode
        """Of the engines. The site stays up."""
        self.queries: list[str] = []
        self.visits: list[str] = []
        self._server = _Server(self, port)
        self.address = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add(self, pages: Mapping[str, str | bytes | Page]) -> None:
        for name, page in pages.items():
            self.pages[name.lstrip("/")] = page if isinstance(page, Page) else Page(page)

    def url(self, name: str) -> str:
        return f"{self.address}/{quote(name.lstrip('/'))}"

    def as_ddgs(self) -> AbstractContextManager[None]:
        return point_ddgs_at(self.address)

    def results(self, query: str) -> list[dict[str, str]]:
        """Pages that have a word of the query, those with most first."""
        asked = _words(query)
        scored = []
        for name, page in self.pages.items():
            if name == "robots.txt":
                continue
            body = page.body if isinstance(page.body, str) else page.body.decode(errors="ignore")
            heading = re.search(r"<title>(.*?)</title>", body, re.DOTALL)
            title = html.unescape(heading[1]) if heading else name
            text = html.unescape(_MARKUP.sub(" ", body)) if page.snippet is None else page.snippet
            if score := len(asked & _words(f"{title} {text}")):
                snippet = " ".join(text.split()[:SNIPPET_WORDS])
                scored.append(
                    (score, {"url": page.link or self.url(name), "title": title, "content": snippet})
                )
        return [result for _, result in sorted(scored, key=lambda pair: -pair[0])]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, web: LoopbackWeb, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.web = web


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        self._route(urlsplit(self.path).query)

    def do_POST(self) -> None:
        self._route(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def _route(self, form: str) -> None:
        web, name = self.server.web, unquote(urlsplit(self.path).path).lstrip("/")
        if name not in {"html/", "search"}:
            web.visits.append(name)
            self._send(web.pages.get(name, Page(status=404)), mimetypes.guess_type(name)[0] or "text/plain")
            return
        query = parse_qs(form).get("q", [""])[0]
        web.queries.append(query)
        results = web.results(query) if web.mode == "up" else []
        if web.mode == "down":
            self.close_connection = True
        elif web.mode == "rate-limited":
            self._send(Page("Too many requests", status=429), "text/plain")
        elif name == "search":
            self._send(Page(json.dumps({"query": query, "results": results})), "application/json")
        else:
            self._send(Page(_duckduckgo(results)), "text/html; charset=utf-8")

    def _send(self, page: Page, media_type: str) -> None:
        body = page.body.encode() if isinstance(page.body, str) else page.body
        headers = {"Content-Type": media_type, "Content-Length": str(len(body)), **(page.headers or {})}
        with suppress(ConnectionError):  # a client that has reached a limit hangs up
            self.send_response(page.status)
            for header, value in headers.items():
                self.send_header(header, value)
            self.end_headers()
            if page.before:
                page.before()
            self.wfile.write(body)


def _duckduckgo(results: list[dict[str, str]]) -> str:
    item = '<div class="result__body"><h2>{title}</h2><a href="{url}">{content}</a></div>'
    escaped = ({key: html.escape(value) for key, value in result.items()} for result in results)
    return f"<html><body>{''.join(map(item.format_map, escaped))}</body></html>"


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a folder as a site, with search engines over it.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--mode", choices=get_args(Mode), default="up")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    with LoopbackWeb(pages_of(options.folder), mode=options.mode, port=options.port) as web:
        print(f"Site and SearXNG address: {web.address}", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
