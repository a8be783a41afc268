"""Shorthands for rows that try many variations on one object of a kind."""

import re

from .kinds import BY_ID
from .objects import meta
from .play import row
from .steps import create, delete, get, merged, patch, post

AS_TABLE = {"Accept": "application/json;as=Table;g=meta.k8s.io;v=v1"}
# The time since the row or the server began, and the address and ports that a server chose.
UNSETTLED = re.compile(r"^(\d+[hms])+$|^10\.0\.\d+\.\d+$|(?<=:)3\d{4}(?=/)")


def settled_table(body):
    def settled(cell):
        return UNSETTLED.sub("*", cell) if isinstance(cell, str) else cell

    columns = [column | {"description": ""} for column in body["columnDefinitions"]]
    return [columns, [[settled(cell) for cell in each["cells"]] for each in body["rows"]]]


def table_of(path):
    return get(path, headers=AS_TABLE, view=settled_table)


def remove(kind):
    """Leaves nothing behind that another row could stumble over."""
    return [patch(kind.item, meta(finalizers=None), view=bool), delete(kind.item, view=bool)]


def creating(kind_id, name, *changes):
    """Dry runs of the kind's usual object, each with one merge patch."""
    kind = BY_ID[kind_id]
    steps = [post(kind.collection, merged(kind.object(), each), dryRun="All") for each in changes]
    return row(f"{kind.plural}: {name}", *steps)


def changing(kind_id, name, start, *changes):
    """Creates an object and patches it in turn, looking at its table after each step.

    A change is a merge patch, or a subresource and a merge patch.
    """
    kind = BY_ID[kind_id]
    steps = [create(kind.collection, merged(kind.object(), start)), table_of(kind.item)]
    for change in changes:
        part, body = change if isinstance(change, tuple) else ("", change)
        steps += [patch(f"{kind.item}/{part}".rstrip("/"), body), table_of(kind.item)]
    return row(f"{kind.plural}: {name}", *steps, *remove(kind))


def status(**members):
    return "status", {"status": members}
