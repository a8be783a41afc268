"""A small HTTP/1.1 client for the Kubernetes API. It sends just what it is given."""

import contextlib
import gzip
import http.client
import json
import select
import ssl
import threading
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .wait import PATIENCE

Json = Any
Headers = Mapping[str, str | None]

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        zipped = self.headers["Content-Encoding"] == "gzip"
        return (gzip.decompress(self.body) if zipped else self.body).decode(errors="replace")

    @property
    def json(self) -> Json:
        return json.loads(self.text)

    def ok(self) -> Json:
        """The decoded body of what must be a success."""
        assert 200 <= self.status < 300, f"{self.status}: {self.text}"
        return self.json


class Watch:
    """A watch's events, as an iterator that ends when the server ends the stream."""

    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self._connection = connection
        self._socket = connection.sock
        self.stream = connection.getresponse()
        self.status = self.stream.status
        self.headers = self.stream.headers

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Json]:
        return self

    def __next__(self) -> Json:
        if not (line := self.stream.readline()):
            raise StopIteration
        return json.loads(line)

    def set_timeout(self, seconds: float) -> None:
        """How long a silence may last before reading raises TimeoutError."""
        self._socket.settimeout(seconds)

    def take(self, count: int) -> list[Json]:
        events = [event for _, event in zip(range(count), self, strict=False)]
        assert len(events) == count, f"the watch ended after {events}"
        return events

    def until(self, is_last: Callable[[Json], object]) -> list[Json]:
        """The events up to and including the first that satisfies `is_last`."""
        events = []
        for event in self:
            events.append(event)
            if is_last(event):
                return events
        raise AssertionError(f"the watch ended after {events[-5:]}")

    def close(self) -> None:
        self.stream.close()
        self._connection.close()


class Api:
    """`request` returns any Response. The verbs insist on success and return the decoded body.

    Extra keyword arguments become the query. Each thread has a connection of its own.
    """

    def __init__(self, url: str, tls: ssl.SSLContext, headers: Headers | None = None) -> None:
        self.url = url
        self.tls = tls
        self.headers = dict(headers or {})
        self._local = threading.local()

    def connect(self) -> http.client.HTTPSConnection:
        address = urllib.parse.urlsplit(self.url).netloc
        return http.client.HTTPSConnection(address, context=self.tls, timeout=PATIENCE)

    def request(
        self,
        method: str,
        path: str,
        body: Json = None,
        headers: Headers | None = None,
        **query: Any,
    ) -> Response:
        """A str or bytes body goes as it is, any other as JSON. A header of None is left out."""
        connection = self._idle_connection()
        try:
            # A server may refuse a body, and close, before all of it is sent.
            with contextlib.suppress(BrokenPipeError, ssl.SSLEOFError):
                self._send(connection, method, path, body, headers, query)
            answer = connection.getresponse()
            return Response(answer.status, answer.headers, answer.read())
        except BaseException:
            connection.close()
            raise

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, **query).ok()

    def create(self, path: str, body: Json, **query: Any) -> Json:
        return self.request("POST", path, body, **query).ok()

    def update(self, path: str, body: Json, **query: Any) -> Json:
        return self.request("PUT", path, body, **query).ok()

    def patch(self, path: str, body: Json, type: str = "merge", **query: Any) -> Json:
        return self.request("PATCH", path, body, {"Content-Type": PATCH_TYPES[type]}, **query).ok()

    def delete(self, path: str, body: Json = None, **query: Any) -> Json:
        return self.request("DELETE", path, body, **query).ok()

    def watch(self, path: str, headers: Headers | None = None, **query: Any) -> Watch:
        """Returns once the server has answered with its headers."""
        connection = self.connect()
        self._send(connection, "GET", path, None, headers, {"watch": True} | query)
        return Watch(connection)

    def _idle_connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self.connect()
        connection: http.client.HTTPSConnection = self._local.connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The server has hung up; the next request reconnects.
        return connection

    def _send(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: Json,
        headers: Headers | None,
        query: Mapping[str, Any],
    ) -> None:
        pairs = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in query.items()
            if value is not None
        }
        if pairs:
            path += ("&" if "?" in path else "?") + urllib.parse.urlencode(pairs, doseq=True)
        if body is not None and not isinstance(body, bytes):
            text = body if isinstance(body, str) else json.dumps(body, separators=(",", ":"))
            body = text.encode()
        content_type = None if body is None else "application/json"
        merged = {"Content-Type": content_type, **self.headers, **(headers or {})}
        present = {name: value for name, value in merged.items() if value is not None}
        connection.request(method, path, body, present)
