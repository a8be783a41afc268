"""A link between two loopback ports that can be cut."""

import contextlib
import re
import select
import socket
import time
from collections.abc import Iterator
from enum import Enum

from .scripted import Listener

POLL_SECONDS = 0.05
PEER_HEADER = re.compile(rb"\r\nX-Peerurls: (\S+)\r\n")


class Cut(Enum):
    CLOSED = "connections end"
    SILENT = "bytes are held back, and arrive late"
    DEAF = "requests arrive, their answers are lost, and the connection ends with the cut"


class Cable(Listener):
    """Connections to `url` lead to `port`."""

    def __init__(self, port: int) -> None:
        self._target = ("127.0.0.1", port)
        self._cuts: dict[str, Cut] = {}
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    @contextlib.contextmanager
    def cut(self, how: Cut, caller: str = "") -> Iterator[None]:
        """With `caller`, a peer URL, it concerns only the connections of that etcd member."""
        self._cuts[caller] = how
        try:
            yield
        finally:
            del self._cuts[caller]

    def serve(self, connection: socket.socket) -> None:
        caller = ""
        has_lost_bytes = False
        with socket.create_connection(self._target) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not has_lost_bytes or self._cut_of(caller) is Cut.DEAF:
                timeout = POLL_SECONDS if has_lost_bytes else None
                for source in select.select([connection, far], [], [], timeout)[0]:
                    data = source.recv(1 << 16)
                    if header := PEER_HEADER.search(data):
                        caller = header[1].decode()
                    while (cut := self._cut_of(caller)) is Cut.SILENT:
                        time.sleep(POLL_SECONDS)
                    if not data or cut is Cut.CLOSED:
                        return
                    if source is connection:
                        far.sendall(data)
                    elif cut is Cut.DEAF or has_lost_bytes:
                        has_lost_bytes = True
                    else:
                        connection.sendall(data)

    def _cut_of(self, caller: str) -> Cut | None:
        return self._cuts.get("", self._cuts.get(caller))
