"""What the comparison leaves out because listwatch does not do it."""

from .steps import Edited

MASK_DEFAULTS = True
MASK_MANAGED_FIELDS = False


def masked(value, steps):
    """`value` with the masks applied to each API object in it."""
    if isinstance(value, list):
        return [masked(item, steps) for item in value]
    if not isinstance(value, dict):
        return value
    if "name" not in (value.get("metadata") or {}):
        return {name: masked(member, steps) for name, member in value.items()}

    metadata = dict(value["metadata"])
    if MASK_MANAGED_FIELDS:
        metadata.pop("managedFields", None)
    if MASK_DEFAULTS:
        bodies = [s.body.changes if isinstance(s.body, Edited) else s.body for s in steps]
        value = only_what_was_sent(value, [{"kind": "", "apiVersion": ""}, *bodies])
    return value | {"metadata": metadata}


def only_what_was_sent(value, sent):
    """Drops each member that none of the bodies in `sent` has at that place."""
    if isinstance(value, list):
        items = [item for body in sent if isinstance(body, list) for item in body]
        return [only_what_was_sent(item, items) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for name, member in value.items():
        if members := [body[name] for body in sent if isinstance(body, dict) and name in body]:
            result[name] = only_what_was_sent(member, members)
    return result
