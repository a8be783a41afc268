"""A TCP relay between a server and its etcd, which a test can hold up or cut."""

import contextlib
import socket
import socketserver
import threading
from typing import Any

from .etcd import Etcd

FRAME_HEAD = 9


class Relay(socketserver.ThreadingTCPServer):
    """`url` leads to `etcd`. `with` runs it."""

    daemon_threads = True

    def __init__(self, etcd: Etcd) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.etcd = etcd
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.is_cut = False
        self.sockets: list[socket.socket] = []
        self.answers_flow = threading.Event()
        self.answers_flow.set()
        self.hold_marker = b""
        self.drop_marker = b""
        self.holding = threading.Event()
        self.released = threading.Event()

    def __enter__(self) -> "Relay":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.cut()
        self.shutdown()
        self.server_close()

    def cut(self) -> None:
        """Breaks its connections, with whatever they hold, and refuses new ones until mend()."""
        self.is_cut = True
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.drop_marker = b""
        self.answers_flow.set()
        self.released.set()

    def mend(self) -> None:
        self.is_cut = False

    def hold_request(self, marker: str) -> None:
        """The next request with that text sets `holding`, and waits until `released` is set."""
        self.holding.clear()
        self.released.clear()
        self.hold_marker = marker.encode()

    def drop_answers(self, marker: str) -> None:
        """Until it is cut, etcd's HTTP/2 frames with that text are left out."""
        self.drop_marker = marker.encode()

    def take_frames(self, pending: bytearray) -> bytes:
        """Removes the whole frames from `pending`, and returns those that are to pass."""
        passed = bytearray()
        while len(pending) >= (size := FRAME_HEAD + int.from_bytes(pending[:3], "big")):
            if not self.drop_marker or self.drop_marker not in pending[:size]:
                passed += pending[:size]
            del pending[:size]
        return bytes(passed)

    def pump(self, source: socket.socket, target: socket.socket, is_request: bool) -> None:
        pending = bytearray()
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if is_request and self.hold_marker and self.hold_marker in data:
                    self.hold_marker = b""
                    self.holding.set()
                    self.released.wait()
                if not is_request:
                    self.answers_flow.wait()
                    pending += data
                    data = self.take_frames(pending)
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)


class _Handler(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        relay = self.server
        if relay.is_cut:
            return
        address = ("127.0.0.1", relay.etcd.port)
        with contextlib.suppress(OSError), socket.create_connection(address) as etcd:
            for each in (self.request, etcd):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay.sockets.append(each)
            requests = threading.Thread(
                target=relay.pump, args=(self.request, etcd, True), daemon=True
            )
            requests.start()
            relay.pump(etcd, self.request, False)
            requests.join()
