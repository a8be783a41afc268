"""Proxies on loopback that stand between a client and a cluster, and misbehave by a seed."""

import contextlib
import http.client
import http.server
import json
import random
import select
import socket
import socketserver
import threading
import time
import urllib.parse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from .cluster import Cluster

HTTP_FAULTS = ("cut", "close", "silence", "410", "429", "500", "503", "504", "lag", "ignore")
TCP_FAULTS = ("cut", "silence")


class _Proxy(socketserver.ThreadingTCPServer):
    """Gives each request or connection one of `faults` (None is none). `with` runs it."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, cluster: Cluster, handler: Any, seed: int, faults: Sequence[str | None]):
        super().__init__(("127.0.0.1", 0), handler)
        self.cluster = cluster
        self.faults = faults
        self.injected: Counter[str | None] = Counter()
        self.random = random.Random(seed)
        self.closed = threading.Event()

    def __enter__(self) -> Any:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()

    def next_fault(self) -> str | None:
        fault = self.random.choice(self.faults) if self.faults else None
        self.injected[fault] += 1
        return fault

    def write_kubeconfig(self, file: Path) -> Path:
        config = yaml.safe_load(self.cluster.kubeconfig.read_text())
        address = f"127.0.0.1:{self.server_address[1]}"
        if isinstance(self, TcpProxy):
            config["clusters"][0]["cluster"]["server"] = f"https://{address}"
        else:
            config["clusters"][0]["cluster"] = {"server": f"http://{address}"}
            config["users"][0]["user"] = {}
        file.write_text(json.dumps(config))
        return file


class TcpProxy(_Proxy):
    """Passes TLS, and so HTTP/2, through. A fault strikes after some number of bytes.

    While `flowing` is clear, every connection stands still.
    """

    def __init__(self, cluster: Cluster, seed: int, faults: Sequence[str | None]) -> None:
        super().__init__(cluster, _TcpHandler, seed, faults)
        self.flowing = threading.Event()
        self.flowing.set()


class _TcpHandler(socketserver.BaseRequestHandler):
    server: TcpProxy

    def handle(self) -> None:
        fault = self.server.next_fault()
        allowance = self.server.random.randrange(20_000) if fault else 1 << 60
        port = urllib.parse.urlsplit(self.server.cluster.url).port
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            while allowance > 0:
                source = select.select([self.request, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                self.server.flowing.wait()
                if source is far:
                    self.request.sendall(data[:allowance])
                    allowance -= len(data)
                else:
                    far.sendall(data)
            while fault == "silence" and self.request.recv(65536):
                pass


class HttpProxy(_Proxy):
    """Speaks plain HTTP/1.1 to the client. Requests by `method` are recorded and meet faults."""

    def __init__(self, cluster: Cluster, seed: int, faults: Sequence[str | None]) -> None:
        super().__init__(cluster, _HttpHandler, seed, faults)
        self.method = "GET"
        self.most_bytes = 3000  # of the answer to a GET, before its fault strikes
        self.queries: list[dict[str, str]] = []


def _status(code: int) -> bytes:
    details = {"causes": [{"reason": "ResourceVersionTooLarge"}]} if code == 504 else {}
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "injected"}
    return json.dumps(status | {"code": code, "details": details}).encode()


class RelayHandler(http.server.BaseHTTPRequestHandler):
    """Hands every request to `relay`. Either side may hang up."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def receive(self) -> None:
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path, _, text = self.path.partition("?")
        self.relay(path, dict(urllib.parse.parse_qsl(text)))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = receive

    def relay(self, path: str, query: dict[str, str]) -> None:
        raise NotImplementedError

    def begin(self, code: int, content_type: str, more: Sequence[tuple[str, str]] = ()) -> None:
        self.send_response(code)
        for header in (("Content-Type", content_type), ("Transfer-Encoding", "chunked"), *more):
            self.send_header(*header)
        self.end_headers()

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


class _HttpHandler(RelayHandler):
    server: HttpProxy

    def relay(self, path: str, query: dict[str, str]) -> None:
        self.close_connection = True
        fault = None
        if self.command == self.server.method:
            self.server.queries.append(dict(query))
            fault = self.server.next_fault()
        if fault == "hang":  # the request never arrives, and is never answered
            self.rfile.read()
            return
        if fault == "ignore":  # like a server that knows nothing of streaming lists
            for name in ("sendInitialEvents", "resourceVersionMatch", "allowWatchBookmarks"):
                query.pop(name, None)
        if "limit" in query:
            query["limit"] = str(min(int(query["limit"]), 3))

        in_stream = "watch" in query and self.server.random.random() < 0.5
        if fault and fault.isdigit() and not in_stream:
            self.begin_last(int(fault), "application/json")
            self.send_chunk(_status(int(fault)))
            self.send_chunk(b"")
        else:
            self.forward(f"{path}?{urllib.parse.urlencode(query)}", "watch" in query, fault)

    def begin_last(self, code: int, content_type: str) -> None:
        advice = [("Retry-After", "1")] if code == 429 else []
        self.begin(code, content_type, [("Connection", "close"), *advice])

    def forward(self, path: str, is_watch: bool, fault: str | None) -> None:
        headers = {name: self.headers[name] or "" for name in ("Accept", "Content-Type")}
        with contextlib.closing(self.server.cluster.api.connect()) as connection:
            connection.request(self.command, path, self.body or None, headers)
            answer = connection.getresponse()
            self.begin_last(answer.status, answer.headers["Content-Type"])
            most = self.server.most_bytes if self.command == "GET" else 100
            breaks = fault not in (None, "lag", "ignore")
            allowance = self.server.random.randrange(most) if breaks else 1 << 60
            while not self.server.closed.is_set() and (line := answer.readline()):
                if fault == "lag" and is_watch:
                    time.sleep(0.03)
                if len(line) > allowance:
                    self.strike(fault or "", line[:allowance])
                    return
                self.send_chunk(line)
                allowance -= len(line)
            self.send_chunk(b"")

    def strike(self, fault: str, fragment: bytes) -> None:
        if fault.isdigit():
            self.send_chunk(b'{"type":"ERROR","object":%s}\n' % _status(int(fault)))
        elif fragment:
            self.send_chunk(fragment)
        if fault == "silence":
            self.rfile.read()
        elif fault != "cut":
            self.send_chunk(b"")
