"""A proxy on loopback that changes what a cluster says, to see whether a checker notices."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .api import Json
from .cluster import Cluster
from .fault_proxy import HttpProxy, RelayHandler


@dataclass
class Request:
    """One that concerns ConfigMaps. `verb` is as in RBAC: get, list, watch, create and so on."""

    proxy: "LyingProxy"
    verb: str
    method: str
    path: str
    query: dict[str, str]
    body: Json
    content_type: str | None

    def forward(self) -> tuple[int, Json]:
        headers = {"Content-Type": self.content_type}
        query: dict[str, Any] = self.query
        answer = self.proxy.cluster.api.request(self.method, self.path, self.body, headers, **query)
        return answer.status, answer.json

    def events(self) -> Iterator[Json]:
        query: dict[str, Any] = self.query
        with self.proxy.cluster.api.watch(self.path, **query) as watch:
            yield from watch

    def count_lie(self) -> None:
        self.proxy.lies += 1


# A status and a body, or a watch's events. None leaves the request to the cluster.
Answer = tuple[int, Json] | Iterator[Json] | None


class LyingProxy(HttpProxy):
    """`liar` answers the requests. If it raises OSError, the connection is cut.

    `memory` is for the liar's notes.
    """

    def __init__(self, cluster: Cluster, liar: Callable[[Request], Answer], seed: int = 1) -> None:
        super().__init__(cluster, seed, [])
        self.RequestHandlerClass = _Handler
        self.liar = liar
        self.lies = 0
        self.memory: dict[object, Json] = {}


class _Handler(RelayHandler):
    server: LyingProxy

    def describe(self, path: str, query: dict[str, str]) -> Request:
        verb = {"POST": "create", "PUT": "update"}.get(self.command, self.command.lower())
        if path.endswith("/configmaps") and verb != "create":
            verb = "watch" if "watch" in query else "list" if verb == "get" else "deletecollection"
        content = json.loads(self.body) if self.body else None
        content_type = self.headers["Content-Type"]
        return Request(self.server, verb, self.command, path, query, content, content_type)

    def relay(self, path: str, query: dict[str, str]) -> None:
        request = self.describe(path, query)
        is_open_to_lies = "/configmaps" in request.path and request.verb != "deletecollection"
        answer = self.server.liar(request) if is_open_to_lies else None
        if answer is None:
            answer = request.events() if request.verb == "watch" else request.forward()
        status, pieces = (
            (answer[0], iter([answer[1]])) if isinstance(answer, tuple) else (200, answer)
        )
        self.begin(status, "application/json")
        for piece in pieces:
            self.send_chunk(json.dumps(piece).encode() + b"\n")
        self.send_chunk(b"")
