"""liblistwatch's client, called through drivers/client_driver.c."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from .api import Json
from .peers import program
from .process import _environment
from .wait import PATIENCE

MERGE, JSON_PATCH, STRATEGIC, APPLY = range(4)


class LibraryError(Exception):
    """An lw_error."""

    def __init__(self, fields: Json) -> None:
        super().__init__(f"{fields['reason']}: {fields['message']}")
        self.reason: str = fields["reason"]
        self.message: str = fields["message"]
        self.code: int = fields["code"]
        self.retry_after_ms: int = fields["retry_after_ms"]
        self.is_unknown: bool = fields["is_unknown"]
        self.is_too_large: bool = fields["is_too_large"]
        self.status: Json = fields["status"]


class Library:
    """One process. `library.VERB(resource, **arguments)` is a call, and `last` its answer."""

    def __init__(self, env: Mapping[str, object] | None = None) -> None:
        self._stderr = tempfile.TemporaryFile("w+")
        self._child = subprocess.Popen(
            [program("tests/unit/client_driver")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=_environment(env),
            encoding="utf-8",
        )
        self.last: Json = None

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._child.communicate(timeout=PATIENCE)
        finally:
            self._child.kill()
        with self._stderr:
            self._stderr.seek(0)
            assert self._child.returncode == 0, self._stderr.read()

    def together(self, commands: list[Json]) -> list[Json]:
        """Runs each command on a thread of its own, and returns their whole answers."""
        assert self._child.stdin and self._child.stdout
        patient = [{"timeout_ms": int(PATIENCE * 1000)} | command for command in commands]
        print(json.dumps(patient), file=self._child.stdin, flush=True)
        return [json.loads(self._child.stdout.readline()) for _ in commands]

    def __getattr__(self, verb: str) -> Callable[..., Json]:
        def call(resource: str | None = None, **arguments: Any) -> Json:
            [self.last] = self.together([{"verb": verb, "resource": resource} | arguments])
            if "error" in self.last:
                raise LibraryError(self.last["error"])
            return self.last.get("result")

        return call

    def fails(self, verb: str, resource: str | None = None, **arguments: Any) -> LibraryError:
        try:
            result = getattr(self, verb)(resource, **arguments)
        except LibraryError as error:
            return error
        raise AssertionError(f"{verb} succeeded with {result}")

    def items(self, resource: str, **options: Any) -> list[Json]:
        self.list_open(resource, **options)
        return list(iter(self.list_next, None))

    def fail_each_allocation(
        self, verb: str, prepare: Callable[[], object] = tuple, **arguments: Any
    ) -> Json:
        """Repeats a call, failing a later allocation each time. Returns the undisturbed result."""
        results: list[Json] = []
        while True:
            prepare()
            command = {"verb": verb, "fail_after": len(results)} | arguments
            [answer] = self.together([command])
            if not answer["has_injected"]:
                assert "error" not in answer, answer
                assert all(result in (None, answer.get("result")) for result in results)
                return answer.get("result")
            assert answer.get("error", {}).get("reason") in (None, "OutOfMemory"), answer
            results.append(answer.get("result"))
