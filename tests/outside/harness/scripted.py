"""Loopback servers and proxies that do what a test tells them to, faults included."""

import base64
import contextlib
import json
import select
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings

from .api import Json
from .peers import peer
from .process import run


class Authority:
    """A certificate authority in a folder. `server` is for 127.0.0.1 and cluster.test."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._make("ca")
        self.certificate = folder / "ca.crt"
        self.server = self.issue("server", "IP:127.0.0.1,DNS:cluster.test")

    def issue(self, name: str, names: str = "") -> tuple[Path, Path]:
        """The files of a certificate and its key."""
        extra = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE".split()
        self._make(name, *extra, *(["-addext", f"subjectAltName={names}"] if names else []))
        return self.folder / f"{name}.crt", self.folder / f"{name}.key"

    def _make(self, name: str, *extra: str) -> None:
        key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        request = f"req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt"
        run(peer("openssl"), *request.split(), *extra, cwd=self.folder)


class Listener:
    """Gives each connection to `serve` on a thread of its own."""

    def __init__(self) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._socket.getsockname()[1]
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.serve(connection)


@dataclass
class Call:
    """A request. `pieces` is what is yet to be sent of its answer, and None ends that."""

    link: "Link"
    stream: int
    method: str
    path: str
    headers: list[tuple[str, str]]
    body: bytearray = field(default_factory=bytearray)
    pieces: list[bytes | None] = field(default_factory=list)
    is_canceled: bool = False

    def header(self, name: str) -> str | None:
        return dict(self.headers).get(name)

    def begin(self, status: int = 200, headers: dict[str, str] | None = None) -> None:
        self.link.begin(self, status, {"content-type": "application/json"} | (headers or {}))

    def reply(self, body: Json, status: int = 200, headers: dict[str, str] | None = None) -> None:
        self.begin(status, headers)
        self.pieces += [body if isinstance(body, bytes) else json.dumps(body).encode(), None]


class Link:
    """One HTTP/1.1 connection. Only `pieces` and the two flags are for other threads."""

    POLL_SECONDS = 0.005

    def __init__(self, server: "Scripted", connection: socket.socket) -> None:
        self.server = server
        self.socket = connection
        self.calls: dict[int, Call] = {}
        self.is_cut = False
        self.is_silent = False
        self.pings = 0
        certificate: Any = isinstance(connection, ssl.SSLSocket) and connection.getpeercert()
        self.user = certificate["subject"][0][0][1] if certificate else None
        self._input = bytearray()

    def run(self) -> None:
        try:
            while not self.is_cut:
                if select.select([self.socket], [], [], self.POLL_SECONDS)[0]:
                    if not (data := self.socket.recv(1 << 16)):
                        return
                    if not self.is_silent:
                        self.receive(data)
                for call in list(self.calls.values()):
                    while call.pieces and not self.is_silent and self.send_piece(call):
                        pass
        finally:
            for call in self.calls.values():
                call.is_canceled = True

    def receive(self, data: bytes) -> None:
        self._input += data
        if (end := self._input.find(b"\r\n\r\n")) < 0:
            return
        first, *lines = self._input[:end].decode().split("\r\n")
        headers = [(name, value) for name, _, value in (line.partition(": ") for line in lines)]
        if len(self._input) - end - 4 >= int(dict(headers).get("content-length", 0)):
            method, path, _ = first.split()
            self.calls[0] = Call(self, 0, method, path, headers, self._input[end + 4 :])
            self._input = bytearray()
            self.server.handle(self.calls[0])

    def begin(self, call: Call, status: int, headers: dict[str, str]) -> None:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {status} X\r\n{lines}Transfer-Encoding: chunked\r\n\r\n"
        self.socket.sendall(head.encode())

    def send_piece(self, call: Call) -> bool:
        piece = call.pieces[0] or b""
        self.socket.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))
        if call.pieces.pop(0) is None:
            del self.calls[call.stream]
        return True


class Http2Link(Link):
    def run(self) -> None:
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(False, "utf-8"))
        limit = {h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: self.server.most_streams}
        self.h2.local_settings = h2.settings.Settings(False, limit)
        self.h2.initiate_connection()
        self.flush()
        super().run()

    def flush(self) -> None:
        self.socket.sendall(self.h2.data_to_send())

    def go_away(self, last_stream: int) -> None:
        """Written by hand, because h2 would not serve the remaining streams afterwards."""
        self.socket.sendall(b"\0\0\x08\x07\0\0\0\0\0" + last_stream.to_bytes(4, "big") + bytes(4))

    def reset(self, call: Call, code: int) -> None:
        self.h2.reset_stream(call.stream, code)

    def receive(self, data: bytes) -> None:
        events: list[Any] = self.h2.receive_data(data)
        for event in events:
            if isinstance(event, h2.events.RequestReceived):
                headers: Any = event.headers
                method, path = dict(headers)[":method"], dict(headers)[":path"]
                self.calls[event.stream_id] = Call(self, event.stream_id, method, path, headers)
            elif isinstance(event, h2.events.DataReceived):
                self.calls[event.stream_id].body += event.data
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamEnded):
                with contextlib.suppress(h2.exceptions.StreamClosedError):
                    self.server.handle(self.calls[event.stream_id])
            elif isinstance(event, h2.events.StreamReset) and event.stream_id in self.calls:
                self.calls.pop(event.stream_id).is_canceled = True
            elif isinstance(event, h2.events.PingReceived):
                self.pings += 1
        self.flush()

    def begin(self, call: Call, status: int, headers: dict[str, str]) -> None:
        self.h2.send_headers(call.stream, [(":status", str(status)), *headers.items()])

    def send_piece(self, call: Call) -> bool:
        if (piece := call.pieces[0]) is None:
            self.h2.end_stream(self.calls.pop(call.stream).stream)
        elif room := min(self.h2.local_flow_control_window(call.stream), 1 << 14):
            self.h2.send_data(call.stream, piece[:room])
            call.pieces[0] = piece = piece[room:]
        else:
            return False
        if not piece:
            call.pieces.pop(0)
        self.flush()
        return True


Step = Callable[[Call], object]


class Scripted(Listener):
    """Answers each request with the next step of `script`, and then with `otherwise`."""

    def __init__(self, authority: Authority | None, protocol: str = "h2") -> None:
        self.protocol = protocol
        self.most_streams = 100
        self.calls: list[Call] = []
        self.script: list[Step] = []
        self.otherwise: Step = lambda call: call.reply({"ok": True})
        self.authority = authority
        self.tls: ssl.SSLContext | None = None
        if authority:
            self.present(authority, authority.server)
        super().__init__()
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.port}"

    def present(self, authority: Authority, certificate: tuple[Path, Path]) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*certificate)
        tls.load_verify_locations(authority.certificate)
        tls.verify_mode = ssl.CERT_OPTIONAL
        tls.set_alpn_protocols([self.protocol])
        self.tls = tls

    def kubeconfig(self, folder: Path, cluster: Json = None, user: Json = None) -> str:
        """Writes one. The given fields are added to the defaults, and None removes one."""
        ca = str(self.authority.certificate) if self.authority else None
        cluster = {"server": self.url, "certificate-authority": ca} | (cluster or {})
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user or {}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        return str(folder / "kubeconfig")

    def serve(self, connection: socket.socket) -> None:
        if not self.tls:
            Link(self, connection).run()
            return
        with self.tls.wrap_socket(connection, server_side=True) as secure:
            (Http2Link if secure.selected_alpn_protocol() == "h2" else Link)(self, secure).run()

    def handle(self, call: Call) -> None:
        self.calls.append(call)
        (self.script.pop(0) if self.script else self.otherwise)(call)


class Proxy(Listener):
    """CONNECT and SOCKS 5. Whatever is asked for, it leads to one loopback port."""

    def __init__(self, port: int, login: str | None = None) -> None:
        self.target = ("127.0.0.1", port)
        self.login = login
        self.asked_for: list[str] = []
        super().__init__()

    def serve(self, connection: socket.socket) -> None:
        greeting = connection.recv(4096)
        greet = self._greet_socks if greeting.startswith(b"\x05") else self._greet_connect
        if not greeting or not greet(connection, greeting):
            return
        with socket.create_connection(self.target) as upstream:
            while True:
                for source in select.select([connection, upstream], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (upstream if source is connection else connection).sendall(data)

    def _greet_connect(self, connection: socket.socket, head: bytes) -> bool:
        self.asked_for.append(head.split()[1].decode())
        is_known = not self.login or b"Basic " + base64.b64encode(self.login.encode()) in head
        connection.sendall(b"HTTP/1.1 %d X\r\n\r\n" % (200 if is_known else 407))
        return is_known

    def _greet_socks(self, connection: socket.socket, _: bytes) -> bool:
        connection.sendall(b"\x05\x02" if self.login else b"\x05\x00")
        if self.login:
            expected = b"".join(
                bytes([len(part)]) + part.encode() for part in self.login.split(":")
            )
            is_known = connection.recv(4096) == b"\x01" + expected
            connection.sendall(b"\x01\x00" if is_known else b"\x01\x01")
            if not is_known:
                return False
        request = connection.recv(4096)
        self.asked_for.append(f"{request[5:-2].decode()}:{int.from_bytes(request[-2:], 'big')}")
        for byte in b"\x05\x00\x00\x01" + bytes(6):
            connection.sendall(bytes([byte]))
        return True
