"""The language of the tables.

    test_conflicts = table(
        row("a stale version is refused",
            create(CONFIGMAPS, configmap("a")),
            patch(A, {"data": {"k": "new"}}),
            put(A, configmap("a", resourceVersion="<0.version>"))),
    )

In a path, query or body, <ns> is the row's own namespace and <id> a name that no other row has.
<N.uid>, <N.version>, <N.name> and <N.continue> come from the metadata of the answer to step N (from
0, or back from -1), and <N.version+1000> adds to it. A step's keyword arguments are its query,
except for those that name a member of Step.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields

from harness.api import PATCH_TYPES

ADMINISTRATOR = object()


@dataclass
class Step:
    method: str
    path: str
    body: object = None
    query: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    # One of the harness's users, or None for nobody.
    user: object = ADMINISTRATOR
    # The row is at fault if the reference refuses this step.
    must_succeed: bool = False
    # Picks the part of a successful answer that is compared.
    view: Callable | None = None
    # How many events to read from a watch; None for all until it ends.
    events: int | None = None
    # For what the reference does in the background: the step is sent until its body passes.
    until: Callable | None = None


@dataclass
class Edited:
    """A body: the answer to an earlier step, with a merge patch applied."""

    step: int
    changes: dict = field(default_factory=dict)


def send(method, path, body=None, **options):
    members = {f.name: options.pop(f.name) for f in fields(Step) if f.name in options}
    return Step(method, path, body, query=options, **members)


def get(path, **options):
    return send("GET", path, **options)


def post(path, body, **options):
    return send("POST", path, body, **options)


def create(path, body, **options):
    """A POST that later steps depend on."""
    return post(path, body, must_succeed=True, **options)


def put(path, body, **options):
    return send("PUT", path, body, **options)


def patch(path, body, type="merge", **options):
    headers = {"Content-Type": PATCH_TYPES[type]} | options.pop("headers", {})
    return send("PATCH", path, body, headers=headers, **options)


def delete(path, body=None, **options):
    return send("DELETE", path, body, **options)


def watch(path, events=None, **options):
    """Opens a watch, which is read after the row's last step.

    End the row with a write that the watch sees, so that an extra event before it is noticed.
    """
    return send("WATCH", path, events=events, **options)


def compact():
    """Forgets history. Use it with Events (see Reference.compact)."""
    return Step("COMPACT", "")


def settle():
    """Waits until the roles and bindings written so far are in force."""
    return Step("SETTLE", "")


def merged(target, changes):
    """RFC 7386."""
    if not isinstance(changes, dict):
        return changes
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(result.get(name), value)
    return result
