"""HTTP/1.1 and HTTP/2 behind one interface that lets a test stop at any point of an exchange."""

import http.client
import socket
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events

from .wait import PATIENCE


class BrokenOff(Exception):
    """The response did not end as a whole one does."""


def dial(port: int, tls: ssl.SSLContext, protocol: str = "http/1.1") -> ssl.SSLSocket:
    tls.set_alpn_protocols([protocol])
    plain = socket.create_connection(("127.0.0.1", port), PATIENCE)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return tls.wrap_socket(plain, server_hostname="localhost")


def read_to_end(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


class Http1:
    def __init__(self, port: int, tls: ssl.SSLContext) -> None:
        self.socket = dial(port, tls)

    def begin(self, method: str, path: str, headers: Mapping[str, object]) -> None:
        lines = [f"{name}: {value}\r\n" for name, value in {"host": "h", **headers}.items()]
        self.socket.sendall(f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode())
        self._response = http.client.HTTPResponse(self.socket, method=method)

    def send(self, data: bytes, end: bool = True) -> None:
        self.socket.sendall(data)

    def await_invitation(self) -> None:
        assert self.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

    def head(self) -> tuple[int, dict[str, str]]:
        self._response.begin()
        headers = {name.lower(): value for name, value in self._response.getheaders()}
        return self._response.status, headers

    def body(self) -> bytes:
        try:
            return self._response.read()
        except (http.client.IncompleteRead, ConnectionError) as cause:
            raise BrokenOff from cause

    def close(self) -> None:
        if hasattr(self, "_response"):
            self._response.close()
        self.socket.close()


@dataclass
class Stream:
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    is_invited: bool = False
    is_whole: bool = False
    reset: int | None = None
    is_stalled: bool = False  # Its window is not renewed.


class Http2:
    """The methods that it shares with Http1 concern the stream that was begun last."""

    def __init__(self, port: int, tls: ssl.SSLContext) -> None:
        self.socket = dial(port, tls, "h2")
        config = h2.config.H2Configuration(
            header_encoding="utf-8",
            validate_outbound_headers=False,
            normalize_outbound_headers=False,
        )
        self.frames = h2.connection.H2Connection(config)
        self.frames.initiate_connection()
        self.frames.increment_flow_control_window(1 << 30)
        self.streams: dict[int, Stream] = {}
        self.flush()
        self.pump(lambda: self.frames.remote_settings.max_concurrent_streams < 1 << 31)

    def flush(self) -> None:
        self.socket.sendall(self.frames.data_to_send())

    def pump(self, is_done: Callable[[], object]) -> None:
        while not is_done():
            if not (data := self.socket.recv(1 << 16)):
                raise BrokenOff
            for event in self.frames.receive_data(data):
                self._note(event)
            self.flush()

    def begin(self, method: str, path: str, headers: Mapping[str, object]) -> Stream:
        self.id = self.frames.get_next_available_stream_id()
        self.stream = self.streams[self.id] = Stream()
        fields = {":method": method, ":scheme": "https", ":authority": "h", ":path": path}
        fields |= {name: str(value) for name, value in headers.items()}
        self.frames.send_headers(self.id, list(fields.items()), end_stream=method != "POST")
        self.flush()
        return self.stream

    def window(self) -> int:
        return min(self.frames.local_flow_control_window(self.id), 1 << 14)

    def send(self, data: bytes, end: bool = True) -> None:
        rest = memoryview(data)
        while rest:
            self.pump(lambda: self.stream.reset is not None or self.window())
            if self.stream.reset is not None:
                return
            size = self.window()
            self.frames.send_data(self.id, bytes(rest[:size]), end and size >= len(rest))
            self.flush()
            rest = rest[size:]

    def await_invitation(self) -> None:
        self.pump(lambda: self.stream.is_invited)

    def head(self) -> tuple[int, dict[str, str]]:
        self.pump(lambda: self.stream.headers or self.stream.reset is not None)
        if not self.stream.headers:
            raise BrokenOff
        return int(self.stream.headers[":status"]), self.stream.headers

    def body(self) -> bytes:
        self.pump(lambda: self.stream.is_whole or self.stream.reset is not None)
        if not self.stream.is_whole:
            raise BrokenOff
        return bytes(self.stream.body)

    def close(self) -> None:
        self.socket.close()

    def _note(self, event: h2.events.Event) -> None:
        stream_id = getattr(event, "stream_id", 0)
        stream = self.streams.get(stream_id, Stream())
        if isinstance(event, h2.events.InformationalResponseReceived):
            stream.is_invited = True
        elif isinstance(event, h2.events.ResponseReceived):
            stream.headers = {str(name): str(value) for name, value in event.headers}
        elif isinstance(event, h2.events.DataReceived):
            stream.body += event.data
            if not stream.is_stalled:
                self.frames.acknowledge_received_data(event.flow_controlled_length, stream_id)
        elif isinstance(event, h2.events.StreamEnded):
            stream.is_whole = True
        elif isinstance(event, h2.events.StreamReset):
            stream.reset = event.error_code
