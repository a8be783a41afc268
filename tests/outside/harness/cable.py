"""A link between two loopback ports that can be cut."""

import contextlib
import re
import select
import socket
import time
from collections.abc import Iterator

from .scripted import Listener

POLL_SECONDS = 0.05
PEER_HEADER = re.compile(rb"\r\nX-Peerurls: (\S+)\r\n")


class Cable(Listener):
    """Connections to `url` lead to `port`."""

    def __init__(self, port: int) -> None:
        self._target = ("127.0.0.1", port)
        self._cuts: dict[str, bool] = {}
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    @contextlib.contextmanager
    def cut(self, is_silent: bool, caller: str = "") -> Iterator[None]:
        """Closes the connections. If silent, holds back their bytes instead, until the end.

        With `caller`, a peer URL, only those of that etcd member.
        """
        self._cuts[caller] = is_silent
        try:
            yield
        finally:
            del self._cuts[caller]

    def serve(self, connection: socket.socket) -> None:
        caller = ""
        with socket.create_connection(self._target) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                sources = select.select([connection, far], [], [])[0]
                if not (data := sources[0].recv(1 << 16)):
                    return
                if header := PEER_HEADER.search(data):
                    caller = header[1].decode()
                if not self._await_passage(caller):
                    return
                (far if sources[0] is connection else connection).sendall(data)

    def _await_passage(self, caller: str) -> bool:
        while (is_silent := self._cuts.get("", self._cuts.get(caller))) is not None:
            if not is_silent:
                return False
            time.sleep(POLL_SECONDS)
        return True
